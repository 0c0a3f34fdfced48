"""Parsing Python, which two threads must not do at once.

The filters of warnings are the whole process's, so one thread could put back another's "ignore"
for good. And before 3.11.8, `ast.parse` can raise SystemError while another is under way.
"""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager


class _Turn:
    def __init__(self) -> None:
        self.after_fork()

    def after_fork(self) -> None:
        self.lock = threading.RLock()


TURN = _Turn()


@contextmanager
def alone_and_quiet() -> Iterator[None]:
    with TURN.lock, warnings.catch_warnings(action="ignore"):
        yield
