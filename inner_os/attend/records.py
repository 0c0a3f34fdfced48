"""What the enforcer keeps about a goals file, away from the working tree that the agent edits."""

from __future__ import annotations

import hashlib
import os
import shutil
from pathlib import Path

from attrs import frozen
from platformdirs import user_state_path

from inner_os.attend.goals_file import Goals, parse_goals, read_goals, read_json, write_json
from inner_os.attend.repository import output
from inner_os.errors import BadInput


@frozen
class Progress:
    """One session's run: the goals that it began with, and how often it has tried to stop."""

    goals: Goals | None = None
    iterations: int = 0
    ended: bool = False


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:16]


class Records:
    def __init__(self, goals_file: Path) -> None:
        file = Path(os.path.realpath(goals_file.parent), goals_file.name)
        nearest = next(folder for folder in file.parents if os.path.isdir(folder))
        git_folder = output(nearest, "git", "rev-parse", "--absolute-git-dir")
        home = Path(git_folder, "inner-os") if git_folder else user_state_path("inner-os")
        self._folder = home / "goals" / _digest(str(file))
        self.copy = self._folder / "confirmed.json"

    def confirmed(self) -> Goals | None:
        """The goals as a person last confirmed them, if one did."""
        return read_goals(self.copy) if self.copy.exists() else None

    def confirm(self, goals: Goals) -> None:
        write_json(self.copy, goals.document())

    def forget_sessions(self) -> None:
        shutil.rmtree(self._folder / "sessions", ignore_errors=True)

    def progress(self, session: str) -> Progress:
        path = self._session(session)
        try:
            saved = read_json(path)
            goals = parse_goals(saved["began_with"], path) if saved["began_with"] else None
            return Progress(goals, int(saved["iterations"]), bool(saved["ended"]))
        except (BadInput, LookupError, TypeError, ValueError):
            return Progress()

    def save(self, session: str, progress: Progress) -> None:
        goals = progress.goals.document() if progress.goals else None
        saved = {"began_with": goals, "iterations": progress.iterations, "ended": progress.ended}
        write_json(self._session(session), saved)

    def _session(self, session: str) -> Path:
        return self._folder / "sessions" / f"{_digest(session)}.json"
