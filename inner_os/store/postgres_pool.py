"""Connections to PostgreSQL: `eventsourcing`'s datastore, connecting in the caller's thread.

The stock pool connects in the background, so a wrong password shows only as a time-out, and
after a restart it backs off while callers wait.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any
from weakref import WeakSet

import psycopg
from eventsourcing.postgres import PostgresDatastore
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.pq import TransactionStatus
from psycopg.types.numeric import Int8BinaryDumper

from inner_os import forks
from inner_os.errors import StoreError
from inner_os.store.address import Address, malformed
from inner_os.store.lock import Wait, take
from inner_os.store.postgres_connection import Connection, Statement
from inner_os.store.protocol import Unreachable

MOST_CONNECTIONS, _MOST_WRITERS = 8, 3
# Without keepalives, a host that vanished would hold the write lock, or its caller, for hours.
_KEEPALIVES = {"keepalives_idle": "30", "keepalives_interval": "10", "keepalives_count": "3"}
_SET_UP = "".join(f"SET tcp_{name} = {value};" for name, value in _KEEPALIVES.items())


def _places(count: int) -> SimpleQueue[bool]:
    """Not a Semaphore, which Ctrl-C can leave locked for good."""
    places: SimpleQueue[bool] = SimpleQueue()
    for _ in range(count):
        places.put(True)
    return places


class Datastore(PostgresDatastore):
    def __init__(self, address: Address) -> None:
        self._connections: WeakSet[Connection] = WeakSet()
        self._closed = False
        self.after_fork()
        forks.watch(self)
        super().__init__("", "", "", "", "", originator_id_type="text")
        self._name = address.name
        defaults = _KEEPALIVES | {
            "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", "10"),
            "fallback_application_name": "inner-os",
        }
        given: dict[str, Any] | None = None
        # libpq's message quotes the URL, so it must not be in any traceback.
        with suppress(psycopg.Error, UnicodeError):
            given = conninfo_to_dict(address.url)
        if given is None:
            raise malformed()
        self._conninfo = make_conninfo("", **defaults | given | {"client_encoding": "UTF8"})

    def after_fork(self) -> None:
        """Let go of the parent's connections without a word to the server, which would end them."""
        for connection in self._connections:
            if not connection.closed:
                nowhere = os.open(os.devnull, os.O_RDWR)
                os.dup2(nowhere, connection.fileno())
                os.close(nowhere)
                connection.pgconn.finish()
            connection.lock = threading.Lock()
        self._connections.clear()
        self._idle: list[Connection] = []
        self._guard = threading.RLock()
        # Apart, so that writers who wait for the lock hold up no read.
        self._readers = _places(MOST_CONNECTIONS - _MOST_WRITERS)
        self._writers = _places(_MOST_WRITERS)
        self._pid = os.getpid()

    def register_type_adapters(self) -> None:
        """Rows are inserted as they are, so there is no composite type to look up."""

    @contextmanager
    def get_connection(self) -> Iterator[Connection]:
        """One that has just answered."""
        with self.lease(Wait(), write=False) as lease:
            lease.exchange([("SELECT", ())])
            yield lease.connection

    @contextmanager
    def lease(self, wait: Wait, *, write: bool) -> Iterator[Lease]:
        # C code may fork and run none of Python's hooks, as uWSGI does.
        if self._pid != os.getpid():
            self.after_fork()
        places = self._writers if write else self._readers
        held: list[bool] = []
        try:
            try:
                take(places.get, wait, held)
            except Empty:
                raise wait.busy() from None
            lease = Lease(self)
            try:
                yield lease
            finally:
                self._keep(lease.connection)
        finally:
            if held:
                places.put(True)

    def close(self) -> None:
        with self._guard:
            self._closed = True
            while self._idle:
                self._idle.pop().close()

    def kept(self) -> Connection | None:
        with self._guard:
            if self._closed:
                raise StoreError("the journal is closed")
            return self._idle.pop() if self._idle else None

    def connect(self) -> Connection:
        try:
            connection = Connection.connect(self._conninfo, autocommit=True, prepare_threshold=None)
            # One type for every size of number, so that a statement is prepared once.
            connection.adapters.register_dumper(int, Int8BinaryDumper)
            self._connections.add(connection)
            # A pooler makes up a process id, and lends a session for one transaction at a time.
            if connection.script("SELECT pg_backend_pid()") == [(connection.info.backend_pid,)]:
                connection.script(_SET_UP)
                connection.prepares = True
        except (psycopg.Error, UnicodeError) as error:
            reason = " ".join(str(error).removeprefix("connection failed: ").split())
        else:
            return connection
        # psycopg's error is not chained: it carries the connection's parameters.
        raise Unreachable(f"cannot reach the journal {self._name}: {reason}")

    def _keep(self, connection: Connection) -> None:
        status = connection.pgconn.transaction_status
        with suppress(psycopg.Error):
            if status in (TransactionStatus.INTRANS, TransactionStatus.INERROR):
                connection.rollback()
            connection.tidy()
        with self._guard:
            if self._closed or connection.pgconn.transaction_status != TransactionStatus.IDLE:
                connection.close()
            else:
                self._idle.append(connection)


class Lease:
    """The use of a connection. One that died while idle, as all do in a restart, is replaced."""

    def __init__(self, datastore: Datastore) -> None:
        self._datastore = datastore
        self._take()

    def _take(self) -> None:
        kept = self._datastore.kept()
        self.connection, self._may_be_dead = kept or self._datastore.connect(), kept is not None

    def exchange(self, statements: Sequence[Statement], *, commits: bool = False) -> list[Any]:
        while True:
            may_repeat, self._may_be_dead = self._may_be_dead and not commits, False
            try:
                return self.connection.exchange(statements)
            except psycopg.Error:
                if not (may_repeat and self.connection.closed):
                    raise
            self._take()
