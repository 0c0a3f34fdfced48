"""The ways in which an attempt can give no answer."""

from __future__ import annotations

from typing import ClassVar


class Fault(Exception):
    """`cause` is the name that the journal records."""

    cause: ClassVar[str]


class Failed(Fault):
    """The request brought no reply. `wait` is the seconds to leave before another."""

    cause = "failed"

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait


class Denied(Failed):
    """Asking this model again now would fail in the same way."""


class Declined(Denied):
    """The model itself refused to answer."""

    cause = "refused"


class Unreadable(Fault):
    cause = "unreadable"


class Invalid(Fault):
    cause = "invalid"


class Unsure(Fault):
    cause = "unsure"
