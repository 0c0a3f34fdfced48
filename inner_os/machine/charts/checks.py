"""What only a chart can get wrong."""

from __future__ import annotations

from collections.abc import Iterator

from inner_os.machine.charts.steps import MAX_STEPS, Choice, Course
from inner_os.machine.charts.tree import ROOT, Chart
from inner_os.machine.model import AUTOMATIC, Machine, Transition
from inner_os.text import listed, show


def transition_faults(chart: Chart, step: Transition) -> Iterator[str]:
    if not step.trigger and (step.approval or step.creates):
        what = "need approval" if step.approval else "create"
        yield f"it has no trigger, so nobody asks for it and it cannot {what}"
    for source in step.sources if step.done else ():
        if not chart.is_done(source, chart.final):
            lack = (
                "a final state in each region" if chart.specs[source].parallel else "a final child"
            )
            yield f"{show(source)} is never done: it lacks {lack}"


def reachable(machine: Machine, chart: Chart) -> set[str]:
    """The states that some transition enters, whatever its conditions."""
    first = machine.active(machine.new_instance().state)
    reached, waiting = (
        set(first),
        [(t, source) for t in machine.transitions for source in t.sources],
    )
    if machine.creators and not machine.by_trigger.get(AUTOMATIC):
        # Nothing else is offered until one of these has been taken.
        starts = [(t, source) for t, source in waiting if t.creates and source in first]
        reached = {state for each in starts for state in _after(machine, chart, first, *each)}
    size = 0
    while size < len(reached):
        size, blocked = len(reached), []
        for step, source in waiting:
            if source not in reached or (step.done and not chart.is_done(source, reached)):
                blocked.append((step, source))
            elif step.dest is not None:
                targets = chart.targets(chart.split(step.target(source)), {})
                reached.update(chart.entered(targets, chart.domain(source, targets), {}))
        waiting = blocked
        # Shallow history enters a child by its default, however that was first entered.
        for parent, own in chart.histories.items():
            if any(chart.specs[state].history == "shallow" for state in own):
                for child in reached.intersection(chart.children[parent]):
                    reached.update(chart.entered([child], parent, {}))
    return reached | first


def _after(
    machine: Machine, chart: Chart, active: frozenset[str], step: Transition, source: str
) -> frozenset[str]:
    course = Course(machine, active, {})
    course.move([course.choice(step, source)])
    return course.active


def passed_by(machine: Machine, chart: Chart) -> Iterator[tuple[int, str]]:
    """Transitions with approval that one without it, and without conditions, gets in ahead of."""
    for step in (each for each in machine.transitions if each.approval):
        for source in step.sources:
            course = Course(machine, frozenset(chart.entered([source], ROOT, {})), {})
            if (winner := _winner(course, step, source)) and not winner.approval:
                where, other = chart.join(course.active), machine.label(winner.number)
                yield step.number, f"in {where}, {other} is taken instead, with no approval"
                break


def _winner(course: Course, step: Transition, source: str) -> Transition | None:
    def is_certain(other: Transition, _: str) -> bool:
        spec = course.machine.spec_of(other)
        return other is step or not (spec.conditions_text() or spec.timer())

    for each in course.without_conflicts(course.choose(AUTOMATIC, is_certain)):
        if source in each.left:
            return each.step
    if step.done or course.machine.spec_of(step).timer():
        return None
    taken = [
        each.step for each in course.without_conflicts(course.choose(step.trigger, is_certain))
    ]
    return None if any(each is step for each in taken) else next(iter(taken), None)


def endless_loops(machine: Machine, chart: Chart) -> Iterator[tuple[Transition, str]]:
    """Each loop's first transition, and what is wrong."""
    tried: set[tuple[int, str]] = set()
    said: set[int] = set()
    for source, steps in machine.by_trigger.get(AUTOMATIC, {}).items():
        for step in steps:
            if (step.number, source) in tried or _has_conditions(machine, step):
                continue
            course = Course(machine, frozenset(chart.entered([source], ROOT, {})), {})
            path, start = _forced_path(course)
            tried.update((each.step.number, each.source) for taken in path for each in taken)
            endless = (
                [each for taken in path[start:] for each in taken] if start is not None else []
            )
            if endless and said.isdisjoint(each.step.number for each in endless):
                said.update(each.step.number for each in endless)
                states = listed(map(show, dict.fromkeys(each.source for each in endless)))
                what = f"go on past {MAX_STEPS} steps" if len(path) > MAX_STEPS else "loop"
                yield (
                    min((each.step for each in endless), key=lambda each: each.number),
                    f"automatic transitions {what} through {states}, and no condition can end that",
                )


def _has_conditions(machine: Machine, step: Transition) -> bool:
    spec = machine.spec_of(step)
    return bool(spec.conditions or spec.unless)


def _forced_path(course: Course) -> tuple[list[list[Choice]], int | None]:
    """The steps that are certain to be taken, and if they never end, from which one."""
    path: list[list[Choice]] = []
    seen: dict[object, int] = {}
    doubtful: list[Choice] = []

    def is_certain(step: Transition, source: str) -> bool:
        if has_conditions := _has_conditions(course.machine, step):
            doubtful.append(course.choice(step, source))
        return not has_conditions

    def could_stop(doubt: Choice, choice: Choice) -> bool:
        is_tried_first = choice.source in (doubt.source, *course.chart.ancestors[doubt.source])
        return is_tried_first or choice.source in doubt.left

    while len(path) <= MAX_STEPS:
        doubtful.clear()
        taken = course.without_conflicts(course.choose(AUTOMATIC, is_certain))
        taken = [each for each in taken if not any(could_stop(d, each) for d in doubtful)]
        if not taken:
            return path, None
        place = course.active, repr(course.history), *((c.step.number, c.source) for c in taken)
        if (start := seen.setdefault(place, len(path))) < len(path):
            return path, start
        path.append(taken)
        course.move(taken)
    return path, 0
