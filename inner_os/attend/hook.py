"""The Stop hook: whether the agent may stop now."""

from __future__ import annotations

import json
from itertools import chain
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from inner_os.attend.checking import Result, root_for, run_goal
from inner_os.attend.goals_file import Goals, read_goals
from inner_os.attend.predicates import iteration_limit
from inner_os.attend.records import Progress, Records
from inner_os.attend.repository import Repository, require_posix
from inner_os.attend.signals import Kind
from inner_os.errors import BadInput
from inner_os.text import counted

DEFAULT_CAP = 50


@frozen
class Stop:
    """The harness's request. `again` is whether a hook has already blocked this turn."""

    session: str
    folder: Path
    again: bool


@frozen
class _Findings:
    problems: list[str]
    spent: list[str]


def parse_stop(given: bytes) -> Stop:
    """Input that cannot be read is no reason to let the agent go unchecked."""
    try:
        fields = dict(json.loads(given))
    except (ValueError, TypeError, RecursionError):
        fields = {}
    folder = Path(str(fields.get("cwd") or "."))
    return Stop(
        str(fields.get("session_id")),
        folder.absolute() if folder.is_dir() else Path.cwd(),
        fields.get("stop_hook_active") is True,
    )


def answer(file: Path, stop: Stop, *, cap: int | None, seconds: float) -> dict[str, Any]:
    """What to tell the harness. It ignores a hook that crashes, so a fault blocks, once."""
    try:
        require_posix()
        return _decide(_located(file, stop.folder), stop, cap, seconds)
    except Exception as error:
        problem = f"The goals could not be checked: {error}"
        return {"systemMessage": problem} if stop.again else _block(problem)


def _block(reason: str) -> dict[str, Any]:
    return {"decision": "block", "reason": reason}


def _located(file: Path, folder: Path) -> Path:
    """A linked worktree has no copy of an uncommitted file, and its copy was never confirmed."""
    here = Repository(folder)
    places = [here.root / file, folder / file, file.absolute()]
    places += [here.shared_folder.parent / file] if here.shared_folder else []
    confirmed = (place for place in places if Records(place).copy.exists())
    return next(chain(confirmed, filter(Path.exists, places)), places[0])


def _decide(file: Path, stop: Stop, cap: int | None, seconds: float) -> dict[str, Any]:
    records = Records(file)
    progress, faults = _standing(file, records, records.progress(stop.session))
    progress = evolve(progress, iterations=progress.iterations + 1, ended=False)
    # Saved before the checks, so that an iteration counts even if the harness cuts them short.
    records.save(stop.session, progress)
    goals, iteration = progress.goals or Goals(()), progress.iterations
    found = _check(goals, root_for(goals, file, stop.folder), iteration, seconds)
    problems = "\n".join([*faults, *found.problems])
    cap = cap or max([DEFAULT_CAP, *(iteration_limit(g.condition) or 0 for g in goals.goals)])
    if found.spent:
        why = f"a budget is spent ({'; '.join(found.spent)})"
    elif problems and iteration >= cap:
        why = f"it reached the hook's cap of {counted(cap, 'iteration')}"
    elif problems:
        return _block(
            f"Not done yet (iteration {iteration}). Put these right, then stop:\n{problems}"
        )
    else:
        why = ""
    records.save(stop.session, evolve(progress, ended=True))
    unmet = f"Still unmet:\n{problems}" if problems else "Every other goal holds."
    return {"systemMessage": f"The run ends here: {why}. {unmet}"} if why else {}


def _standing(file: Path, records: Records, progress: Progress) -> tuple[Progress, list[str]]:
    """The run with the goals that bind it, and what is wrong with the file."""
    confirmed = records.confirmed()
    try:
        current, faults = read_goals(file), []
    except BadInput as error:
        current, faults = None, [f"- The goals file cannot be read: {error}"]
    if progress.ended and (latest := confirmed or current) and latest != progress.goals:
        progress = Progress()
    goals = progress.goals or confirmed or current
    if current and current != goals:
        faults = [f"- The goals file {file} was changed during the run; the original goals stand."]
    if faults and goals and goals == confirmed:
        faults.append(f"  Restore it from {records.copy}.")
    return evolve(progress, goals=goals), faults


def _check(goals: Goals, root: Path, iteration: int, seconds: float) -> _Findings:
    results = [run_goal(goal, root, iteration, seconds) for goal in goals.goals]
    over = [result for result in results if _is_spent(result)]
    unmet = [result for result in results if not result.ok and result not in over]
    if unmet and not over:
        # To block is to start another iteration, so the budgets must have room for it.
        counting = [goal for goal in goals.goals if "INNER_OS_ITERATION" in goal.condition]
        budgets = [goal for goal in counting if goal.kind == Kind.BUDGET]
        over = list(filter(_is_spent, (run_goal(g, root, iteration + 1, seconds) for g in budgets)))
    return _Findings(list(map(_described, unmet)), [result.goal.subject for result in over])


def _is_spent(result: Result) -> bool:
    return result.goal.kind == Kind.BUDGET and result.status not in (0, None)


def _described(result: Result) -> str:
    lines = [f"    {line}" for line in result.output.splitlines()]
    return "\n".join([f"- {result.goal.subject}", *lines])
