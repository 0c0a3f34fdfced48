"""Everything that Inner OS raises. A refusal is not here: it is a value."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from inner_os.decider.outcomes import Refused


class InnerOSError(Exception):
    """The base class. `code` is a stable name for the kind of error."""

    code = "error"


class BadInput(InnerOSError, ValueError):
    """The request itself is wrong, whatever state the instance is in."""

    code = "bad_input"


class NotFound(BadInput):
    """There is no such machine, instance or proposal."""

    code = "not_found"


class VersionSkew(BadInput):
    """This process has no version of a typed machine's code that is the one in force."""

    code = "version_skew"


class InvalidDefinition(BadInput):
    """A machine breaks the rules for definitions. `problems` lists every fault found."""

    code = "invalid_definition"

    def __init__(self, problems: Sequence[str]) -> None:
        super().__init__(problems)
        self.problems = list(problems)

    def __str__(self) -> str:
        return "\n".join(self.problems)


class Conflict(InnerOSError):
    """An expected version did not hold, or a key was already used for another command."""

    code = "conflict"


class RolledBack(InnerOSError):
    """A command in a transaction was refused, so none of its commands was stored."""

    code = "rolled_back"
    # The first command's that was refused. None for a task whose transaction had been undone.
    refusal: Refused | None = None


class StoreError(InnerOSError):
    """The store is missing, damaged, full, busy, or not a journal that this version reads."""

    code = "store"


class Busy(StoreError):
    """The lock did not come in time, or waiting for it was a deadlock. It is safe to try again."""
