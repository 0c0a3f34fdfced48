"""What a boundary asks of the end state. A path is relative to the repository's root, or a glob."""

from __future__ import annotations

from typing import Literal

from attrs import frozen

Paths = tuple[str, ...]
Unit = Literal["iterations", "seconds", "files", "lines", "commits"]


@frozen
class Only:
    """Nothing changes outside these paths. With none, nothing changes at all."""

    paths: Paths


@frozen
class Untouched:
    """With `only_existing`, new files may be added there."""

    paths: Paths
    but: Paths = ()
    only_existing: bool = False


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


@frozen
class Unadded:
    """No file is new. With no paths, anywhere."""

    paths: Paths = ()
    but: Paths = ()


@frozen
class Changed:
    path: str


@frozen
class Committed:
    """No change is left out of a commit."""


ScopeCheck = Only | Untouched | Permitted | NothingElse
GitCheck = Unpushed | Unmoved | OnBranch | HistoryKept | Committed
FileCheck = Exists | Contains | Undeleted | Unadded | Changed
Check = ScopeCheck | AtMost | Succeeds | FileCheck | GitCheck
