"""Choosing columns by their values, where names say too little or mislead."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cache

from inner_os.errors import BadInput
from inner_os.intake.columns import (
    ACTIVITY,
    ACTOR,
    CASE,
    CLASSIFIER,
    FROM,
    INNER,
    TIME,
    Columns,
    column_named,
    simplified,
    words,
)
from inner_os.intake.layout import DURATION_NAME, Raw, loose_text, without_midnight
from inner_os.intake.values.missing import NO_VALUE
from inner_os.intake.values.times import is_time
from inner_os.text import listed, show

_ID_WORDS = frozenset(("id", "key", "number", "no", "nr", "num", "ref", "reference", "uuid"))
_RUN_TOGETHER_ID = re.compile(r"[A-Z]{3,}(ID|NR)|.{3,}(?<!pa)(?<!val)(?<!vo)id|.{3,}(key|number)")
_WHO = "actor|author|updater|changer|editor|performer|operator|user|agent|resource|uname|usnam"
_BY = "(?:changed|updated|modified|edited|performed|executed|done|created)by"
_ACTOR = re.compile(f"(?:sys|last|event|change)?({_WHO}|{_BY})(?:user)?({'|'.join(INNER[ACTOR])})?")
_WHEN = re.compile(
    "time|dat|stamp|epoch|when|creat|modif|chang|occur|logged|start|begin|finish|complet"
    r"|\b(end|ended|at|on|ts)\b"
)
# Dates about the case, which do not say when a row happened.
_PLAN = re.compile(r"\b(due|deadline|dob|eta|until|valid)\b|birth|expir|plann|expect|target|promis")
_START, _END = re.compile(r"\b(start|begin)"), re.compile(r"\b(end|finish|complet|stop)")
_CLOCK_NAME = re.compile(r"time?\b|clock|hour$|ze?it\b|zet\b|uhr|heure|\bh?ora\b")
_CLOCK = re.compile(
    r"([01]?\d|2[0-4]):[0-5]\d(:[0-6]\d([.,]\d+)?)? ?([AaPp]\.?[Mm]\.?|Z|[+-][\d:]+)?"
)
_COMPACT_CLOCK = re.compile(r"([01]\d|2[0-4])([0-5]\d){1,2}")
_OLD, _NEW = "old|from|previous|prev|prior|before", "new|to|next|current|after"


class Doubt(BadInput):
    """The file can be read in several ways, and the message names the flag that chooses."""


def could_have_a_role(name: str) -> bool:
    """Whether a nested value is worth a column, though no option names it."""
    last = simplified(name.rpartition(".")[2])
    is_inner = any(last in keys for keys in INNER.values())
    return is_inner or _is_id(name) or bool(_WHEN.search(_spaced(name)) or _ACTOR.fullmatch(last))


class Survey:
    """Each method corrects `columns`, or raises Doubt. `sample` is the file's first rows."""

    def __init__(self, columns: Columns, shapes: list[tuple[str, ...]], sample: list[Raw]) -> None:
        self._columns, self._shapes, self._sample = columns, shapes, sample
        self._places = cache(self._places_of)
        self.values = cache(lambda name: [self.text(raw, name) for raw in sample])

    def _places_of(self, name: str) -> list[int | None]:
        return [names.index(name) if name in names else None for names in self._shapes]

    def text(self, raw: Raw, name: str) -> str:
        place = self._places(name)[raw[1]]
        return "" if place is None or (text := loose_text(raw[2][place])) in NO_VALUE else text

    def _free(self) -> list[str]:
        columns = self._columns
        taken = {*columns.found.values(), *columns.used().values()}
        free = (name for name in columns.unclaimed(columns.seen) if name not in taken)
        return [name for name in free if not name.startswith(("args:", CLASSIFIER))]

    def _mostly(self, name: str, test: Callable[[str], object]) -> bool:
        """Not all, so that a bad value is an error on its line and does not hide the column."""
        values = self.values(name)
        values = values[:: len(values) // 40 + 1]
        return 2 * sum(bool(text and test(text)) for text in values) > len(values)

    def _varying(self, names: Iterable[str]) -> list[str]:
        """Those that differ between the rows of some case."""
        cases = self.values(self._columns.used()[CASE])

        def varies(name: str) -> bool:
            pairs = {pair for pair in zip(cases, self.values(name), strict=True) if pair[1]}
            return len(pairs) > len({case for case, _ in pairs})

        return list(filter(varies, names))

    def _one_of(self, role: str, names: list[str], none: str = "") -> str:
        if len(names) == 1 and not none:
            return names[0]
        flag, choices = self._columns.flags[role], listed(map(show, names), "or")
        nothing = f', or pass {flag} "" {none}' if none else ""
        raise Doubt(f"the {role} could be in {choices}; say which with {flag}{nothing}")

    # The case

    def may_be_row_ids(self) -> bool:
        name = self._columns.found[CASE]
        if self._columns.was_asked(CASE) or simplified(name) != "id":
            return False
        return len(set(self.values(name))) == len(self._sample)

    def other_ids(self) -> list[str]:
        ids = (name for name in self._free() if _is_id(name) and not _actor_in(name))
        return [name for name in ids if self._mostly(name, bool)]

    def case_among(self, ids: list[str], rows: Iterable[Raw]) -> str:
        """For a file whose `id` never repeats."""
        unique: dict[str, set[int]] = {name: set() for name in ids}
        for raw in rows:
            for name, seen in list(unique.items()):
                if (text := self.text(raw, name)) and hash(text) in seen:
                    del unique[name]
                seen.add(hash(text))
            if not unique:
                break
        machine = simplified(self._columns.machine)
        repeating = [name for name in ids if name not in unique]
        its_own = [name for name in repeating or ids if simplified(name).startswith(machine)]
        return self._one_of(CASE, its_own or repeating or [self._columns.found[CASE], *ids])

    # The activity, or the states

    def choose_classifier(self, triggers: Collection[str]) -> None:
        """An XES classifier is the activity if it has the machine's triggers, and the name none."""
        columns = self._columns
        names = [name for name in columns.seen if name.startswith(CLASSIFIER)]
        if names and not columns.was_asked(ACTIVITY):
            for name in (columns.found[ACTIVITY], *names):
                if any(text in triggers for text in self.values(name)):
                    columns.found[ACTIVITY] = name
                    return

    def choose_old_state(self) -> None:
        columns = self._columns
        if not columns.of_states or columns.was_asked(FROM):
            return
        new = simplified(columns.found[ACTIVITY])
        stems = {new, re.sub(f"^({_NEW})", "", new), re.sub(f"({_NEW})$", "", new)}
        spellings = {both for old in _OLD.split("|") for s in stems for both in (old + s, s + old)}
        if len(names := [name for name in self._free() if simplified(name) in spellings]) == 1:
            columns.found[FROM] = names[0]

    # The time

    def choose_time(self) -> None:
        columns = self._columns
        name = columns.used().get(TIME)
        if name and columns.clock is None and self._is_clock(name):
            if dates := [each for each in self._dates() if self._has_no_clock(each)]:
                dates = [each for each in dates if simplified(each) == "date"] or dates
                columns.found[TIME] = self._best_date(_partners(name, dates))
                columns.clock = name
        elif not columns.was_asked(TIME) and (name is None or self._is_unsure(name)):
            self._choose_date(name)
        if TIME in columns.found and columns.clock is None:
            self._choose_clock(columns.used()[TIME])
        if columns.clock and self._digits(columns.clock) in (3, 4):
            columns.clock_digits = 4

    def _is_unsure(self, name: str) -> bool:
        """`created_at` is as often the case's time as the row's."""
        return name in self._columns.named_like_times or simplified(name) == "createdat"

    def _choose_date(self, named: str | None) -> None:
        columns, dates = self._columns, self._dates()
        if named and self._mostly(named, is_time):
            is_plan = _PLAN.search(_spaced(named))
            if dates and (is_plan or not self._varying([named])):
                events = [name for name in dates if not _PLAN.search(_spaced(name))]
                if better := events if is_plan else self._varying(events):
                    columns.found[TIME] = self._best_date(better)
        elif dates:
            columns.found[TIME] = self._best_date(dates)
        elif len(columns.named_like_times) > 1:
            self._one_of(TIME, columns.named_like_times)

    def _dates(self) -> list[str]:
        def is_full(name: str) -> bool:
            # A bare number is as likely an id, unless its name or its eight digits say otherwise.
            if _is_id(name) or _actor_in(name):
                return False
            if _WHEN.search(_spaced(name)):
                return self._mostly(name, is_time)
            return self._mostly(name, lambda text: _is_more_than_a_number(text) and is_time(text))

        return [name for name in self._free() if not name.startswith("case:") and is_full(name)]

    def _best_date(self, dates: list[str]) -> str:
        if not (events := [name for name in dates if not _PLAN.search(_spaced(name))]):
            return self._one_of(TIME, dates, "to date the rows now")
        events = self._varying(events) or events
        # As with a lifecycle, a step is taken when it is complete.
        ends = [name for name in events if not _START.search(_spaced(name))]
        is_span = len(ends) == 1 and _END.search(_spaced(ends[0]))
        return self._one_of(TIME, ends if is_span else events)

    def _has_no_clock(self, name: str) -> bool:
        def is_day(text: str) -> bool:
            return ":" not in (day := without_midnight(text)) and not (_is_number(day) and day[8:])

        return is_day(self.text(self._sample[0], name)) and all(map(is_day, self.values(name)))

    def _is_clock(self, name: str) -> bool:
        if DURATION_NAME.search(name.lower()) or self.text(self._sample[0], name)[4:5] == "-":
            return False
        if self._mostly(name, _CLOCK.fullmatch):
            return True
        if not _CLOCK_NAME.search(_spaced(name)) or (digits := self._digits(name)) < 3:
            return False
        width = digits + digits % 2
        return self._mostly(name, lambda text: _COMPACT_CLOCK.fullmatch(text.zfill(width)))

    def _digits(self, name: str) -> int:
        return max((len(text) for text in self.values(name) if text.isdigit()), default=0)

    def _choose_clock(self, date: str) -> None:
        if not self._has_no_clock(date):
            return
        clocks = list(filter(self._is_clock, self._free()))
        clocks = _partners(date, [n for n in clocks if simplified(n) == "time"] or clocks)
        if len(clocks) > 1:
            raise Doubt(
                f"the time of day could be in {listed(map(show, clocks), 'or')}; say which, as in "
                f"--at-column {show(f'{date}+{clocks[0]}')}"
            )
        for clock in clocks:
            is_padded = any(text.startswith("0") for text in self.values(clock))
            if self._digits(clock) not in (3, 4) or is_padded or _stem(clock) in ("", _stem(date)):
                self._columns.clock = clock
            elif not self._columns.was_asked(TIME):
                raise Doubt(
                    f"{show(clock)} could hold times of day or numbers; pass --at-column "
                    f"{show(f'{date}+{clock}')}, or {show(date)} to use the date alone"
                )

    # The actor

    def choose_actor(self) -> None:
        columns = self._columns
        if ACTOR in columns.found or columns.was_asked(ACTOR):
            return
        people: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
        for name in self._free():
            if (found := _ACTOR.fullmatch(simplified(name))) and any(self.values(name)):
                people[found[1]].append((["", *INNER[ACTOR]].index(found[2] or ""), name))
        # A name, a login and an id of one person are no choice between people.
        names = [min(spellings)[1] for spellings in people.values()]
        names = [min(people["actor"])[1]] if "actor" in people else self._varying(names) or names
        if names:
            none = "to put the rows down to you" * (len(names) > 1)
            columns.found[ACTOR] = self._one_of(ACTOR, names, none)

    def lifecycle(self) -> str | None:
        """The column that says which rows start an activity, complete it, and so on."""
        free = self._free()
        for usual in ("lifecycle:transition", "lifecycle", "event lifecycle"):
            if name := column_named(usual, free):
                # Some logs keep a status of their own under this name.
                stages = {text.lower() for text in self.values(name) if text}
                return name if not stages or stages & _STAGES else None
        for usual in ("transition", "event type"):
            if name := column_named(usual, free):
                stages = {text.lower() for text in self.values(name) if text}
                if {"start", "complete"} <= stages <= _STAGES:
                    return name
        return None


# The standard lifecycle of XES.
_STAGES = {
    *("schedule", "assign", "reassign", "start", "suspend", "resume", "complete", "withdraw"),
    *("autoskip", "manualskip", "ate_abort", "pi_abort", "unknown"),
}


def _spaced(name: str) -> str:
    return " ".join(words(name))


def _is_number(text: str) -> bool:
    return text.replace(",", ".").replace(".", "", 1).isdigit()


def _is_more_than_a_number(text: str) -> bool:
    return not _is_number(text) or (len(text) == 8 and text.isdigit())


def _is_id(name: str) -> bool:
    return not _ID_WORDS.isdisjoint(words(name)[-1:]) or bool(_RUN_TOGETHER_ID.fullmatch(name))


def _actor_in(name: str) -> bool:
    return bool(_ACTOR.fullmatch(simplified(".".join(name.split(".")[-2:]))))


def _stem(name: str) -> str:
    return re.sub("date?|day|time?|ze?it|zet", "", simplified(name))


def _partners(half: str, names: list[str]) -> list[str]:
    """`End Time` goes with `End Date`. Without such a pair, any may."""
    return [name for name in names if _stem(name) == _stem(half)] or names
