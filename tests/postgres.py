"""A real PostgreSQL cluster of the tests' own, on a Unix socket in a temporary folder."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
import uuid
from importlib.util import find_spec
from pathlib import Path

import pytest

# Read now: the fixtures clear the environment.
REQUIRED = os.environ.get("INNER_OS_REQUIRE_POSTGRES") == "1"
# In every URL, so that any test would show it if it were printed. Only "guarded" is asked for one.
PASSWORD = "marzipan-hedgehog"
_ACCESS = "local all guarded scram-sha-256\nlocal all all trust\n"
_SETTINGS = """
listen_addresses = ''
unix_socket_directories = '{folder}'
port = 5432
fsync = off
full_page_writes = off
autovacuum = off
jit = off
shared_buffers = 32MB
"""


def _programs():
    debian = sorted(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda p: float(p.parts[-3])
    )
    initdb = debian[-1] if debian else shutil.which("initdb")
    if initdb and find_spec("psycopg"):
        return Path(initdb).resolve().parent
    reason = "psycopg is not installed" if initdb else "PostgreSQL (initdb) is not installed"
    return (pytest.fail if REQUIRED else pytest.skip)(reason)


def _scratch():
    """Memory, if there is room: on a disk, making and deleting the tables' files is slow."""
    roomy = os.access("/dev/shm", os.W_OK) and shutil.disk_usage("/dev/shm").free > 2**32
    return "/dev/shm" if roomy else "/tmp"


class Cluster:
    def __init__(self, *, cramped=False):
        """No file of a `cramped` one can grow past a megabyte, as on a full disk."""
        self._cramped = cramped

    def __enter__(self):
        self.programs = _programs()
        # Not under pytest's own folder: that is closed to other users, and long for a socket.
        self.folder = Path(tempfile.mkdtemp(prefix="inner-os-pg-", dir=_scratch()))
        self.data = self.folder / "data"
        self._server = None
        self._as = {"cwd": self.folder, "env": {"PATH": os.defpath, "LC_ALL": "C"}}
        try:
            if os.geteuid() == 0:
                # The server refuses to run as root.
                nobody = pwd.getpwnam("nobody")
                os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
                self._as |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            initdb = [self.programs / "initdb", "-U", "tests", "-E", "UTF8", "--no-sync", self.data]
            if self._cramped:
                initdb.append("--wal-segsize=1")
            made = subprocess.run(initdb, capture_output=True, text=True, **self._as)
            assert made.returncode == 0, made.stderr
            (self.data / "pg_hba.conf").write_text(_ACCESS)
            with (self.data / "postgresql.conf").open("a") as settings:
                settings.write(_SETTINGS.format(folder=self.folder))
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop(crash=True)
        shutil.rmtree(self.folder)

    def start(self):
        import psycopg

        with (self.folder / "log").open("a") as log:
            command = [self.programs / "postgres", "-D", self.data]
            if self._cramped:
                command = ["prlimit", f"--fsize={2**20}", *command]
            self._server = subprocess.Popen(command, stdout=log, stderr=log, **self._as)
        deadline = time.monotonic() + 120
        while self._server.poll() is None and time.monotonic() < deadline:
            try:
                return self.connect().close()
            except psycopg.OperationalError:
                time.sleep(0.02)
        raise AssertionError(f"PostgreSQL did not start:\n{(self.folder / 'log').read_text()}")

    def stop(self, *, crash=False):
        """With `crash` nothing is written out first, and the next start has to recover."""
        if self._server is not None:
            self._server.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self._server.wait()
            self._server = None

    def url(self, database="postgres", user="tests"):
        return f"postgresql://{user}:{PASSWORD}@/{database}?host={self.folder}&port=5432"

    def new_location(self, **where):
        """A schema that does not exist yet. It costs nothing until a journal is made in it."""
        return f"{self.url(**where)}&schema=t{uuid.uuid4().hex}"

    def connect(self, location=None):
        """Reach past the journal, as the database's administrator could."""
        import psycopg

        url, _, schema = (location or self.url()).partition("&schema=")
        return psycopg.connect(url, autocommit=True, options=f"-c search_path={schema or 'public'}")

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
