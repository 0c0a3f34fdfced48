"""What a boundary asks of the end state. A path is relative to the repository's root, or a glob."""

from __future__ import annotations

from typing import Literal

from attrs import frozen

Paths = tuple[str, ...]
Unit = Literal["iterations", "seconds", "files", "lines"]


@frozen
class Only:
    """Nothing changes outside these paths. With none, nothing changes at all."""

    paths: Paths


@frozen
class Untouched:
    paths: Paths
    but: Paths = ()


@frozen
class Permitted:
    """Leave to change these paths. It forbids nothing, and only widens another check."""

    paths: Paths


@frozen
class NothingElse:
    """Nothing changes but what other boundaries allow."""


@frozen
class AtMost:
    unit: Unit
    amount: int


@frozen
class Succeeds:
    command: str


@frozen
class Exists:
    path: str
    wanted: bool = True


@frozen
class Contains:
    path: str
    text: str
    wanted: bool = True


@frozen
class Unpushed:
    """With no branch named, nothing is pushed to any."""

    branch: str | None = None


@frozen
class Unmoved:
    """With no branch named, nothing is committed."""

    branch: str | None = None


@frozen
class OnBranch:
    branch: str


@frozen
class HistoryKept:
    pass


@frozen
class Undeleted:
    paths: Paths = ()


ScopeCheck = Only | Untouched | Permitted | NothingElse
GitCheck = Unpushed | Unmoved | OnBranch | HistoryKept
Check = ScopeCheck | AtMost | Succeeds | Exists | Contains | GitCheck | Undeleted
