"""Which column holds the case, the activity, the time and the actor, going by names."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from inner_os.errors import BadInput
from inner_os.intake.options import LogOptions
from inner_os.text import listed, show, unknown

CASE, ACTIVITY, TIME, ACTOR, FROM = "case", "activity", "time", "actor", "from"
# In a row's names, those after this one are derived: nested values, XES defaults and classifiers.
DERIVED = "\0"
CLASSIFIER = "classifier:"

# Best first. Letter case, spaces and punctuation do not count. Stored rows are known again by
# these, so a name that is new belongs in `survey.py`.
_USUAL = {
    CASE: "case:concept:name case_id case case_key case_number trace_id trace {machine}_id "
    "{machine} instance_id instance id",
    ACTIVITY: "concept:name activity activity_name trigger event event_name event_type action "
    "command task",
    TIME: "time:timestamp timestamp complete_timestamp event_timestamp event_time datetime at "
    "time date occurred_at end_time end_timestamp complete_time completed_at when ts "
    "start_timestamp start_time created_at",
    ACTOR: "org:resource resource actor user user_id username performer agent by who",
    FROM: "",
}
# The keys that stand for a JSON object, best first.
INNER = {
    CASE: ["id", "key", "number", "oid"],
    ACTIVITY: ["name", "action", "type", "value"],
    TIME: ["date", "value"],
    ACTOR: ["login", "username", "name", "displayname", "email", "id", "accountid", "key"],
    FROM: ["name", "value"],
}
_TIME_WORDS = frozenset(("time", "date", "datetime", "timestamp", "at"))


@lru_cache(maxsize=1024)
def simplified(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def own(names: tuple[str, ...]) -> tuple[str, ...]:
    """Without the derived ones."""
    return names[: names.index(DERIVED)] if DERIVED in names else names


def column_named(wanted: str, names: Collection[str]) -> str | None:
    if wanted in names:
        return wanted
    simple = simplified(wanted)
    matches = [name for name in dict.fromkeys(names) if simple and simplified(name) == simple]
    if len(matches) > 1 and DERIVED in names:
        matches = [name for name in matches if name in own(tuple(names))] or matches
    if len(matches) > 1:
        raise BadInput(f"the columns {listed(map(show, matches))} could each be {show(wanted)}")
    return matches[0] if matches else None


def place_of(name: str, names: tuple[str, ...]) -> int:
    """Jira repeats a name for each label or comment, which matters only if the column is read."""
    if names.count(name) > 1:
        raise BadInput(f"the column {show(name)} is in the header twice")
    return names.index(name)


class Columns:
    """In JSON and XES each row names its own columns, so they are learnt as rows come.

    `clock` is a column with the time of day, where the time's own has only the date. `suffixes`
    are columns with the rest: AM or PM, and the zone.
    """

    def __init__(self, options: LogOptions, machine: str, arguments: Iterable[str]) -> None:
        self.machine = machine.replace(" ", "")
        self.arguments = set(map(simplified, arguments))
        self.of_states = options.state_column is not None
        if self.of_states and options.trigger_column is not None:
            raise BadInput("give --trigger or --state-column, not both")
        if not self.of_states and (options.from_column or options.prefer):
            raise BadInput("--from-column and --prefer go with --state-column")
        self.asked = {
            CASE: options.id_column,
            ACTIVITY: options.state_column if self.of_states else options.trigger_column,
            TIME: options.at_column,
            ACTOR: options.actor_column,
            FROM: options.from_column,
        }
        self.flags = {
            CASE: "--id",
            ACTIVITY: "--state-column" if self.of_states else "--trigger",
            TIME: "--at-column",
            ACTOR: "--actor-column",
            FROM: "--from-column",
        }
        self.found: dict[str, str] = {}
        self.seen: dict[str, None] = {}
        self.named_like_times: list[str] = []
        self.clock: str | None = None
        self.clock_digits = 6
        self.suffixes: list[str] = []
        self.other_half_of_time: str | None = None
        self.separator: str | None = None
        self.has_objects = False
        self._inner: dict[str, str] = {}

    def used(self) -> dict[str, str]:
        used = {role: self.found[role] for role in self.flags if role in self.found}
        used = {role: self._inner.get(name, name) for role, name in used.items()}
        for part in filter(None, (self.clock or self.other_half_of_time, *self.suffixes)):
            used[TIME] += f" + {part}"
        shown = {ACTIVITY: "state"} if self.of_states else {}
        return {shown.get(role, role): name for role, name in used.items()}

    def was_asked(self, role: str) -> bool:
        return self.asked[role] is not None

    def unclaimed(self, names: Iterable[str]) -> list[str]:
        """Those that no option names and that are not an argument's."""
        return [
            name
            for name in names
            if name not in self.asked.values() and simplified(name) not in self.arguments
        ]

    def is_header(self, cells: Collection[str]) -> bool:
        return all(self._find(role, cells) for role in (CASE, ACTIVITY))

    def learn(self, names: Collection[str]) -> None:
        self.seen |= dict.fromkeys(names)
        self.seen.pop(DERIVED, None)
        plain = own(tuple(names))
        for role in self.flags:
            # Once found, a role keeps its column: a row that lacks it is not read from another.
            if role not in self.found and (name := self._find(role, plain)):
                self.found[role] = name
        if len(plain) < len(names):
            self._learn_derived(names)
        if TIME not in self.found and not self.named_like_times:
            self._find_time(plain, names)

    def place(self, role: str, names: tuple[str, ...]) -> int | None:
        """Where a role is among a row's cells."""
        if not (name := role in self.found and column_named(self.found[role], names)):
            return None
        if self.has_objects and (inside := [n for n in names if n.startswith(f"{name}.")]):
            inner = (column_named(f"{name}.{key}", inside) for key in INNER[role])
            name = self._inner[self.found[role]] = next(filter(None, inner), name)
        return place_of(name, names)

    def demand(self, *roles: str) -> None:
        """BadInput unless these roles, and any that an option names, have a column."""
        for role, asked in self.asked.items():
            if role in self.found:
                continue
            if asked and (role in roles or not roles):
                raise BadInput(f"{self.flags[role]}: {unknown('column', asked, self.seen)}")
            if role in roles:
                other = ", or name that of the new state with --state-column" * (role == ACTIVITY)
                raise BadInput(
                    f"no column is named like the {role}; say which with {self.flags[role]}{other}"
                    f". The columns are {listed(show(name, 40) for name in self.seen)}"
                )

    def _find(self, role: str, names: Collection[str]) -> str | None:
        if (asked := self.asked[role]) is not None:
            return column_named(asked, names) if asked else None
        free = self.unclaimed(names)
        usual = _USUAL[role].format(machine=self.machine).split()
        return next(filter(None, (column_named(name, free) for name in usual)), None)

    def _learn_derived(self, names: Collection[str]) -> None:
        for role in self.flags:
            if role not in self.found and (name := self._find(role, names)):
                self.found[role] = name
        classifiers = [name for name in names if name.startswith(CLASSIFIER)]
        if classifiers and ACTIVITY not in self.found:
            asked = self.asked[ACTIVITY]
            if name := column_named(CLASSIFIER + asked, classifiers) if asked else classifiers[0]:
                self.found[ACTIVITY] = name

    def _find_time(self, plain: Collection[str], names: Collection[str]) -> None:
        if (asked := self.asked[TIME]) is not None:
            parts = [column_named(part.strip(), names) or "" for part in asked.split("+")]
            if len(parts) > 1 and all(parts):
                self.found[TIME], self.clock, *self.suffixes = parts
            return
        # Passing over a time column would date every row today, so one that looks like it counts.
        self.named_like_times = [
            name
            for name in self.unclaimed(plain)
            if not _TIME_WORDS.isdisjoint(words(name))
            and not name.startswith(("case:", "args:"))
            and name not in self.found.values()
        ]
        if len(self.named_like_times) == 1:
            self.found[TIME] = self.named_like_times[0]
