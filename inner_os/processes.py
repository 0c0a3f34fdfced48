"""Ending a user's command, with all that it started."""

from __future__ import annotations

import os
import signal
from contextlib import suppress
from pathlib import Path


def end_with_its_children(leader: int) -> None:
    # The process group is not enough: `timeout`, for one, moves into a group of its own.
    family = _family(leader)
    with suppress(OSError):
        os.killpg(leader, signal.SIGKILL)
    for pid in family:
        with suppress(OSError):
            os.kill(pid, signal.SIGKILL)


def _family(leader: int) -> set[int]:
    """The leader's session and all that descends from it, on a system that has /proc."""
    parents, family = {}, {leader}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, ValueError):
            _, parent, _, session = (folder / "stat").read_bytes().rpartition(b")")[2].split()[:4]
            parents[int(folder.name)] = int(parent)
            if int(session) == leader:
                family.add(int(folder.name))
    while children := {pid for pid, parent in parents.items() if parent in family} - family:
        family |= children
    return family
