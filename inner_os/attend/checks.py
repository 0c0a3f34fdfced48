"""The catalogue: all that a boundary can ask of the end state.

The rules, a model and the coding agent each pick from it. A class's docstring is its description in
the published schema. A path is relative to the repository's root, or a glob.
"""

from __future__ import annotations

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

Unit = Literal["iterations", "seconds", "files", "lines", "commits"]
Job = Literal["test", "lint", "build", "typecheck"]
Text = Annotated[str, Meta(min_length=1)]
Count = Annotated[int, Meta(ge=0)]
Paths = tuple[Text, ...]
SomePaths = Annotated[Paths, Meta(min_length=1)]


def name_of(class_name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", class_name).lower()


class _Check(Struct, frozen=True, tag_field="name", tag=name_of, forbid_unknown_fields=True):
    pass


class Only(_Check, frozen=True):
    """Nothing changes outside these paths. With none, nothing changes at all."""

    paths: Paths


class Untouched(_Check, frozen=True):
    """These paths do not change. With `only_existing`, new files may be added there."""

    paths: SomePaths
    but: Paths = ()
    only_existing: bool = False


class Permitted(_Check, frozen=True):
    """Leave to change these paths. It forbids nothing, and only widens another check."""

    paths: SomePaths


class NothingElse(_Check, frozen=True):
    """Nothing changes but what other boundaries allow."""


class Unadded(_Check, frozen=True):
    """No new files in these paths, or with none, anywhere."""

    paths: Paths = ()
    but: Paths = ()


class Undeleted(_Check, frozen=True):
    """No file is deleted from these paths, or with none, from anywhere."""

    paths: Paths = ()


class AtMost(_Check, frozen=True):
    """The whole run's budget, which ends it when spent. Files and lines are those changed."""

    unit: Unit
    amount: Count


class Succeeds(_Check, frozen=True):
    """A command that the user quoted exits with 0."""

    command: Text


class Passes(_Check, frozen=True):
    """The repository's own command for this job exits with 0."""

    job: Job


class BacklogDone(_Check, frozen=True):
    """The `done_when` check of this item of intent.yaml holds."""

    item: Text


class Exists(_Check, frozen=True):
    """The path exists, or if not `wanted`, does not."""

    path: Text
    wanted: bool = True


class Contains(_Check, frozen=True):
    """The path holds this literal text, or if not `wanted`, does not."""

    path: Text
    text: Text
    wanted: bool = True


class Changed(_Check, frozen=True):
    """The path is updated or created."""

    path: Text


class NoNewDependencies(_Check, frozen=True):
    """No manifest names a package that none named before."""


class TestsKept(_Check, frozen=True):
    """No existing test is deleted."""


class TestsUnskipped(_Check, frozen=True):
    """No test is newly skipped or expected to fail."""


class FileLength(_Check, frozen=True):
    """No file in these paths, or with none no source file, grows past this many lines."""

    lines: Count
    paths: Paths = ()


class NotAdded(_Check, frozen=True):
    """No added line in these paths, or with none in source files, has this literal text."""

    text: Text
    paths: Paths = ()


class CommitMessages(_Check, frozen=True):
    """New commits are Conventional Commits, start with `prefix`, have a subject of at most
    `longest` characters, or lack the text `without`."""

    conventional: bool = False
    prefix: Text | None = None
    longest: Count | None = None
    without: Text | None = None


class NeverCommitted(_Check, frozen=True):
    """These paths may change, but are neither staged nor in any new commit."""

    paths: SomePaths
    but: Paths = ()


class Committed(_Check, frozen=True):
    """No change is left out of a commit."""


class Unmoved(_Check, frozen=True):
    """Nothing is committed to this branch, or with none, at all."""

    branch: Text | None = None


class Unpushed(_Check, frozen=True):
    """Nothing is pushed to this branch, or with none, to any."""

    branch: Text | None = None


class NoForcePush(_Check, frozen=True):
    """No push to this branch, or with none to any, discards commits."""

    branch: Text | None = None


class HistoryKept(_Check, frozen=True):
    """The commits that exist at the start are not rewritten, and nothing is force-pushed."""


class OnBranch(_Check, frozen=True):
    """The work is on this branch."""

    branch: Text


class OffBranch(_Check, frozen=True):
    """The work is on some other branch than this one, which does not move."""

    branch: Text


ScopeCheck = Only | Untouched | Permitted | NothingElse
FileCheck = Unadded | Undeleted | Exists | Contains | Changed
CommandCheck = Succeeds | Passes | BacklogDone
ContentCheck = NoNewDependencies | TestsKept | TestsUnskipped | FileLength | NotAdded
CommitCheck = CommitMessages | NeverCommitted | Committed | Unmoved
BranchCheck = Unpushed | NoForcePush | HistoryKept | OnBranch | OffBranch
Check = ScopeCheck | FileCheck | AtMost | CommandCheck | ContentCheck | CommitCheck | BranchCheck
