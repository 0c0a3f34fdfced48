"""A real PostgreSQL cluster of the tests' own, and ways to reach past the journal in it."""

import os
import uuid
from importlib.util import find_spec

import cluster
import pytest

# Read now: the fixtures clear the environment.
REQUIRED = os.environ.get("INNER_OS_REQUIRE_POSTGRES") == "1"
PASSWORD = cluster.PASSWORD


def _programs():
    if (found := cluster.programs()) and find_spec("psycopg"):
        return found
    reason = "psycopg is not installed" if found else "PostgreSQL (initdb) is not installed"
    return (pytest.fail if REQUIRED else pytest.skip)(reason)


class Cluster(cluster.Cluster):
    def __init__(self, *, cramped=False):
        super().__init__(_programs(), cramped=cramped)

    def new_location(self, **where):
        """A schema that does not exist yet. It costs nothing until a journal is made in it."""
        return f"{self.url(**where)}&schema=t{uuid.uuid4().hex}"

    def sql(self, location, statement, *parameters):
        with self.connect(location) as connection:
            cursor = connection.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else []

    def in_table_files(self, location, text):
        """Whether a text is in the files of a schema's tables and indexes, dead rows included."""
        self.sql(location, "CHECKPOINT")
        files = self.sql(
            location,
            "SELECT pg_relation_filepath(oid) FROM pg_class WHERE relname = 'pg_statistic' "
            "OR relnamespace = current_schema()::regnamespace",
        )
        return any(text.encode() in (self.data / path).read_bytes() for (path,) in files)
