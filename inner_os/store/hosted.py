"""A journal on an application's connection. Each call is a savepoint in its transaction.

Nothing is kept from one call to the next, since the application may roll back in between.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, ClassVar, Literal

from inner_os.errors import BadInput, Busy, InnerOSError, StoreError
from inner_os.events import FORMAT
from inner_os.store.holds import FileHold, Hold, ServerHold
from inner_os.store.hosts import SQLITE, Host, outside_transaction
from inner_os.store.lock import Wait
from inner_os.store.postgres_transaction import DURABLE, PostgresSQL
from inner_os.store.protocol import check_free
from inner_os.store.sqlite_pool import FORMAT_GUARD
from inner_os.store.sqlite_transaction import SQLiteTransaction
from inner_os.store.tables import PERSON_KEYS, Table
from inner_os.store.transaction import Transaction

# A deadlock, a lock that timed out, and two ways in which an older snapshot meets a newer write.
_MAY_RETRY = ("40P01", "55P03", "40001", "23505")
_NO_TRANSACTION = "25P01"


class HostedStore:
    """`host` gives the connection for this call. `schema` is None on SQLite, or for the default."""

    is_hosted: ClassVar[Literal[True]] = True

    def __init__(self, name: str, host: Callable[[], Host], schema: str | None) -> None:
        self.name, self._host, self._schema = name, host, schema

    def close(self) -> None:
        """The connection is the application's."""

    def hold(self, name: str) -> Hold:
        host = self._host()
        with self._guarded(host.reading()), self._translating():
            if host.dialect == SQLITE:
                path = host.run("PRAGMA database_list")[0][2]
                return FileHold(os.path.realpath(path), name) if path else Hold(id(self), name)
            schema = self._schema or host.run("SELECT current_schema()::text")[0][0]
        return ServerHold(self._another_connection, self.name, schema, name)

    def _another_connection(self) -> Any:
        """The application may close its own at any time, or give it back to a pool."""
        with self._translating():
            return self._host().connect()

    def in_transaction(self) -> bool:
        """Whether the application has one open that the engine was not told of."""
        return False

    def after_commit(self, action: Callable[[], None]) -> None:
        """Only a framework can tell when that is."""
        raise _uncommitted()

    def scrub(self) -> None:
        raise _uncommitted()

    def read(self, wait: Wait) -> AbstractContextManager[Transaction]:
        return self._begun(wait, write=False)

    def write(self, wait: Wait) -> AbstractContextManager[Transaction]:
        return self._begun(wait, write=True)

    def block(self) -> AbstractContextManager[object]:
        """All of the block's statements or none, the application's too."""
        return self._flushed_block(self._host())

    @contextmanager
    def _flushed_block(self, host: Host) -> Iterator[None]:
        # Not left to the savepoint, or the application's own duplicate row would pass for `Busy`.
        host.flush()
        with self._guarded(host.block()):
            yield
            host.flush()

    @contextmanager
    def _guarded(self, manager: AbstractContextManager[object]) -> Iterator[None]:
        """An error from inside passes as it is: it may be the application's own."""
        with ExitStack() as stack:
            with self._translating():
                stack.enter_context(manager)
            yield
            with self._translating():
                stack.close()

    @contextmanager
    def _begun(self, wait: Wait, *, write: bool) -> Iterator[Transaction]:
        host = self._host()

        def run(statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
            with self._translating():
                try:
                    return host.run(statement, parameters)
                except Exception as error:
                    if f"no such function: {FORMAT_GUARD}{FORMAT}" not in str(error):
                        raise
                host.define_function(f"{FORMAT_GUARD}{FORMAT}")
                return host.run(statement, parameters)

        with self._guarded(host.savepoint() if write else host.reading()):
            kind = _OnSQLite if host.dialect == SQLITE else _OnPostgres
            with kind.begun(run, wait, self._schema, write=write) as transaction:
                if write:
                    # At once: it is held until the application commits in any case.
                    transaction.lock()
                yield transaction
                transaction.check_alive()

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except InnerOSError:
            raise
        except Exception as error:
            raise self._fault(error) from error

    def _fault(self, error: Exception) -> InnerOSError:
        """SQLAlchemy and Django wrap the driver's error."""
        cause: Any = getattr(error, "orig", None) or error.__cause__ or error
        state = getattr(cause, "sqlstate", None) or getattr(cause, "pgcode", None)
        text = str(cause).strip().partition("\n")[0]
        if state == _NO_TRANSACTION:
            return outside_transaction()
        if state in _MAY_RETRY or getattr(cause, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
            return Busy(f"the journal is busy ({text}); roll the transaction back and run it again")
        if FORMAT_GUARD in text:
            return StoreError(f"{self.name} now has a newer format; upgrade Inner OS")
        return StoreError(f"cannot use the journal {self.name}: {text}")


def _uncommitted() -> BadInput:
    return BadInput("an erasure is complete only once it is committed")


def _table_names(host: Host) -> set[str]:
    query = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
    if host.dialect != SQLITE:
        query = (
            "SELECT relname::text FROM pg_class JOIN pg_namespace ON pg_namespace.oid = "
            "relnamespace WHERE nspname = current_schema() AND relkind IN ('r', 'p', 'v', 'm', 'f')"
        )
    return {name for (name,) in host.run(query)}


def has_journal(host: Host) -> bool:
    if host.dialect == SQLITE:
        return "inner_os_format" in _table_names(host)
    return bool(host.run("SELECT to_regclass('inner_os_format') IS NOT NULL")[0][0])


def lacks_a_table(error: InnerOSError) -> bool:
    cause = error.__cause__
    state = getattr(cause, "sqlstate", None) or getattr(cause, "pgcode", None)
    return state == "42P01" or str(cause).startswith("no such table")


def make_journal(host: Host, name: str, projections: Sequence[Table]) -> None:
    """Among an application's tables. One that is there already is left as it is."""
    with host.savepoint():
        if has_journal(host):
            return
        check_free(name, _table_names(host), projections)
        kind = _OnSQLite if host.dialect == SQLITE else _OnPostgres
        for statement in kind.journal_schema((PERSON_KEYS, *projections)):
            host.run(statement)


def remake_journal(host: Host, projections: Sequence[Table], others: Collection[str]) -> None:
    """Destroy every event. `others` are the application's tables, whatever they are called."""
    ours = {"stored_events", PERSON_KEYS.name, *(table.name for table in projections)}
    with host.savepoint():
        for name in _table_names(host).difference(others):
            if name in ours or name.startswith("inner_os_"):
                host.run('DROP TABLE "{}"'.format(name.replace('"', '""')))
        make_journal(host, "the database", projections)


Run = Callable[..., list[Any]]


class _OnSQLite(SQLiteTransaction):
    def __init__(self, run: Run, wait: Wait, *, write: bool) -> None:
        Transaction.__init__(self, 0 if write else None)
        self._statement, self._wait = run, wait

    @classmethod
    @contextmanager
    def begun(cls, run: Run, wait: Wait, _: str | None, *, write: bool) -> Iterator[Transaction]:
        # Or a page that is split would keep a copy of a key that is later erased.
        with _pragma(run, "secure_delete", 1) if write else ExitStack():
            yield cls(run, wait, write=write)

    def _run(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return self._statement(statement, parameters)

    def _lock(self, query: str, position: int) -> list[Any]:
        with _pragma(self._run, "busy_timeout", self._wait.milliseconds()):
            self._run("UPDATE inner_os_format SET version = version WHERE 0")
        self._wait.check()
        return []


@contextmanager
def _pragma(run: Run, name: str, value: int) -> Iterator[None]:
    ((before,),) = run(f"PRAGMA {name}")
    run(f"PRAGMA {name} = {value:d}")
    try:
        yield
    finally:
        # It reads 2 for the setting that is written FAST.
        run(f"PRAGMA {name} = {'FAST' if (name, before) == ('secure_delete', 2) else before}")


class _OnPostgres(PostgresSQL):
    def __init__(self, run: Run, wait: Wait, *, write: bool) -> None:
        Transaction.__init__(self, 0 if write else None)
        self._statement, self._wait = run, wait

    @classmethod
    @contextmanager
    def begun(
        cls, run: Run, wait: Wait, schema: str | None, *, write: bool
    ) -> Iterator[Transaction]:
        """After an error, undoing the savepoint restores the settings."""
        ours = {"enable_seqscan": "off", "jit": "off", "lock_timeout": str(wait.milliseconds())}
        ours |= {"inner_os.format": str(FORMAT)}
        if schema is not None:
            ours["search_path"] = '"{}"'.format(schema.replace('"', '""'))
        reads = ", ".join(f"current_setting('{name}', true)" for name in ours)
        writes = ", ".join(f"set_config('{name}', ?, true)" for name in ours)
        # A query's columns are worked out in order, so the old values come first.
        (row,) = run(f"SELECT {reads}, {writes}" + f", ({DURABLE})" * write, [*ours.values()])
        yield cls(run, wait, write=write)
        run(f"SELECT {writes}", [value or "" for value in row[: len(ours)]])

    def _run(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return self._statement(statement, self.without_nul(parameters))

    def _lock(self, query: str, position: int) -> list[Any]:
        self._run(self.LOCK)
        self._wait.check()
        return []
