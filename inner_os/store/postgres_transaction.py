"""Running statements on PostgreSQL, in as few round trips as they allow."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from inner_os.errors import BadInput, Busy
from inner_os.events import FORMAT
from inner_os.events.codec import Row
from inner_os.store.lock import WAIT_SECONDS, Wait
from inner_os.store.postgres_append import Check, checked_append, with_digests
from inner_os.store.protocol import Overtaken
from inner_os.store.tables import PERSON_KEYS, Table, Values
from inner_os.store.transaction import INSERT_EVENTS, PAGE, Transaction, insertion, pages_of, upsert

if TYPE_CHECKING:
    from inner_os.store.postgres_connection import Statement

# For this transaction only: a pooler gives the next one another session.
DURABLE = (
    "SELECT set_config('synchronous_commit', 'on', true) "
    "WHERE current_setting('synchronous_commit') = 'off'"
)
# Only our schema is searched, or a missing table could be taken for another's.
# A plan made while a table was tiny would go on scanning all of it as it grows.
_SETTINGS = (
    "SELECT set_config('search_path', ?, true), set_config('lock_timeout', ?, true), "
    "set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)"
)
_TO_WRITE = f"{_SETTINGS}, set_config('inner_os.format', '{FORMAT:d}', true), ({DURABLE})"
_COMMIT: Statement = "COMMIT", ()
# A write that was sent whole cannot be cancelled or decided again, so it waits only this long.
UNLOCKED_WAIT_SECONDS = 0.4
_READ_WAIT = WAIT_SECONDS * 1000
# Past these, reading again while others wait costs more than a round trip.
_MOST_CHECKS, _MOST_ROWS_CHECKED = 16, 200


class Server(Protocol):
    def __call__(
        self, statements: Sequence[Statement], *, commits: bool = False
    ) -> list[list[Any]]:
        """One round trip, which gives each statement's rows or raises a StoreError."""


class PostgresSQL(Transaction):
    """What is the same on our own connection and on an application's."""

    # "C" orders text by its bytes, as SQLite does. Selecting by a key's prefix relies on that.
    _TYPES: ClassVar[dict[type, str]] = {str: 'text COLLATE "C"', int: "bigint", bytes: "bytea"}
    _TABLE_OPTIONS = "WITH (fillfactor = 80)"
    # It lets readers by and is held until the commit shows. So each writer sees all of the last
    # one's work, and positions have no gaps and are in commit order.
    LOCK = "LOCK TABLE inner_os_format IN EXCLUSIVE MODE"

    @staticmethod
    def without_nul(parameters: Sequence[Any]) -> Sequence[Any]:
        for value in parameters:
            if type(value) is str and "\0" in value:
                raise BadInput("a name cannot hold a NUL character")
        return parameters

    def _change(self, statement: str, parameters: Sequence[Any]) -> None:
        self._run(statement, parameters)

    def _insert(self, start: str, end: str, rows: Sequence[Values]) -> None:
        for page in pages_of(rows):
            statement = insertion(start, len(page[0]), len(page), end)
            self._change(statement, list(chain.from_iterable(page)))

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
        self._change(f"WITH {', '.join(named)} SELECT", parameters)
        self.position = rows[-1][0]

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

    def fill(self, table: Table, rows: Iterable[Values]) -> None:
        super().fill(table, rows)
        # Until it has statistics, the planner may sort a whole state's rows for one page.
        self._run(f"ANALYZE {table.name}")

    def structural_faults(self) -> list[str]:
        """The server has no check of its own files that an ordinary role may run."""
        return []


class PostgresTransaction(PostgresSQL):
    """Until a write has the lock, each of its reads is a transaction by itself."""

    def __init__(self, server: Server, schema: str, wait: Wait, position: int | None) -> None:
        """`schema` is quoted."""
        super().__init__(position)
        self._server, self._schema, self._wait = server, schema, wait
        self._is_read = position is None
        self._has_begun = False
        self._checks: list[Check] = []
        self._rows_checked = 0
        # Changes wait here for the next statement whose rows are needed, or the commit.
        self._unsent: list[Statement] = []

    def commit(self) -> None:
        self.check_alive()
        if self._has_begun:
            self._server([*self._unsent, _COMMIT], commits=True)

    def _settings(self, statement: str, milliseconds: int) -> Statement:
        return statement, (self._schema, str(milliseconds))

    def _locking(self, milliseconds: int) -> list[Statement]:
        begin = "BEGIN ISOLATION LEVEL READ COMMITTED"
        return [(begin, ()), self._settings(_TO_WRITE, milliseconds), (self.LOCK, ())]

    def _run(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
        self.without_nul(parameters)
        before, self._unsent = self._unsent, []
        if not self._has_begun:
            before = [self._settings(_SETTINGS, self._wait.milliseconds())]
            if self._is_read:
                self._has_begun = True
                # The keys are locked before the snapshot is taken, or `scrub` could replace them.
                keys = f"LOCK TABLE {self._schema}.{PERSON_KEYS.name} IN ACCESS SHARE MODE"
                limit = f"SET LOCAL lock_timeout = {_READ_WAIT:d}"
                begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
                before = [
                    (begin, ()),
                    (limit, ()),
                    (keys, ()),
                    self._settings(_SETTINGS, _READ_WAIT),
                ]
            elif not statement.startswith(("SELECT", "WITH RECURSIVE")):
                raise Overtaken
        return self._server([*before, (statement, parameters)])[-1]

    def _change(self, statement: str, parameters: Sequence[Any]) -> None:
        if not self.locked:
            raise Overtaken
        # One at a time, so that a rebuild does not gather all its rows here.
        if self._unsent:
            self._server([self._unsent.pop()])
        self._unsent.append((statement, self.without_nul(parameters)))

    def _drop_unsent(self) -> None:
        self._unsent.clear()

    def _read(
        self, statement: str, parameters: Sequence[Any] = (), streams: Collection[str] | None = None
    ) -> list[Any]:
        if self._reads is None:
            return self._run(statement, parameters)
        found = self._run(with_digests(statement), parameters)
        rows = [row[:-1] for row in found]
        self._reads.append((statement, parameters, rows, streams))
        # A stored event never changes.
        if streams != ():
            self._checks.append(Check(statement, parameters, b"".join(row[-1] for row in found)))
            self._rows_checked += len(rows)
        return rows

    def _lock(self, query: str, position: int) -> list[Any]:
        self._has_begun = True
        news = self._server([*self._locking(self._wait.milliseconds()), (query, (position,))])[-1]
        self._wait.check()
        return news

    def _run_all(self, reads: Sequence[Statement]) -> Iterable[list[Any]]:
        return self._server(reads) if reads else ()

    def can_commit_unlocked(self) -> bool:
        return len(self._checks) <= _MOST_CHECKS and self._rows_checked <= _MOST_ROWS_CHECKED

    def commit_unlocked(
        self,
        rows: Sequence[Row],
        previous: Mapping[str, bytes],
        derived: Mapping[Table, Iterable[Values]],
    ) -> list[tuple[int, bytes]]:
        statement, parameters = checked_append(self._checks, rows, previous, derived)
        limit = min(self._wait.milliseconds(), int(UNLOCKED_WAIT_SECONDS * 1000))
        whole = [*self._locking(limit), (statement, self.without_nul(parameters)), _COMMIT]
        self._wait.send(is_sent=True)
        try:
            self._wait.check()
            placed: list[tuple[int, bytes]] = self._server(whole, commits=bool(rows))[-2]
        except Busy:
            if self._wait.is_over():
                raise
            raise Overtaken from None
        finally:
            self._wait.send(is_sent=False)
        if not placed:
            raise Overtaken
        self.position = placed[-1][0] or self.position
        return placed if rows else []
