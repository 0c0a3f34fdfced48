"""Everything that Inner OS raises. A refusal is not here: it is a value."""

from __future__ import annotations

from collections.abc import Sequence


class InnerOSError(Exception):
    """The base class. `code` is a stable name for the kind of error."""

    code = "error"


class BadInput(InnerOSError, ValueError):
    """The request itself is wrong, whatever state the instance is in."""

    code = "bad_input"


class NotFound(BadInput):
    """There is no such machine, instance or proposal."""

    code = "not_found"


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


class StoreError(InnerOSError):
    """The store is missing, damaged, full, busy, or not a journal that this version reads."""

    code = "store"
