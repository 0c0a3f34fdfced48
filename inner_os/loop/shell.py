"""Running a check's command: no input, no terminal, a time limit, and bounded memory."""

from __future__ import annotations

import os
import select
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from inner_os import stopwatch
from inner_os.processes import end_with_its_children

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
            tail = _follow(process, stopwatch.seconds() + seconds)
        finally:
            # Also on Ctrl-C, which does not reach a session of its own.
            if (code := process.poll()) is None:
                end_with_its_children(process.pid)
    lines = tail.decode(errors="replace").strip().splitlines()
    return Exit(code, lines[-1].strip()[-_SHOWN_CHARACTERS:] if lines else "")


def _follow(process: subprocess.Popen[bytes], deadline: float) -> bytes:
    """The end of its output. It waits for the shell, not for whatever else holds the pipe."""
    assert process.stdout is not None
    pipe, tail, exited = process.stdout.fileno(), b"", False
    while not exited and stopwatch.seconds() < deadline:
        exited = process.poll() is not None
        if select.select([pipe], [], [], 0 if exited else _POLL_SECONDS)[0]:
            if not (chunk := os.read(pipe, _PIPE_BYTES)):
                while process.poll() is None and stopwatch.seconds() < deadline:
                    time.sleep(0.002)
                break
            tail = (tail + chunk)[-_KEPT_BYTES:]
    return tail
