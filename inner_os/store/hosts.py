"""An application's own connection, whichever library it is from. None is imported unless used."""

from __future__ import annotations

import re
import sqlite3
import sys
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from itertools import count
from typing import Any

from inner_os.errors import BadInput
from inner_os.store.tables import PERSON_KEYS

SQLITE, POSTGRES = "sqlite", "postgresql"
# Runs a coroutine on the application's event loop, from another thread.
Bridge = Callable[[Awaitable[Any]], Any]

_BEGIN_ONE = "the connection is outside a transaction; begin one first, since `using` never commits"


def outside_transaction() -> BadInput:
    return BadInput(_BEGIN_ONE)


class Host(ABC):
    """`run` takes "?" for each parameter, and raises the library's own errors."""

    dialect: str
    # The connection of psycopg or psycopg2 underneath, for `connect`.
    driver: Any

    @abstractmethod
    def run(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]: ...

    @abstractmethod
    def in_transaction(self) -> bool: ...

    def define_function(self, name: str) -> None:
        """On SQLite, one that takes nothing."""
        raise NotImplementedError

    def connect(self) -> Any:
        """On PostgreSQL, a new connection like this one, for a journal that has none of its own."""
        info = self.driver.info
        password = info.password or None
        if _is(self.driver, "psycopg", "BaseConnection"):
            return sys.modules["psycopg"].connect(info.dsn, password=password)
        return sys.modules["psycopg2"].connect(**info.dsn_parameters, password=password)

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """Undone alone if it raises."""
        if not self.in_transaction():
            raise outside_transaction()
        self.run("SAVEPOINT inner_os")
        try:
            yield
        except BaseException:
            # The first error says more than that the transaction has gone with it.
            with suppress(Exception):
                self.run("ROLLBACK TO SAVEPOINT inner_os")
                self.run("RELEASE SAVEPOINT inner_os")
            raise
        if self.in_transaction():
            self.run("RELEASE SAVEPOINT inner_os")

    def block(self) -> AbstractContextManager[object]:
        """A savepoint in which the application's code runs too."""
        return self.savepoint()

    def flush(self) -> None:
        """Send the rows that the application's library has kept back."""
        return

    def reading(self) -> AbstractContextManager[object]:
        return self.savepoint()

    def see_one_moment(self) -> None:
        """As the first thing in a transaction. SQLite does so anyway."""
        if self.dialect == POSTGRES:
            self.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            # Before the snapshot is taken, so that `scrub` cannot replace the keys.
            self.run(f"LOCK TABLE {PERSON_KEYS.name} IN ACCESS SHARE MODE")


def _in_style(statement: str, style: str) -> str:
    if style == "numeric_dollar":
        numbers = count(1)
        return re.sub(r"\?", lambda _: f"${next(numbers)}", statement)
    return statement if style == "qmark" else statement.replace("%", "%%").replace("?", "%s")


def _plain(rows: Sequence[Sequence[Any]]) -> list[Any]:
    # psycopg2 gives bytes as a memoryview.
    return [tuple(bytes(v) if type(v) is memoryview else v for v in row) for row in rows]


class SQLiteHost(Host):
    dialect = SQLITE

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def run(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
        connection = self._connection
        text, connection.text_factory = connection.text_factory, str
        try:
            with closing(sqlite3.Cursor(connection)) as cursor:
                return cursor.execute(statement, parameters).fetchall()
        finally:
            connection.text_factory = text

    def in_transaction(self) -> bool:
        return self._connection.in_transaction

    def define_function(self, name: str) -> None:
        self._connection.create_function(name, 0, int)

    def begin(self) -> None:
        if not self.in_transaction():
            self.run("BEGIN")

    def file(self) -> str:
        """Empty for a database in memory."""
        return str(self.run("PRAGMA database_list")[0][2])


class PsycopgHost(Host):
    """With a `bridge`, the connection is asynchronous. It also takes psycopg2's."""

    dialect = POSTGRES

    def __init__(self, connection: Any, bridge: Bridge | None = None) -> None:
        self._connection, self._bridge = connection, bridge
        self.driver = connection

    def run(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
        if _is(self._connection, "psycopg2.extensions", "connection"):
            from psycopg2.extensions import cursor as plain_cursor

            with self._connection.cursor(cursor_factory=plain_cursor) as old:
                old.execute(_in_style(statement, "format"), tuple(parameters))
                return _plain(old.fetchall()) if old.description else []
        import psycopg
        from psycopg.rows import tuple_row

        kind: Any = psycopg.AsyncRawCursor if self._bridge else psycopg.RawCursor
        cursor = kind(self._connection, row_factory=tuple_row)
        wait: Callable[[Any], Any] = self._bridge or (lambda result: result)
        # Not prepared: the connection may be a pooler's.
        wait(cursor.execute(_in_style(statement, "numeric_dollar"), parameters, prepare=False))
        return list(wait(cursor.fetchall())) if cursor.description else []

    def in_transaction(self) -> bool:
        # libpq's statuses for a transaction that is open, and for one that has failed.
        return self._connection.info.transaction_status in (2, 3)


class AlchemyHost(Host):
    """A Connection or a Session. With a `bridge`, an AsyncConnection or an AsyncSession."""

    def __init__(self, owner: Any, bridge: Bridge | None = None) -> None:
        self._owner, self._bridge = owner, bridge
        if not owner.in_transaction():
            raise outside_transaction()
        self.dialect = self._call(lambda owner: _connection_of(owner).dialect.name)
        if self.dialect == SQLITE:
            self._call(_begin_sqlite)

    def _call(self, function: Callable[[Any], Any]) -> Any:
        return (
            self._bridge(self._owner.run_sync(function)) if self._bridge else function(self._owner)
        )

    def run(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
        def execute(owner: Any) -> list[Any]:
            connection = _connection_of(owner)
            text = _in_style(statement, connection.dialect.paramstyle)
            result = connection.exec_driver_sql(text, tuple(parameters))
            return _plain(result.fetchall()) if result.returns_rows else []

        rows: list[Any] = self._call(execute)
        return rows

    def in_transaction(self) -> bool:
        return bool(self._owner.in_transaction())

    def define_function(self, name: str) -> None:
        self._call(lambda owner: _connection_of(owner).connection.create_function(name, 0, int))

    def flush(self) -> None:
        self._call(lambda owner: owner.flush() if hasattr(owner, "flush") else None)

    @contextmanager
    def block(self) -> Iterator[None]:
        """SQLAlchemy's own, so that a Session forgets what is undone."""
        nested = self._call(lambda owner: owner.begin_nested())
        try:
            yield
        except BaseException:
            with suppress(Exception):
                self._call(lambda _: nested.rollback())
            raise
        self._call(lambda _: nested.commit() if nested.is_active else None)


def _connection_of(owner: Any) -> Any:
    return owner if hasattr(owner, "exec_driver_sql") else owner.connection()


def _begin_sqlite(owner: Any) -> None:
    """sqlite3 begins only at the first change, so a savepoint before that would commit alone."""
    connection = _connection_of(owner)
    if not (driver := connection.connection.driver_connection).in_transaction:
        if driver.isolation_level is None or getattr(driver, "autocommit", None) is True:
            raise outside_transaction()
        connection.exec_driver_sql("BEGIN")


def _is(connection: object, module: str, *names: str) -> bool:
    found = sys.modules.get(module)
    return bool(found) and isinstance(connection, tuple(getattr(found, name) for name in names))


def host_of(connection: object, bridge: Bridge | None = None) -> Host:
    """`bridge` is given by the asynchronous journal, which takes asynchronous connections."""
    if _is(connection, "sqlalchemy.orm", "scoped_session") or _is(
        connection, "sqlalchemy.ext.asyncio", "async_scoped_session"
    ):
        raise BadInput("give `using` the session itself: call the scoped session")
    if bridge:
        if _is(connection, "sqlalchemy.ext.asyncio", "AsyncConnection", "AsyncSession"):
            return AlchemyHost(connection, bridge)
        if _is(connection, "psycopg", "AsyncConnection"):
            return PsycopgHost(connection, bridge)
        wanted = "SQLAlchemy's AsyncConnection or AsyncSession, or psycopg's AsyncConnection"
    elif isinstance(connection, sqlite3.Connection):
        return SQLiteHost(connection)
    elif _is(connection, "psycopg", "Connection") or _is(
        connection, "psycopg2.extensions", "connection"
    ):
        return PsycopgHost(connection)
    elif _is(connection, "sqlalchemy", "Connection") or _is(
        connection, "sqlalchemy.orm", "Session"
    ):
        return AlchemyHost(connection)
    else:
        wanted = "a connection of sqlite3 or psycopg, or SQLAlchemy's Connection or Session"
    raise BadInput(f"`using` takes {wanted}, not a {type(connection).__name__}")
