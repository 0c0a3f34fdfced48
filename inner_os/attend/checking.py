"""Running the conditions of a goals file."""

from __future__ import annotations

import os
import subprocess
import tempfile
from pathlib import Path

from attrs import frozen

from inner_os.attend.goals_file import Goal, Goals, read_goals
from inner_os.attend.records import Records
from inner_os.attend.repository import Repository
from inner_os.processes import end_with_its_children

_TAIL_BYTES = 1500


@frozen
class Result:
    """`status` is None if the check did not run to its end. `output` is its last part."""

    goal: Goal
    status: int | None
    output: str

    @property
    def ok(self) -> bool:
        return self.status == 0


def check_file(file: Path, iteration: int, seconds: float) -> tuple[list[Result], bool]:
    """Each goal's result, and whether the file differs from what a person confirmed."""
    goals = read_goals(file)
    root = root_for(goals, file, Path.cwd())
    changed = Records(file).confirmed() not in (None, goals)
    return [run_goal(goal, root, iteration, seconds) for goal in goals.goals], changed


def root_for(goals: Goals, file: Path, working_folder: Path) -> Path:
    """The repository that the file names or lies in, or the worktree of it that is worked in."""
    home, here = Repository(Path(goals.root or file.absolute().parent)), Repository(working_folder)
    if home.is_git and home.shared_folder == here.shared_folder:
        return here.root
    if goals.root:
        return Path(goals.root)
    return home.root if home.is_git else here.root


def run_goal(goal: Goal, root: Path, iteration: int, seconds: float) -> Result:
    # A file, as a pipe would stay open for as long as any child that the check left behind.
    with tempfile.TemporaryFile() as printed:
        try:
            process = subprocess.Popen(
                ["sh", "-c", goal.condition],
                cwd=root,
                env=os.environ | {"INNER_OS_ITERATION": str(iteration)},
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=printed,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            return Result(goal, None, f"the check could not start: {error}")
        try:
            status = process.wait(seconds)
        except subprocess.TimeoutExpired:
            return Result(goal, None, f"the check timed out after its limit of {seconds:g} s")
        finally:
            end_with_its_children(process.pid)
            process.wait()
        printed.seek(max(printed.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
        return Result(goal, status, printed.read().decode(errors="replace").rstrip())
