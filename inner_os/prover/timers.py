"""Time and timers as formulas. It follows `machine/timers.py` and `decider/timers.py`."""

from __future__ import annotations

from collections.abc import Iterable

from inner_os.decider.view import MAX_AHEAD
from inner_os.machine.expressions.reads import fields_in
from inner_os.machine.model import Machine, Transition
from inner_os.machine.timers import timed_in
from inner_os.prover.expressions import translate
from inner_os.prover.inputs import Inputs, Variables
from inner_os.prover.operations import Operations
from inner_os.prover.places import (
    Place,
    Route,
    Store,
    Timer,
    part,
)
from inner_os.prover.terms import (
    DAY,
    FAULT,
    NULL,
    TICK,
    Case,
    Kind,
    Term,
    Value,
    all_of,
    any_of,
    at_most,
    but_for_faults,
    chosen,
    either,
    equal,
    has,
    implies,
    less,
    minus,
    no,
    plain,
    plus,
)

_LAST, _CLOCK = ("last",), ("clock",)
_NO, _YES = plain(Kind.BOOL, False), plain(Kind.BOOL, True)


def timers_in(machine: Machine, place: Place) -> list[Timer]:
    found = timed_in(machine, place.state) if place.exists else ()
    return [(step.number, source) for step, source in found]


class Timers:
    """Those of an instance at a `place`, in a step in which one may be `firing`."""

    def __init__(
        self, variables: Variables, place: Place, store: Store, firing: Timer | None, do: Operations
    ) -> None:
        self.machine, self._variables, self._do = variables.machine, variables, do
        self._place, self._store, self._firing = place, store, firing

    def _time(self, name: str) -> Term:
        return self._variables.given(name)[Kind.TIME][1]

    def _due(self, timer: Timer) -> tuple[Term, Term, Term]:
        """Whether it is set, its time, and whether it has fired for that time."""
        is_set, due = self._store["due", *timer].get(Kind.TIME, (False, 0))
        return is_set, due, self._store["spent", *timer][Kind.BOOL][1]

    def _goes_with(self, timer: Timer) -> Term:
        firing = self._firing
        triggers = {
            self.machine.transitions[each[0] - 1].trigger for each in (timer, firing or timer)
        }
        if firing is None or len(triggers) > 1:
            return False
        is_set, due, _ = self._due(timer)
        return all_of(is_set, equal(due, self._due(firing)[1]))

    def lets(self, step: Transition, source: str) -> Term:
        """When the command may take a transition, as far as timers go."""
        timer, firing = (step.number, source), self._firing
        if not (firing or step.number in self.machine.timed):
            return True
        if ("due", *timer) not in self._store:
            return False
        is_set, due, is_spent = self._due(timer)
        if firing:
            return self._goes_with(timer)
        return all_of(is_set, is_spent, at_most(due, self._time("at")))

    def timely(self, route: Route) -> Term:
        """What the journal lets `at` and `now` be."""
        if not self._variables.has_time:
            return True
        place, firing = self._place, self._firing
        at, now, limit = self._time("at"), self._time("now"), self.machine.backdate
        last, clock = (
            self._store[slot][Kind.TIME][1] if place.exists else None for slot in (_LAST, _CLOCK)
        )
        rules = [at_most(last, at), at_most(clock, now)] if place.exists else []
        waiting = {}
        for timer in timers_in(self.machine, place):
            is_set, due, is_spent = self._due(timer)
            waiting[timer] = all_of(is_set, no(is_spent), no(self._goes_with(timer))), due
        if firing:
            is_set, own, is_spent = self._due(firing)
            rules += is_set, at_most(own, at), any_of(at_most(own, now), is_spent)
            if route is not Route.APPROVAL:
                rules += no(is_spent), equal(at, either(less(own, last), last, own))
                return all_of(*rules, *(implies(w, at_most(own, d)) for w, d in waiting.values()))
        rules.append(at_most(at, plus(now, MAX_AHEAD // TICK)))
        if limit is not None:
            rules.append(at_most(minus(now, at), (limit or MAX_AHEAD) // TICK))
        overdue = (all_of(w, at_most(due, at), at_most(due, now)) for w, due in waiting.values())
        if (is_held_up := any_of(*overdue)) is not False:
            # A chain of sent commands that comes to an instance twice lets no timer in between.
            is_again = route is Route.CALLER and all_of(equal(at, last), equal(now, clock))
            rules.append(any_of(no(is_held_up), is_again))
            self._do.hopes.append(no(is_held_up))
        return all_of(*rules)

    def _spent(self) -> Store:
        return {
            (flag, *timer): chosen(self._goes_with(timer), _YES, self._store[flag, *timer])
            for timer in timers_in(self.machine, self._place)
            for flag in ("spent", "fired")
        }

    def after_nothing(self) -> Store:
        """What is held once the timer has fired, and changed nothing."""
        return self._store | self._spent() | {_CLOCK: self._variables.given("now")}

    def is_at_once(self) -> Term:
        """Whether it fell due with no time passing. Only so many in a row are fired."""
        assert self._firing is not None
        return at_most(self._due(self._firing)[1], self._store[_LAST][Kind.TIME][1])

    def rescheduled(self, dest: Place, stays: Iterable[str], after: Store) -> tuple[Store, Term]:
        """The times and timers after a change, and when a `due` refuses it."""
        do, at, fails = self._do, self._time("at"), list[Term]()
        new: Store = (
            {_LAST: self._variables.given("at"), _CLOCK: self._variables.given("now")}
            if self._variables.has_time
            else {}
        )
        old = self._store | self._spent()
        for timer in timers_in(self.machine, dest):
            step, is_new = self.machine.transitions[timer[0] - 1], timer[1] in stays
            spent, fired = (_NO if is_new else old[f, *timer] for f in ("spent", "fired"))
            if step.after is not None:
                due = (
                    plain(Kind.TIME, plus(at, step.after // TICK)) if is_new else old["due", *timer]
                )
            else:
                due, failing = self._worked_out(step, dest.state, after)
                fails.append(failing)
                if not is_new:
                    is_set, time = due.get(Kind.TIME, (False, 0))
                    was_set, was, _ = self._due(timer)
                    # It may have come back to a time that it has fired for.
                    again = all_of(fired[Kind.BOOL][1], do.fresh(Kind.BOOL))
                    do.hopes.append(no(again))
                    is_same = all_of(is_set, was_set, equal(time, was))
                    spent = chosen(is_same, spent, plain(Kind.BOOL, again))
            new |= {("due", *timer): due, ("spent", *timer): spent, ("fired", *timer): fired}
        return new, any_of(*fails)

    def _worked_out(self, step: Transition, state: str, store: Store) -> tuple[Value, Term]:
        do, spec, data = self._do, self.machine.spec_of(step), part(store, "data")
        value = plain(Kind.ANY)
        if spec.due:
            scope = self._variables.scope(data, state, store, Inputs({}, self._variables.given), do)
            value = translate(spec.due, scope, do)

        def instant(case: Case) -> Value:
            if case.kind in (Kind.TIME, Kind.ZONED, Kind.NAIVE, Kind.DATE):
                return plain(Kind.TIME, case.term * (DAY if case.kind is Kind.DATE else 1))
            if case.kind is not Kind.ANY:
                return NULL if case.kind is Kind.NULL else FAULT
            time = plain(Kind.TIME, do.guess(Kind.TIME, f"when {spec.trigger} is due"))
            return chosen(do.fresh(Kind.BOOL), FAULT, chosen(do.fresh(Kind.BOOL), NULL, time))

        due = do.each(instant, value)
        # Failing on a null field only means that it is never due.
        read = (has(data[name], Kind.NULL, Kind.ANY) for name in fields_in(spec.due or ""))
        if (is_excused := all_of(has(value, Kind.FAULT), any_of(*read))) is not False:
            do.hopes.append(is_never := do.fresh(Kind.BOOL))
            due = chosen(all_of(is_excused, is_never), NULL, due)
        return but_for_faults(due), has(due, Kind.FAULT)
