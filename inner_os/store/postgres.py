"""The PostgreSQL store: one schema, one writer at a time, and readers on snapshots."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import psycopg
from eventsourcing.postgres import PostgresApplicationRecorder
from psycopg import errors
from psycopg.pq import TransactionStatus
from psycopg.sql import SQL, Composed, Identifier

from inner_os import stopwatch
from inner_os.errors import Busy, StoreError
from inner_os.events.codec import needs_rebuild
from inner_os.store import lock, protocol
from inner_os.store.address import Address
from inner_os.store.lock import Wait
from inner_os.store.postgres_connection import Connection, Statement
from inner_os.store.postgres_pool import Datastore, Lease
from inner_os.store.postgres_transaction import PostgresTransaction
from inner_os.store.protocol import (
    ReadOnly,
    Unreachable,
    another_database,
    check_format,
    no_journal,
    still_being_read,
)
from inner_os.store.tables import PERSON_KEYS, USER_PROJECTIONS, Table
from inner_os.store.transaction import Transaction, given_up
from inner_os.text import listed, show

if TYPE_CHECKING:
    from inner_os.store.holds import Hold
    from inner_os.store.hosted import HostedStore
    from inner_os.store.hosts import Host

_IDENTITY = "SELECT current_database()::text, extract(epoch FROM pg_postmaster_start_time())::text"
_SET_UP_LOCK = int.from_bytes(b"inner-os")
# The other transactions in this database that have a snapshot, by their ids.
_READERS = """
    SELECT virtualxid FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE virtualxid = virtualtransaction AND pid <> pg_backend_pid()
        AND datname = current_database() AND backend_xmin IS NOT NULL
        AND backend_type IS DISTINCT FROM 'autovacuum worker'
"""


class PostgresStore:
    is_hosted: ClassVar[Literal[False]] = False

    def __init__(self, address: Address, projections: Sequence[Table], *, create: bool) -> None:
        self.name = address.name
        self._projections = projections
        self._position = 0
        self._identity: list[Any] = []
        self._datastore = Datastore(address)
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
    def read(self, wait: Wait) -> Iterator[Transaction]:
        with self._datastore.lease(wait, write=False) as lease:
            # Nothing is at stake in how it ends, so giving the connection back ends it.
            yield PostgresTransaction(partial(self._exchange, lease), self._quoted, wait, None)

    @contextmanager
    def write(self, wait: Wait) -> Iterator[Transaction]:
        with self._datastore.lease(wait, write=True) as lease:
            server = partial(self._exchange, lease)
            transaction = PostgresTransaction(server, self._quoted, wait, self._position)
            yield transaction
            # The server would answer COMMIT with a rollback, and no error.
            status = lease.connection.pgconn.transaction_status
            if status not in (TransactionStatus.INTRANS, TransactionStatus.IDLE):
                raise given_up()
            transaction.commit()
            self._position = transaction.position

    def _exchange(
        self, lease: Lease, statements: Sequence[Statement], *, commits: bool = False
    ) -> list[Any]:
        try:
            return lease.exchange(statements, commits=commits)
        except psycopg.Error as error:
            if not (commits and lease.connection.closed):
                raise self._fault(error) from error
            raise Unreachable(
                f"the connection to {self.name} was lost during the commit, so the change may or "
                "may not be stored; look before you repeat it, or repeat it with the same key"
            ) from error

    def hosted(self, host: Host) -> HostedStore:
        from inner_os.store.hosted import HostedStore

        theirs = host.run(_IDENTITY) if host.dialect == "postgresql" else None
        if theirs and theirs != self._identity:
            # It changes with a restart.
            with self._connection() as connection:
                self._identity = connection.script(_IDENTITY)
        if not theirs or theirs != self._identity:
            raise another_database(self.name)
        return HostedStore(self.name, lambda: host, self._schema)

    def hold(self, name: str) -> Hold:
        from inner_os.store.holds import ServerHold

        return ServerHold(self._datastore.connect, self.name, self._schema, name)

    def scrub(self) -> None:
        """A deleted row stays in its file, even after VACUUM, until the table is written anew."""
        deadline = stopwatch.seconds() + protocol.READER_WAIT_SECONDS
        with self._connection() as connection:
            older = set(connection.script(_READERS))
            while not (older.isdisjoint(connection.script(_READERS)) and self._rewrite(connection)):
                if stopwatch.seconds() > deadline:
                    raise still_being_read()
                time.sleep(0.05)

    def _rewrite(self, connection: Connection) -> bool:
        """Copy the keys to a new file, and drop what users' projections have stored.

        VACUUM FULL would copy deleted rows too, while any transaction in the cluster is older.
        """
        keys, folds = (f"{self._quoted}.{t.name}" for t in (PERSON_KEYS, USER_PROJECTIONS))
        try:
            # Everyone else queues behind this lock while it is awaited, so it waits only briefly.
            connection.script(
                "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = 200; "
                f"SET LOCAL row_security = off; LOCK TABLE {keys}"
            )
            with connection.cursor().copy(f"COPY {keys} TO STDOUT") as copy:
                rows = b"".join(copy)
            has_folds = _one(connection, "SELECT to_regclass(%s) IS NOT NULL", folds)[0]
            connection.script(f"TRUNCATE {keys}" + f", {folds}" * has_folds)
            # FREEZE, or a snapshot taken before the commit would find no keys at all.
            with connection.cursor().copy(f"COPY {keys} FROM STDIN (FREEZE)") as copy:
                copy.write(rows)
        except (errors.LockNotAvailable, errors.DeadlockDetected):
            connection.rollback()
            return False
        except errors.InsufficientPrivilege:
            raise StoreError(
                "the erasure is not complete: the key is deleted, but clearing it from the "
                "server's files needs the right to TRUNCATE; run erase again as the tables' owner"
            ) from None
        connection.commit()
        return True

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
        if isinstance(error, errors.ReadOnlySqlTransaction | errors.InsufficientPrivilege):
            return ReadOnly(f"cannot use the journal {self.name}: {text}")
        if isinstance(error, errors.LockNotAvailable | errors.DeadlockDetected):
            return Busy(f"the journal is busy: {text}")
        if isinstance(error, errors.UniqueViolation) and error.diag.table_name == "stored_events":
            return needs_rebuild("a stream has events that they do not know of")
        if isinstance(error, errors.UndefinedTable) and any(
            t.name in text for t in self._projections
        ):
            # Not `Damaged`, after which a write goes on: the server has ended the transaction.
            return StoreError(*needs_rebuild(text).args)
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
        ours = ["inner_os_format", "stored_events", PERSON_KEYS.name]
        ours += (table.name for table in self._projections)
        names = [name for (name,) in connection.execute(statement, [self._schema, ours])]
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
            recorder = PostgresApplicationRecorder(self._datastore)
            schema = PostgresTransaction.journal_schema((PERSON_KEYS, *self._projections))
            recorder.sql_create_statements = [Composed([SQL(each)]) for each in schema]
            recorder._create_table(connection.cursor())
        connection.commit()


def _one(connection: Connection, statement: str, *parameters: object) -> Any:
    return connection.execute(statement, parameters or None).fetchone()
