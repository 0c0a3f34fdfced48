"""What a forked child must replace: it has its parent's locks and sockets, but not its threads."""

from __future__ import annotations

import os
from typing import Protocol
from weakref import WeakSet


class Inherited(Protocol):
    def after_fork(self) -> None:
        """Called in the child, which has one thread."""


_watched: WeakSet[Inherited] = WeakSet()
watch = _watched.add


def _in_child() -> None:
    for each in list(_watched):
        each.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_in_child)
