"""The PostgreSQL store: one schema, one writer at a time, and readers on snapshots."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import psycopg
from psycopg import errors
from psycopg.pq import TransactionStatus
from psycopg.sql import Identifier

from inner_os.errors import StoreError
from inner_os.journal import lock
from inner_os.journal.address import Address
from inner_os.journal.format import needs_rebuild
from inner_os.journal.postgres_pool import Connection, Datastore
from inner_os.journal.postgres_tables import PostgresTables, Recorder
from inner_os.journal.store import check_format, no_journal, still_being_read
from inner_os.journal.tables import PERSON_KEYS, PROJECTIONS, USER_PROJECTIONS, Tables
from inner_os.text import listed, show

READER_WAIT_SECONDS = 20
_OUR_TABLES = ["inner_os_format", "stored_events", *(t.name for t in (PERSON_KEYS, *PROJECTIONS))]
_SET_UP_LOCK = int.from_bytes(b"inner-os")
# Whether a transaction or a replica could still need a row that was deleted before a given id.
_HELD_BACK = """
    SELECT EXISTS (
        SELECT FROM (
            SELECT backend_xmin FROM pg_stat_activity
            WHERE (datname = current_database() OR datname IS NULL)
                AND backend_type IS DISTINCT FROM 'autovacuum worker'
            UNION ALL SELECT xmin FROM pg_replication_slots
        ) AS horizons (oldest) WHERE age(oldest) > age(%s::text::xid8::xid)
    )
"""


class PostgresStore:
    def __init__(self, address: Address, *, create: bool) -> None:
        self.name = address.name
        # Threads queue here, so that waiting writers do not take every connection.
        self._lock = lock.WriteLock(None)
        self._datastore = Datastore(address)
        self._recorder = Recorder(self._datastore)
        try:
            with self._connection() as connection:
                self._schema = address.schema or self._default_schema(connection)
                self._quoted = Identifier(self._schema).as_string()
                if not self._is_journal(connection):
                    if not create:
                        raise no_journal(self.name)
                    self._create(connection)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._datastore.close()

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[Tables]:
        with ExitStack() as stack:
            if write:
                stack.callback(self._lock.acquire())
            connection = stack.enter_context(self._begun(self._begin(write=write)))
            yield PostgresTables(self._recorder, connection, self._fault)
            if write:
                self._commit(connection)
            else:
                # After a ROLLBACK, psycopg would forget the statements that it has prepared.
                with suppress(psycopg.Error):
                    connection.commit()

    def scrub(self) -> None:
        """A deleted row stays in its file, even after VACUUM, until the table is written anew."""
        deadline = time.monotonic() + READER_WAIT_SECONDS
        with self._connection() as connection:
            (now,) = _one(connection, "SELECT pg_snapshot_xmax(pg_current_snapshot())::text")
            for table in (PERSON_KEYS, USER_PROJECTIONS):
                name = f"{self._quoted}.{table.name}"
                while _one(connection, _HELD_BACK, now)[0] or not self._rewrite(connection, name):
                    if time.monotonic() > deadline:
                        raise still_being_read()
                    time.sleep(0.05)

    def _rewrite(self, connection: Connection, table: str) -> bool:
        its_file = "SELECT pg_relation_filenode(to_regclass(%s))"
        if (before := _one(connection, its_file, table)) == (None,):
            return True
        # Everyone else queues behind a waiting VACUUM FULL, so it waits only briefly.
        connection.execute("SET lock_timeout = 200")
        try:
            connection.execute(f"VACUUM FULL {table}", prepare=False)
        except (errors.LockNotAvailable, errors.DeadlockDetected):
            return False
        finally:
            # After Ctrl-C the connection may still be busy. The pool then drops it.
            if connection.pgconn.transaction_status == TransactionStatus.IDLE:
                connection.execute("RESET lock_timeout")
        if _one(connection, its_file, table) == before:
            raise StoreError(
                "the erasure is not complete: the key is deleted, but only the tables' owner can "
                "clear it from the server's files; run erase again as that role"
            )
        return True

    def _begin(self, *, write: bool) -> str:
        # Only our schema is searched, or a missing table could be taken for another's.
        # A plan made while a table was tiny would go on scanning all of it as it grows.
        settings = (
            f"SET LOCAL search_path = {self._quoted}; "
            "SET LOCAL enable_seqscan = off; SET LOCAL jit = off; "
            f"SET LOCAL lock_timeout = {int(lock.WAIT_SECONDS * 1000)}"
        )
        if not write:
            return f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {settings}"
        # The lock lets readers by and is held until the commit shows. So each writer sees all of
        # the last one's work, and positions have no gaps and are in commit order.
        return (
            f"BEGIN ISOLATION LEVEL READ COMMITTED; {settings}; "
            "LOCK TABLE inner_os_format IN EXCLUSIVE MODE"
        )

    def _commit(self, connection: Connection) -> None:
        # The server would answer COMMIT with a rollback, and no error.
        if connection.pgconn.transaction_status != TransactionStatus.INTRANS:
            raise StoreError("the store gave this transaction up after a fault; nothing was stored")
        try:
            connection.commit()
        except psycopg.Error as error:
            if not connection.closed:
                raise self._fault(error) from error
            raise StoreError(
                f"the connection to {self.name} was lost during the commit, so the change may or "
                "may not be stored; look before you repeat it, or repeat it with the same key"
            ) from error

    @contextmanager
    def _begun(self, first: str) -> Iterator[Connection]:
        """An error from the block passes as it is: it may be from the caller's own database."""
        begun = False
        try:
            with self._datastore.get_connection(first) as connection:
                begun = True
                yield connection
        except psycopg.Error as error:
            if begun:
                raise
            raise self._fault(error) from error

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            with self._datastore.get_connection() as connection:
                yield connection
        except psycopg.Error as error:
            raise self._fault(error) from error

    def _fault(self, error: psycopg.Error) -> StoreError:
        text = error.diag.message_primary or " ".join(str(error).split())
        ended = error.diag.severity_nonlocalized in ("FATAL", "PANIC")
        if ended or (isinstance(error, psycopg.OperationalError) and not error.sqlstate):
            return StoreError(
                f"the connection to {self.name} was lost, and nothing unfinished was stored: {text}"
            )
        if isinstance(error, errors.LockNotAvailable):
            return lock.busy()
        if isinstance(error, errors.UniqueViolation) and error.diag.table_name == "stored_events":
            return needs_rebuild("a stream has events that they do not know of")
        if isinstance(error, errors.UndefinedTable) and any(t.name in text for t in PROJECTIONS):
            return needs_rebuild(text)
        if isinstance(error, errors.UndefinedTable | errors.UndefinedColumn | errors.DataCorrupted):
            return StoreError(f"the journal {self.name} is damaged: {text}")
        return StoreError(f"cannot use the journal {self.name}: {text}")

    def _default_schema(self, connection: Connection) -> str:
        (schema,) = _one(connection, "SELECT current_schema()")
        if schema is None:
            raise StoreError(f"no schema on the search path of {self.name} exists; add schema=NAME")
        return str(schema)

    def _is_journal(self, connection: Connection) -> bool:
        """False if there is nothing there yet. Tables of our names that are not ours raise."""
        statement = (
            "SELECT relname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace "
            "WHERE nspname = %s AND relname = ANY(%s::name[]) ORDER BY relname"
        )
        names = [name for (name,) in connection.execute(statement, [self._schema, _OUR_TABLES])]
        if names and "inner_os_format" not in names:
            raise StoreError(
                f"{self.name} is not an Inner OS journal: the schema {show(self._schema)} has "
                f"someone else's {listed(names)}; it was left untouched. Give the journal a "
                "schema of its own, with ?schema=NAME"
            )
        if names:
            version = f"SELECT MAX(version) FROM {self._quoted}.inner_os_format"
            check_format(self.name, _one(connection, version)[0])
        return bool(names)

    def _create(self, connection: Connection) -> None:
        (encoding,) = _one(connection, "SHOW server_encoding")
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise StoreError(f"the database of {self.name} is in {encoding}; a journal needs UTF8")
        # Of several processes that find no journal, one makes it and the rest wait.
        connection.execute("BEGIN ISOLATION LEVEL READ COMMITTED")
        connection.execute(f"SET LOCAL lock_timeout = {int(lock.WAIT_SECONDS * 1000)}")
        connection.execute("SELECT pg_advisory_xact_lock(%s)", [_SET_UP_LOCK])
        if not self._is_journal(connection):
            # IF NOT EXISTS would need the right to make schemas even where this one is there.
            there = "SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = %s)"
            if not _one(connection, there, self._schema)[0]:
                connection.execute(f"CREATE SCHEMA {self._quoted}")
            connection.execute(f"SET LOCAL search_path = {self._quoted}")
            self._recorder._create_table(connection.cursor())
        connection.commit()


def _one(connection: Connection, statement: str, *parameters: object) -> Any:
    return connection.execute(statement, parameters or None).fetchone()
