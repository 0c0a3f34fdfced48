"""A PostgreSQL cluster of our own, on a Unix socket in a temporary folder."""

from __future__ import annotations

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    import psycopg

# In every URL, so that any test would show it if it were printed. Only "guarded" is asked for one.
PASSWORD = "marzipan-hedgehog"
_ACCESS = "local all guarded scram-sha-256\nlocal all all trust\n"
_SETTINGS = """
listen_addresses = ''
unix_socket_directories = '{folder}'
port = 5432
autovacuum = off
jit = off
shared_buffers = 32MB
"""
_QUICK = "fsync = off\nfull_page_writes = off\n"
# The journal must turn it on for its own commits, or a crash would lose the last of them.
_DURABLE = "fsync = on\nsynchronous_commit = off\n"


def programs() -> Path | None:
    debian = sorted(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda p: float(p.parts[-3])
    )
    initdb = debian[-1] if debian else shutil.which("initdb")
    return Path(initdb).resolve().parent if initdb else None


def _scratch() -> str:
    """Memory, if there is room: on a disk, making and deleting the tables' files is slow."""
    roomy = os.access("/dev/shm", os.W_OK) and shutil.disk_usage("/dev/shm").free > 2**32
    return "/dev/shm" if roomy else "/tmp"


class Cluster:
    def __init__(self, programs: Path, *, cramped: bool = False, durable: bool = False) -> None:
        """No file of a `cramped` one can grow past a megabyte. A `durable` one is on a disk."""
        self.programs, self._cramped, self._durable = programs, cramped, durable
        self._server: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        # Not under pytest's own folder: that is closed to other users, and long for a socket.
        within = "/tmp" if self._durable else _scratch()
        self.folder = Path(tempfile.mkdtemp(prefix="inner-os-pg-", dir=within))
        self.data = self.folder / "data"
        self._as: dict[str, Any] = {"cwd": self.folder, "env": {"PATH": os.defpath, "LC_ALL": "C"}}
        try:
            if os.geteuid() == 0:
                # The server refuses to run as root.
                nobody = pwd.getpwnam("nobody")
                os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
                self._as |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            initdb = [f"{self.programs}/initdb", "-U", "tests", "-E", "UTF8", "--no-sync", "data"]
            if self._cramped:
                initdb.append("--wal-segsize=1")
            made = subprocess.run(initdb, capture_output=True, text=True, **self._as)
            assert made.returncode == 0, made.stderr
            (self.data / "pg_hba.conf").write_text(_ACCESS)
            with (self.data / "postgresql.conf").open("a") as settings:
                settings.write(_SETTINGS.format(folder=self.folder))
                settings.write(_DURABLE if self._durable else _QUICK)
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(crash=True)
        shutil.rmtree(self.folder)

    def start(self) -> None:
        import psycopg

        with (self.folder / "log").open("a") as log:
            command = [f"{self.programs}/postgres", "-D", str(self.data)]
            if self._cramped:
                command = ["prlimit", f"--fsize={2**20}", *command]
            self._server = server = subprocess.Popen(command, stdout=log, stderr=log, **self._as)
        deadline = time.monotonic() + 120
        while server.poll() is None and time.monotonic() < deadline:
            try:
                return self.connect().close()
            except psycopg.OperationalError:
                time.sleep(0.02)
        raise AssertionError(f"PostgreSQL did not start:\n{(self.folder / 'log').read_text()}")

    def stop(self, *, crash: bool = False) -> None:
        """With `crash` nothing is written out first, and the next start has to recover."""
        if self._server is not None:
            self._server.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self._server.wait()
            self._server = None

    def url(self, database: str = "postgres", user: str = "tests") -> str:
        return f"postgresql://{user}:{PASSWORD}@/{database}?host={self.folder}&port=5432"

    def connect(self, location: str | None = None) -> psycopg.Connection[Any]:
        """Reach past the journal, as the database's administrator could."""
        import psycopg

        url, _, schema = (location or self.url()).partition("&schema=")
        return psycopg.connect(url, autocommit=True, options=f"-c search_path={schema or 'public'}")
