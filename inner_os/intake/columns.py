"""Which column holds the case, the activity, the time and the actor."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from inner_os.errors import BadInput
from inner_os.intake.options import LogOptions
from inner_os.text import listed, show, unknown

CASE, ACTIVITY, TIME, ACTOR = "case", "activity", "time", "actor"
FLAGS = {CASE: "--id", ACTIVITY: "--trigger", TIME: "--at-column", ACTOR: "--actor-column"}

# Best first. Letter case, spaces and punctuation do not count.
_USUAL = {
    CASE: "case:concept:name case_id case case_key case_number trace_id trace {machine}_id "
    "{machine} instance_id instance id",
    ACTIVITY: "concept:name activity activity_name trigger event event_name event_type action "
    "command task",
    TIME: "time:timestamp timestamp complete_timestamp event_timestamp event_time datetime at "
    "time date occurred_at end_time end_timestamp complete_time completed_at when ts "
    "start_timestamp start_time created_at",
    ACTOR: "org:resource resource actor user user_id username performer agent by who",
}


@lru_cache(maxsize=1024)
def simplified(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def column_named(wanted: str, names: Collection[str]) -> str | None:
    if wanted in names:
        return wanted
    simple = simplified(wanted)
    matches = [name for name in names if simple and simplified(name) == simple]
    if len(matches) > 1:
        raise BadInput(f"the columns {listed(map(show, matches))} could each be {show(wanted)}")
    return matches[0] if matches else None


class Columns:
    """In JSON Lines and XES each row names its own columns, so they are learnt as rows come."""

    def __init__(self, options: LogOptions, machine: str, arguments: Iterable[str]) -> None:
        self._machine = machine.replace(" ", "")
        self._arguments = set(map(simplified, arguments))
        self._asked = {
            CASE: options.id_column,
            ACTIVITY: options.trigger_column,
            TIME: options.at_column,
            ACTOR: options.actor_column,
        }
        self.found: dict[str, str] = {}
        self.seen: dict[str, None] = {}
        self.other_half_of_time: str | None = None
        self.separator: str | None = None

    def used(self) -> dict[str, str]:
        half = self.other_half_of_time
        return self.found | ({TIME: f"{self.found[TIME]} + {half}"} if half else {})

    def was_asked(self, role: str) -> bool:
        return self._asked[role] is not None

    def unclaimed(self, names: Iterable[str]) -> list[str]:
        """Those that no option names and that are not an argument's."""
        return [
            name
            for name in names
            if name not in self._asked.values() and simplified(name) not in self._arguments
        ]

    def is_header(self, cells: Collection[str]) -> bool:
        return all(self._find(role, cells) for role in (CASE, ACTIVITY))

    def learn(self, names: Collection[str]) -> None:
        self.seen |= dict.fromkeys(names)
        for role in FLAGS:
            # Once found, a role keeps its column: a row that lacks it is not read from another.
            if role not in self.found and (name := self._find(role, names)):
                self.found[role] = name
        if TIME not in self.found and self._asked[TIME] is None:
            self._guess_time(names)

    def demand(self, *roles: str) -> None:
        """BadInput unless these roles, and any that an option names, have a column."""
        for role, asked in self._asked.items():
            if role in self.found:
                continue
            if asked is not None and (role in roles or not roles):
                raise BadInput(f"{FLAGS[role]}: {unknown('column', asked, self.seen)}")
            if role in roles:
                raise BadInput(
                    f"no column is named like the {role}; say which with {FLAGS[role]}. "
                    f"The columns are {listed(show(name, 40) for name in self.seen)}"
                )

    def _find(self, role: str, names: Collection[str]) -> str | None:
        if (asked := self._asked[role]) is not None:
            return column_named(asked, names)
        free = self.unclaimed(names)
        usual = _USUAL[role].format(machine=self._machine).split()
        return next(filter(None, (column_named(name, free) for name in usual)), None)

    def _guess_time(self, names: Collection[str]) -> None:
        # Passing over a time column would date every row today, so one that looks like it counts.
        likely = [
            name
            for name in self.unclaimed(names)
            if re.search(r"(^|[\W_])(time|date|datetime|timestamp|at)($|[\W_])", _spaced(name))
            and not name.startswith(("case:", "args:"))
            and name not in self.found.values()
        ]
        if len(likely) > 1:
            choices = listed(map(show, likely), "or")
            raise BadInput(f"the time could be in {choices}; say which with {FLAGS[TIME]}")
        if likely:
            self.found[TIME] = likely[0]


def _spaced(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
