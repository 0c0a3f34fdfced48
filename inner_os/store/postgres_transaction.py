"""Running statements on PostgreSQL."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain, count
from typing import TYPE_CHECKING, Any, ClassVar

from inner_os.errors import BadInput, StoreError
from inner_os.events.codec import Row
from inner_os.store.lock import Wait
from inner_os.store.tables import Table, Values
from inner_os.store.transaction import INSERT_EVENTS, PAGE, Transaction, insertion, pages_of, upsert

if TYPE_CHECKING:
    from inner_os.store.postgres_pool import Connection

# For this transaction only: a pooler gives the next one another session.
DURABLE = (
    "SELECT set_config('synchronous_commit', 'on', true) "
    "WHERE current_setting('synchronous_commit') = 'off'"
)


@lru_cache(maxsize=256)
def _numbered(statement: str) -> str:
    numbers = count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", statement)


class PostgresTransaction(Transaction):
    # "C" orders text by its bytes, as SQLite does. Selecting by a key's prefix relies on that.
    _TYPES: ClassVar[dict[type, str]] = {str: 'text COLLATE "C"', int: "bigint", bytes: "bytea"}
    _TABLE_OPTIONS = "WITH (fillfactor = 80)"
    # It lets readers by and is held until the commit shows. So each writer sees all of the last
    # one's work, and positions have no gaps and are in commit order.
    LOCK = "LOCK TABLE inner_os_format IN EXCLUSIVE MODE"

    def __init__(
        self,
        connection: Connection,
        fault: Callable[[Any], StoreError],
        wait: Wait,
        position: int | None,
    ) -> None:
        super().__init__(position)
        self._connection = connection
        self._fault, self._wait = fault, wait

    @staticmethod
    def without_nul(parameters: Sequence[Any]) -> Sequence[Any]:
        if any(type(value) is str and "\0" in value for value in parameters):
            raise BadInput("a name cannot hold a NUL character")
        return parameters

    def _run(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
        self.without_nul(parameters)
        try:
            cursor = self._connection.cursor_for(statement)
            cursor.execute(_numbered(statement), parameters, binary=True)
            return [] if cursor.rownumber is None else cursor.fetchall()
        except self._connection.Error as error:
            raise self._fault(error) from error

    def _insert(self, start: str, end: str, rows: Sequence[Values]) -> None:
        # Not `executemany`: Ctrl-C in its pipeline comes out as a lost connection.
        for page in pages_of(rows):
            statement = insertion(start, len(page[0]), len(page), end)
            self._run(statement, list(chain.from_iterable(page)))

    def append(self, rows: Sequence[Row], derived: Mapping[Table, Iterable[Values]]) -> None:
        """In one statement, since other writers wait for every round trip."""
        if len(rows) > 2 * PAGE:
            # A statement takes at most 65,535 parameters.
            super().append(rows, derived)
            return
        self.check_alive()
        parts = [insertion(INSERT_EVENTS, 6, len(rows), "")]
        parameters = list(chain.from_iterable(rows))
        for table, values in derived.items():
            (start, end), changed = upsert(table), list(values)
            parts.append(insertion(start, len(table.columns), len(changed), end))
            parameters += chain.from_iterable(changed)
        named = (f"t{number} AS ({part})" for number, part in enumerate(parts))
        self._run(f"WITH {', '.join(named)} SELECT", parameters)
        self.position = rows[-1][0]

    def _lock(self, query: str, position: int) -> list[Any]:
        news, limit = query.replace("?", f"{position:d}"), self._wait.milliseconds()
        try:
            found = self._connection.script(
                f"SET LOCAL lock_timeout = {limit}; {self.LOCK}; {news}"
            )
        except self._connection.Error as error:
            raise self._fault(error) from error
        self._wait.check()
        return found

    def _column_names(self, table: str) -> set[str]:
        statement = "SELECT attname FROM pg_attribute WHERE attrelid = to_regclass(?)"
        return {name for (name,) in self._run(statement, [table])}

    def tables_from(self, prefix: str) -> set[str]:
        found = self._run(
            "SELECT relname::text FROM pg_class WHERE relkind = 'r' AND relnamespace = "
            "(SELECT relnamespace FROM pg_class WHERE oid = to_regclass('stored_events'))"
        )
        return {name for (name,) in found if name.startswith(prefix)}

    def _shut_out_earlier_writers(self, version: int) -> None:
        # Each write says which formats it knows. The first release's say nothing.
        known = "COALESCE(NULLIF(current_setting('inner_os.format', true), ''), '1')::int"
        self._run(
            "CREATE OR REPLACE FUNCTION inner_os_format_guard() RETURNS trigger LANGUAGE plpgsql "
            f"AS $$ BEGIN IF {known} < {version:d} THEN RAISE 'it now has the newer format "
            f"{version:d}; upgrade Inner OS'; END IF; RETURN NULL; END $$"
        )
        self._run("DROP TRIGGER IF EXISTS inner_os_format ON stored_events")
        self._run(
            "CREATE TRIGGER inner_os_format BEFORE INSERT ON stored_events "
            "EXECUTE FUNCTION inner_os_format_guard()"
        )

    @classmethod
    def schema(cls, table: Table) -> list[str]:
        # The planner's statistics would keep samples of these columns after an erasure.
        unsampled = (f"ALTER TABLE {table.name} ALTER {c} SET STATISTICS 0" for c in table.secret)
        return [*super().schema(table), *unsampled]

    def structural_faults(self) -> list[str]:
        """The server has no check of its own files that an ordinary role may run."""
        return []
