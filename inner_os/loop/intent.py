"""What an intent file declares. Its words go into the journal; its checks never do."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from attrs import Factory, frozen

from inner_os.machine.values import Fields

FILE_NAME = "intent.yaml"
DEFAULT_SECONDS = 30.0


@frozen
class Check:
    """`kind` is "file", "run" or "backlog"; `subject` is the path, the command or the item's id."""

    kind: str
    subject: str
    seconds: float = DEFAULT_SECONDS

    def __str__(self) -> str:
        wording = {"file": "{} exists", "run": "`{}` succeeds", "backlog": "backlog/{} is done"}
        return wording[self.kind].format(self.subject)


@frozen
class Statement:
    """An item's title, a milestone's claim, a blocker or a catalyst, with its check."""

    says: str
    check: Check | None


@frozen
class Dimension:
    states: tuple[str, ...]
    desired: str
    blockers: dict[str, Statement]
    catalysts: dict[str, Statement]


@frozen
class Intent:
    """Each mapping is by stream, such as "backlog/logo"."""

    backlog: dict[str, Statement] = Factory(dict)
    dimensions: dict[str, Dimension] = Factory(dict)
    milestones: dict[str, Statement] = Factory(dict)

    def texts(self) -> dict[str, Fields]:
        """For each stream, the fields that `declare` sets. A text left out sets nothing."""
        return (
            {stream: _given("title", item) for stream, item in self.backlog.items()}
            | {stream: _plan(dimension) for stream, dimension in self.dimensions.items()}
            | {stream: _given("says", claim) for stream, claim in self.milestones.items()}
        )


def differs(texts: Fields, data: dict[str, Any]) -> bool:
    return any(data[field] != text for field, text in texts.items())


def _given(field: str, statement: Statement) -> Fields:
    return {field: statement.says} if statement.says else {}


def _plan(dimension: Dimension) -> Fields:
    return {
        "states": list(dimension.states),
        "desired": dimension.desired,
        "blockers": {state: blocker.says for state, blocker in dimension.blockers.items()},
        "catalysts": {state: catalyst.says for state, catalyst in dimension.catalysts.items()},
    }


def default_file() -> Path:
    """The nearest intent.yaml within the project. Its commands get run, so none above it counts."""
    here = Path.cwd()
    folders = [here, *here.parents]
    for depth, top in enumerate(folders, 1):
        if (top / ".git").exists() or (top / ".inner-os").is_dir():
            candidates = (folder / FILE_NAME for folder in folders[:depth])
            return next(filter(Path.exists, candidates), top / FILE_NAME)
    return here / FILE_NAME
