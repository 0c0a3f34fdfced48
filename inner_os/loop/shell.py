"""Running a check's command: no input, no terminal, a time limit, and bounded memory."""

from __future__ import annotations

import os
import select
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_KEPT_BYTES = 4096
_PIPE_BYTES = 65536
_POLL_SECONDS = 0.05
_SHOWN_CHARACTERS = 200


class Exit(NamedTuple):
    # None if it ran out of time, and negative if a signal ended it.
    code: int | None
    last_line: str


def run_command(command: str, folder: Path, seconds: float) -> Exit:
    with subprocess.Popen(
        ["/bin/sh", "-c", command],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as process:
        try:
            tail = _follow(process, time.monotonic() + seconds)
        finally:
            # Also on Ctrl-C, which does not reach a session of its own.
            if (code := process.poll()) is None:
                _end_with_its_children(process.pid)
    lines = tail.decode(errors="replace").strip().splitlines()
    return Exit(code, lines[-1].strip()[-_SHOWN_CHARACTERS:] if lines else "")


def _follow(process: subprocess.Popen[bytes], deadline: float) -> bytes:
    """The end of its output. It waits for the shell, not for whatever else holds the pipe."""
    assert process.stdout is not None
    pipe, tail, exited = process.stdout.fileno(), b"", False
    while not exited and time.monotonic() < deadline:
        exited = process.poll() is not None
        if select.select([pipe], [], [], 0 if exited else _POLL_SECONDS)[0]:
            if not (chunk := os.read(pipe, _PIPE_BYTES)):
                with suppress(subprocess.TimeoutExpired):
                    process.wait(deadline - time.monotonic())
                break
            tail = (tail + chunk)[-_KEPT_BYTES:]
    return tail


def _end_with_its_children(leader: int) -> None:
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
