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


def endless_loops(machine: Machine, chart: Chart) -> Iterator[tuple[Transition, str]]:
    """Each loop's first transition, and what is wrong."""
    tried: set[tuple[int, str]] = set()
    for source, steps in machine.by_trigger.get(AUTOMATIC, {}).items():
        for step in steps:
            if (step.number, source) in tried or _has_conditions(machine, step):
                continue
            course = Course(machine, frozenset(chart.entered([source], ROOT, {})), {})
            path = _forced_path(course)
            tried.update((each.step.number, each.source) for each in path)
            if len(path) > MAX_STEPS:
                loop = path[-MAX_STEPS // 2 :]
                states = listed(map(show, dict.fromkeys(each.source for each in loop)))
                yield (
                    min((each.step for each in loop), key=lambda each: each.number),
                    f"automatic transitions loop through {states}, and no condition can end that",
                )


def _has_conditions(machine: Machine, step: Transition) -> bool:
    spec = machine.spec_of(step)
    return bool(spec.conditions or spec.unless)


def _forced_path(course: Course) -> list[Choice]:
    """One transition from each step that is certain to be taken, as far as the limit."""
    path: list[Choice] = []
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
            break
        path.append(taken[0])
        course.move(taken)
    return path
