"""Finding out whether the intent file's checks hold."""

from __future__ import annotations

import hashlib
import stat
from collections.abc import Callable, Mapping
from pathlib import Path

from attrs import Factory, frozen

from inner_os.aggregates.backlog import Status
from inner_os.loop.intent import Check
from inner_os.loop.record import Recorded
from inner_os.loop.shell import run_command
from inner_os.machine.values import Fields

# The shell's codes for a program that is not executable, and for one that is not there.
_COULD_NOT_START = (126, 127)


@frozen
class Finding:
    """`seen` is for people. `evidence` is kept with a proposal, and tells new evidence from old."""

    holds: bool
    seen: str
    evidence: Fields = Factory(dict)
    ran: bool = True


@frozen
class Problem:
    """Something that the loop could not do. `stream` is None if it concerns no one instance."""

    stream: str | None
    problem: str


class Checker:
    """Runs each check once, in `folder`, and keeps account of what could not run.

    `last_failed` gives, for a command, the position of the last completion at which it failed.
    """

    def __init__(
        self,
        folder: Path,
        recorded: Mapping[str, Recorded],
        last_failed: Mapping[str, int],
        on_run: Callable[[str], None],
    ) -> None:
        self._folder = folder
        self._recorded = recorded
        self._last_failed = last_failed
        self._on_run = on_run
        self._findings: dict[Check, Finding] = {}
        self.problems: list[Problem] = []
        self.failed_commands: list[str] = []

    def finding(self, stream: str, check: Check) -> Finding:
        if check not in self._findings:
            look = {"file": self._file, "run": self._command, "backlog": self._item}[check.kind]
            try:
                self._findings[check] = look(check)
            except (OSError, ValueError) as error:
                self._findings[check] = _could_not_run(check, getattr(error, "strerror", error))
        found = self._findings[check]
        if not found.ran:
            self.problems.append(Problem(stream, found.seen))
        return found

    def _file(self, check: Check) -> Finding:
        path, evidence = self._folder / check.subject, {"file": check.subject}
        try:
            mode = path.stat().st_mode
        except (FileNotFoundError, NotADirectoryError):
            return Finding(False, f"{check.subject} does not exist")
        # Only a plain file is opened: a named pipe would wait for ever.
        if stat.S_ISREG(mode):
            with path.open("rb") as file:
                evidence["sha256"] = hashlib.file_digest(file, "sha256").hexdigest()
        return Finding(True, str(check), evidence)

    def _command(self, check: Check) -> Finding:
        self._on_run(check.subject)
        code, output = run_command(check.subject, self._folder, check.seconds)
        if code is None:
            return _could_not_run(check, f"it was stopped at its time limit of {check.seconds:g} s")
        if code < 0:
            return _could_not_run(check, f"signal {-code} ended it")
        if code in _COULD_NOT_START:
            return _could_not_run(check, output or f"it exits with {code}")
        if code:
            self.failed_commands.append(check.subject)
            said = f" ({output})" if output else ""
            return Finding(False, f"`{check.subject}` exits with {code}{said}")
        more = {"output": output, "last_failed": self._last_failed.get(check.subject)}
        evidence = {"run": check.subject} | {key: value for key, value in more.items() if value}
        return Finding(True, str(check), evidence)

    def _item(self, check: Check) -> Finding:
        item = self._recorded.get(f"backlog/{check.subject}")
        if item is None:
            return _could_not_run(check, "the journal has no such item")
        seen = f"{item.stream} is {item.state}"
        return Finding(item.state == Status.DONE.value, seen, {"backlog": check.subject})


def _could_not_run(check: Check, why: object) -> Finding:
    return Finding(False, f"could not check that {check}: {why}", ran=False)
