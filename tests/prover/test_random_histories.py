"""Wherever a real journal's random history leads, the prover must not call that impossible.

These machines have what those of `test_random_machines.py` lack: times, timers, people, groups,
sent commands, and values that cannot be translated. INNER_OS_HISTORIES=START:STOP tries others.
"""

import json
import os
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import pairwise
from random import Random

import pytest
from support import group

from inner_os import Applied, InvalidDefinition, Journal, events
from inner_os.journal.journal import engine_of
from inner_os.machine.files import parse_machine
from inner_os.machine.people import TIMER

z3 = pytest.importorskip("z3")

from inner_os.prover.places import Route, part  # noqa: E402
from inner_os.prover.solver import Solver, add  # noqa: E402
from inner_os.prover.system import System  # noqa: E402
from inner_os.prover.terms import Kind, all_of, any_of, equal, has, implies  # noqa: E402

START, STOP = map(int, os.environ.get("INNER_OS_HISTORIES", "0:60").split(":"))
BATCH = 60
NOON = datetime(2026, 3, 28, 12, tzinfo=UTC)
PEOPLE = ["ana", "Ana", "bo", "cy"]
MINUTES = [0, 0, 0, 1, 4, 10, 30, 31, 90]
FIRST = {"n": -1, "who": "", "t": None, "items": []}
TESTS = [
    *("data.n > 0", "data.n % 2 == 0", "data.n != -1", "data.n == null", "data.n * data.n < 5"),
    *("actor == data.who", "actor != 'ana'", "actor in ['BO', 'cy']", "data.who == 'ana'"),
    *("member('staff')", "data.t == null", "at - data.t < minutes(30)", "now > data.t", "at < now"),
    *("at.hour == 12", "len(data.items) < 2", "actor in data.items", "data.who.lower() == 'ana'"),
    *("in_state('b')", "approved('go') == null", "approved('go').n == data.n", "1 in data.items"),
    *("data.n is not true", "data.who is false", "len(data.items) == 1"),
]
OF_ARGUMENTS = ["cmd.v == null", "cmd.v == data.n", "cmd.v > 0", "not cmd.v"]
VALUES = {
    "n": ["data.n + 1", "data.n // -2", "data.n * 0.5", "len(data.items)", "null", "at", "-1"],
    "who": ["actor", "actor", "'ana'", "data.who.upper()", "state"],
    "t": ["at", "now", "at + minutes(10)", "at - hours(1)", "data.t + minutes(20)", "null", "day"],
    "items": ["data.items + [actor]", "[data.n]", "[]"],
}
ARGUMENTS = {
    "int?": [None, -3, 0, 2],
    "decimal": [Decimal("-1.5"), Decimal("2.00"), Decimal(1)],
    "float": [0.1, 2.0],
    "str": ["", "ANA"],
    "bool": [True, False],
    "date": [date(2026, 3, 28)],
    "datetime": [NOON + timedelta(minutes=20), datetime.fromisoformat("2026-03-28T14:00+01:00")],
}
LEFT = {"name": "left", "children": ["b", {"name": "c", "final": True}]}
ACTING = {"name": "c", "on_enter": {"set": {"t": "at"}}, "on_exit": {"set": {"who": "actor"}}}
SHAPES = [
    (["a", "b", "c"], "abc"),
    (["a", "b", ACTING], "abc"),
    (["a", {"name": "p", "parallel": [LEFT, {"name": "right", "children": ["d", "e"]}]}], "abcde"),
    (["a", {"name": "p", "children": ["b", "c", {"name": "h", "history": "deep"}]}], "abc"),
]


def random_transition(random, source, dest):
    pick, roll = random.choice, random.random
    # Automatic transitions lead only onward: a loop of them has a path for each of 100 steps.
    trigger = pick(["go", "put", "ring"] * 2 + [None] * (source < (dest or "")))
    step = {"source": source, "dest": dest} | ({"trigger": trigger} if trigger else {})
    if not trigger or roll() < 0.4:
        step[pick(["conditions", "unless"])] = [pick(TESTS + OF_ARGUMENTS * 3 * (trigger == "put"))]
    for field in random.sample([*VALUES], pick([0, 1, 1, 2])):
        copies = ["cmd.v"] * 3 * (trigger == "put" and field in "nt")
        step.setdefault("set", {})[field] = pick(VALUES[field] + copies)
    if "items" not in step.get("set", ()) and roll() < 0.2:
        step["append"] = {"items": pick(["actor", "data.n + 1"])}
    if trigger == "ring" and roll() < 0.9:
        step |= pick([{"after": "10m"}, {"after": "30m"}, {"due": "data.t"}])
    if trigger and roll() < 0.25:
        step["approval"] = pick([True, {"watch": ["n"]}, {"group": "staff"}])
    if roll() < 0.1:
        step["send"] = [{"to": pick(["'m/1'", "'m/2'"]), "trigger": pick(["go", "ring"])}]
    return step


def random_machine(random):
    pick = random.choice
    while True:
        states, leaves = pick(SHAPES)
        arrows = [*pairwise(leaves)]
        arrows += [(pick(leaves), pick([*leaves, None, None])) for _ in range(3)]
        if "history" in str(states):
            arrows += [("a", "h"), ("p", "a")]
        steps = [random_transition(random, *each) for each in random.sample(arrows, len(arrows))]
        draft = {"name": "m", "states": states, "initial": "a", "transitions": steps, "data": FIRST}
        draft |= {"commands": {"put": {"v": pick([*ARGUMENTS])}}, "revertible": pick([True, False])}
        draft |= pick([{}, {"backdate": "0"}, {"backdate": "1h"}])
        try:
            return parse_machine(json.dumps(draft), "json", "m"), draft
        except InvalidDefinition:
            continue


def random_history(machine, random):
    """The events of m/1."""
    pick, now = random.choice, [NOON]

    def approved(proposal):
        outcome = proposal and journal.approve(proposal, actor=pick(["ana", "cy"]))
        return isinstance(outcome, Applied)

    with Journal(":memory:", clock=lambda: now[0]) as journal:
        group(journal, "staff", "ana", "cy")
        journal.define(machine)
        for _ in range(16):
            now[0] += timedelta(minutes=pick(MINUTES))
            at = now[0] + timedelta(minutes=pick([0, 0, 0, 0, 4, -4, -45]))
            trigger, given = pick([*machine.commands]), {"actor": pick(PEOPLE), "at": at}
            args = {n: pick(ARGUMENTS[kind]) for n, kind in machine.commands[trigger].items()}
            verb, stream = pick(["submit", "submit", "propose"]), pick(["m/1"] * 5 + ["m/2"])
            getattr(journal, verb)(stream, trigger, args, **given)
            for proposal in journal.pending()[-2:] if pick([True, True, False]) else ():
                if approved(proposal.id) and pick([True, False]):
                    approved(getattr(journal.revert(proposal.id, **given), "proposal", None))
        with engine_of(journal).read() as session:
            history = [record.event for record in session.records("m/1")]
    if machine.timed:
        return history
    # Without timers the prover takes a later change and its revert to cancel out.
    undone = {each.reverts for each in history[2:]} - {None}
    return [each for each in history if undone.isdisjoint({each.proposal, each.reverts})]


def route_of(event):
    if not isinstance(event, events.Applied):
        return Route.SPENT
    if event.due:
        return Route.APPROVAL if event.proposal else Route.TIMER
    return Route.REVERT if event.reverts else Route.CALLER


def first_ruled_out(machine, history):
    """The first event that no path through the formulas has, with its inputs and its results."""
    system, found = System(machine), z3.SimpleSolver()
    solver, variables, data, state = Solver(system), system.variables, dict(FIRST), None

    def is_(value, real):
        ((kind, (_, term)),) = system.symbols.value(real).items()
        when, own = value.get(kind, (False, term))
        return any_of(all_of(when, equal(own, term)), has(value, Kind.ANY))

    reached = {system.start: True}
    for number, event in enumerate(history):
        route = route_of(event)
        given = {"at": event.at, "now": event.recorded, "actor": event.actor}
        if route is Route.CALLER and event.actor == TIMER and machine.backdate is not None:
            # What a late timer sends gets round `backdate`. A proof says so if it reads `now`.
            return None
        given |= dict.fromkeys(variables.groups, event.actor not in ("bo", TIMER))
        pins = [is_(variables.given(name), value) for name, value in given.items()]
        if route is Route.CALLER:
            args = variables.arguments(event.trigger)
            pins += (is_(value, event.args.get(name)) for name, value in args.items())
        if route is not Route.SPENT:
            data, state = event.data_after(data), event.dest
        ways = {}
        for place, flag in reached.items():
            for edge in system.edges[place]:
                is_same = route is Route.SPENT or edge.trigger == event.trigger
                if is_same and (edge.route, edge.dest.state) == (route, state):
                    way = all_of(flag, solver.at(number, all_of(edge.formula, *pins)))
                    ways.setdefault(edge.dest, []).append(way)
        reached = {place: z3.FreshBool() for place in ways}
        for place, flag in reached.items():
            held = part(system.shapes.store(place), "data")
            after = solver.at(number + 1, all_of(*(is_(held[n], data[n]) for n in data)))
            add(found, implies(flag, all_of(any_of(*ways[place]), after)))
        add(found, any_of(*reached.values()))
        if found.check() == z3.unsat:
            return event
    return None


@pytest.mark.parametrize("first", range(START, STOP, BATCH))
def test_the_formulas_allow_whatever_a_journal_does(first):
    seen = set()
    for seed in range(first, first + BATCH):
        machine, draft = random_machine(random := Random(seed))
        history = random_history(machine, random)
        assert first_ruled_out(machine, history) is None, f"seed {seed}: {draft}"
        seen.update(map(route_of, history))
    assert seen == set(Route)
