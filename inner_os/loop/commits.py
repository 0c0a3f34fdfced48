"""Reading git: where a stretch of work began, and its commits."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path

from attrs import frozen

from inner_os.errors import BadInput
from inner_os.journal.clock import instant

# Git's own name for the head of a branch that has no commit yet.
_UNBORN = "0" * 40
_SECONDS = 30


class GitFault(Exception):
    """Git is missing, or could not answer."""


@frozen
class Commit:
    id: str
    at: datetime
    author: str
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


def head(folder: Path) -> str | None:
    """The commit that is checked out, or None outside a repository."""
    try:
        _git(folder, "rev-parse", "--git-dir")
        return _resolved(folder, "HEAD") or _UNBORN
    except GitFault:
        return None


def commits_between(folder: Path, start: str | None, end: str, since: datetime) -> list[Commit]:
    """Oldest first. Where this repository does not know `start`, the time `since` stands in."""
    _git(folder, "rev-parse", "--git-dir")
    if (last := _resolved(folder, end)) is None:
        return []
    if start == _UNBORN:
        bounds = []
    elif start and (first := _resolved(folder, start)):
        bounds = [f"^{first}"]
    else:
        bounds = [f"--max-age={int(since.timestamp())}"]
    options = ("-z", "--reverse", "--no-show-signature", "--encoding=UTF-8")
    log = _git(folder, "log", *options, "--format=%H%n%ct%n%an%n%B", last, *bounds, "--")
    entries = (entry.split("\n", 3) for entry in log.split("\0") if entry)
    return [
        Commit(name, _time(seconds) or since, author, message.strip())
        for name, seconds, author, message in entries
    ]


def _time(seconds: str) -> datetime | None:
    """Git keeps whatever date a commit was given, even one that no calendar holds."""
    try:
        return instant(datetime.fromtimestamp(int(seconds), UTC))
    except (ValueError, OverflowError, OSError, BadInput):
        return None


def _resolved(folder: Path, name: str) -> str | None:
    # The name may come from the journal, so it must never read as an option.
    if not re.fullmatch(r"HEAD|[0-9a-f]{40,64}", name):
        return None
    verify = ("rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")
    return _git(folder, *verify, fine=(0, 1)).strip() or None


def _git(folder: Path, *args: str, fine: Collection[int] = (0,)) -> str:
    try:
        done = subprocess.run(
            ["git", *args],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GitFault(f"git could not be run: {getattr(error, 'strerror', error)}") from None
    if done.returncode not in fine:
        raise GitFault(done.stderr.decode(errors="replace").strip().partition("\n")[0])
    return done.stdout.decode(errors="replace")
