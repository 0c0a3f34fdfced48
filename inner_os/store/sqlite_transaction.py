"""Running statements on SQLite."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, ClassVar

from inner_os.errors import StoreError
from inner_os.store.lock import Wait, WriteLock
from inner_os.store.sqlite_pool import FORMAT_GUARD, Connection
from inner_os.store.tables import Table, Values
from inner_os.store.transaction import Transaction, insertion

# An error message that quotes a damaged schema may not decode.
FAULTS = (sqlite3.Error, UnicodeDecodeError)


@lru_cache
def _insertion(start: str, width: int, count: int, end: str) -> str:
    # With OR FAIL, SQLite keeps no copy to undo a statement by. The transaction is undone instead.
    return insertion(start.replace("INSERT", "INSERT OR FAIL"), width, count, end)


class SQLiteTransaction(Transaction):
    _TYPES: ClassVar[dict[type, str]] = {str: "TEXT", int: "INTEGER", bytes: "BLOB"}
    _TABLE_OPTIONS = "WITHOUT ROWID"
    _SELECT_EVENTS = (
        "SELECT position, originator_id, originator_version, topic, CAST(state AS BLOB), "
        "CAST(hash AS BLOB) FROM stored_events WHERE"
    )

    def __init__(
        self,
        connection: Connection,
        fault: Callable[[Exception], StoreError],
        wait: Wait,
        position: int | None = None,
        lock: WriteLock | None = None,
    ) -> None:
        self._connection = connection
        self._fault = fault
        self._write_lock, self._wait = lock, wait
        self.release: Callable[[], None] | None = None
        super().__init__(position)
        if position is None:
            self._run("BEGIN")

    def commit(self) -> None:
        self._run("COMMIT")

    def _run(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
        self.check_alive()
        try:
            return self._connection.statements.execute(statement, parameters).fetchall()
        except FAULTS as error:
            if "decode to UTF-8" not in str(error):
                # After a full disk, even in a read, later statements would each commit alone.
                self._lost = self.locked and not self._connection.raw.in_transaction
                raise self._fault(error) from error
            # Damaged text must still be read, or `verify` could not say where it is.
            self._connection.raw.text_factory = lambda raw: raw.decode(errors="replace")
            return self._run(statement, parameters)

    def _insert(self, start: str, end: str, rows: Sequence[Values]) -> None:
        if len(rows) == 1:
            self._run(_insertion(start, len(rows[0]), 1, end), rows[0])
            return
        width, values, done = len(rows[0]), list(chain.from_iterable(rows)), 0
        for column, first in enumerate(rows[0]):
            # sqlite3 binds a bytearray at once, but looks for an adapter for each `bytes`.
            if type(first) is bytes and None not in (cells := values[column::width]):
                values[column::width] = map(bytearray, cells)
        while left := (len(values) - done) // width:
            # Few sizes, so that each is prepared once.
            count = 50 if left >= 50 else 10 if left >= 10 else 1
            self._run(
                _insertion(start, width, count, end), values[done : (done := done + count * width)]
            )

    def _lock(self, query: str, position: int) -> list[Any]:
        if self._write_lock:
            self.release = self._write_lock.acquire(self._wait)
        if self._connection.companions is None:
            self._connection.use_wal(self._run)
        # An application's connection to the file holds SQLite's lock without ours.
        self._connection.wait_at_most(self._wait.milliseconds())
        # IMMEDIATE: a deferred upgrade to a write lock fails at once instead of waiting.
        self._run("BEGIN IMMEDIATE")
        self._wait.check()
        return self._run(query, (position,))

    def _column_names(self, table: str) -> set[str]:
        return {name for (name,) in self._run("SELECT name FROM pragma_table_info(?)", [table])}

    def tables_from(self, prefix: str) -> set[str]:
        found = self._run("SELECT name FROM sqlite_master WHERE type = 'table'")
        return {name for (name,) in found if name.startswith(prefix)}

    def _shut_out_earlier_writers(self, version: int) -> None:
        # Their connections lack the function, and their error quotes its name.
        self._run("DROP TRIGGER IF EXISTS inner_os_format")
        self._run(
            "CREATE TRIGGER inner_os_format BEFORE INSERT ON stored_events "
            f"BEGIN SELECT {FORMAT_GUARD}{version:d}() WHERE 0; END"
        )

    def delete(self, table: Table, column: str, values: Iterable[Any]) -> None:
        super().delete(table, column, values)
        if table.secret:
            # secure_delete zeroes a deleted row, but not the copies that moving rows between
            # pages left in their unused parts. Emptying the table zeroes its pages whole.
            others = list(self.scan(table))
            self._run(f"DELETE FROM {table.name}")
            self.save(table, others)

    def structural_faults(self) -> list[str]:
        return [found for (found,) in self._run("PRAGMA integrity_check(10)") if found != "ok"]
