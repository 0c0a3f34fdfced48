"""The journal's store, on this thread's connection to the default database."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any
from urllib.parse import quote, urlencode

from django.core.exceptions import ImproperlyConfigured
from django.db import DEFAULT_DB_ALIAS, Error, connections, transaction

from inner_os.errors import InnerOSError, StoreError
from inner_os.projections import TABLES
from inner_os.store.hosted import HostedStore, has_journal, lacks_a_table, make_journal
from inner_os.store.hosts import POSTGRES, SQLITE, Host, PsycopgHost, SQLiteHost
from inner_os.store.locations import open_store
from inner_os.store.lock import Wait
from inner_os.store.protocol import check_format
from inner_os.store.transaction import Transaction

# What Django gives psycopg beside libpq's own parameters.
_NOT_FOR_LIBPQ = {"context", "cursor_factory", "prepare_threshold", "row_factory", "autocommit"}


def supported_connection() -> Any:
    connection = connections[DEFAULT_DB_ALIAS]
    if connection.vendor not in (SQLITE, POSTGRES):
        raise ImproperlyConfigured(
            "Inner OS keeps its journal in the default database, which must be SQLite or "
            f"PostgreSQL, not {connection.settings_dict['ENGINE']}"
        )
    return connection


def host() -> DjangoHost:
    connection = supported_connection()
    # Django replaces a lost connection only between requests, and a worker has none.
    if not connection.in_atomic_block and getattr(connection.connection, "closed", False):
        connection.close()
    try:
        connection.validate_thread_sharing()
        connection.validate_no_broken_transaction()
        connection.close_if_health_check_failed()
        connection.ensure_connection()
    except Error as error:
        raise StoreError(f"cannot use the journal: {' '.join(str(error).split())}") from error
    return DjangoHost(connection)


def address() -> str:
    """The default database as `Journal` takes it. It may hold a password."""
    connection = supported_connection()
    if connection.vendor == SQLITE:
        return SQLiteHost(host().driver).file() or ":memory:"
    given = connection.get_connection_params()
    parameters = {
        key: given[key] for key in given.keys() - _NOT_FOR_LIBPQ if given[key] is not None
    }
    if role := connection.settings_dict["OPTIONS"].get("assume_role"):
        escaped = role.replace("\\", "\\\\").replace(" ", "\\ ")
        parameters["options"] = f"{parameters.get('options', '')} -c role={escaped}"
    return f"postgresql://?{urlencode(sorted(parameters.items()), quote_via=quote)}"


def make_tables() -> None:
    make_journal(host(), str(supported_connection().settings_dict["NAME"]), TABLES)


class DjangoHost(Host):
    def __init__(self, connection: Any) -> None:
        self._connection, self.dialect = connection, connection.vendor
        self.driver = connection.connection
        self._raw = (SQLiteHost if self.dialect == SQLITE else PsycopgHost)(self.driver)

    def run(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return self._raw.run(statement, parameters)

    def define_function(self, name: str) -> None:
        self._raw.define_function(name)

    def in_transaction(self) -> bool:
        return not self._connection.get_autocommit()

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        connection = self._connection
        with ExitStack() as stack:
            if self.dialect == POSTGRES:
                stack.enter_context(transaction.atomic())
            else:
                if self.in_transaction():
                    # With autocommit off, Django leaves it to sqlite3, which begins too late.
                    SQLiteHost(self.driver).begin()
                # With IMMEDIATE a read would take the lock, and a write would ignore our timeout.
                mode, connection.transaction_mode = connection.transaction_mode, None
                try:
                    stack.enter_context(transaction.atomic())
                finally:
                    connection.transaction_mode = mode
            yield

    @contextmanager
    def reading(self) -> Iterator[None]:
        is_ours = not self.in_transaction()
        with self.savepoint():
            if is_ours:
                self.see_one_moment()
            yield


class DjangoStore(HostedStore):
    def __init__(self) -> None:
        super().__init__("", self._current_host, None)
        self._is_readable = False

    def _current_host(self) -> Host:
        # The test runner changes it.
        self.name = str(connections[DEFAULT_DB_ALIAS].settings_dict["NAME"])
        return host()

    def block(self) -> AbstractContextManager[Any]:
        """Not translated: its end runs the application's `on_commit` and deferred constraints."""
        return self._host().block()

    def in_transaction(self) -> bool:
        """A TestCase's does not count: to its test, what it holds is committed."""
        blocks = supported_connection().atomic_blocks
        return not all(getattr(each, "_from_testcase", False) for each in blocks)

    def after_commit(self, action: Callable[[], None]) -> None:
        connection = supported_connection()
        if not (connection.in_atomic_block or connection.get_autocommit()):
            super().after_commit(action)
        transaction.on_commit(action)

    def scrub(self) -> None:
        # A TestCase can run the callbacks of a transaction that it never commits.
        if supported_connection().in_atomic_block or (location := address()) == ":memory:":
            return
        try:
            store = open_store(location, TABLES, create=False)
        except StoreError as error:
            raise StoreError(
                f"the erasure is not complete: the key is deleted, but {error}; run erase again"
            ) from error
        try:
            store.scrub()
        finally:
            store.close()

    @contextmanager
    def _begun(self, wait: Wait, *, write: bool) -> Iterator[Transaction]:
        try:
            with super()._begun(wait, write=write) as db:
                if not self._is_readable:
                    check_format(self.name, db.format())
                    self._is_readable = True
                yield db
        except InnerOSError as error:
            if lacks_a_table(error) and not has_journal(self._host()):
                raise StoreError(
                    f"there is no journal in {self.name} yet: add inner_os.django to "
                    "INSTALLED_APPS, and run `manage.py migrate`"
                ) from error
            raise
