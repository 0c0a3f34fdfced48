"""Everything up to the gate."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from attrs import frozen

from inner_os.attend import recall
from inner_os.attend.drafting import Drafting
from inner_os.attend.handoffs import Handoff, past_handoffs, paths_aside
from inner_os.attend.predicates import Run
from inner_os.attend.repository import Repository
from inner_os.attend.second_opinion import ask_model
from inner_os.attend.signals import Signal
from inner_os.attend.sources import Source, gather
from inner_os.decider.view import not_ahead
from inner_os.errors import BadInput
from inner_os.journal import clock
from inner_os.journal.journal import Journal, engine_of
from inner_os.judgment import model_configured


@frozen
class Prepared:
    drafting: Drafting
    out: Path
    past: list[Handoff]
    passed_over: list[str]
    # Why a configured model added nothing, if it gave no valid answer.
    model_fault: str | None

    def habits(self) -> list[str]:
        return recall.habits(self.past, self.drafting.draft, self.drafting.run.repository)

    def earlier_sharpenings(self) -> dict[int, str]:
        drafting = self.drafting
        return recall.earlier_sharpenings(self.past, drafting.draft, drafting.run.repository)

    def warnings(self) -> list[str]:
        faults = [f"the model added nothing: {self.model_fault}"] if self.model_fault else []
        return [*self.drafting.warnings(), *faults]

    def remarks(self) -> dict[str, Any]:
        sharpenings = [{"number": n, "text": t} for n, t in self.earlier_sharpenings().items()]
        return {
            "task": self.passed_over,
            "warnings": self.warnings(),
            "recalled": {"boundaries": self.habits(), "sharpenings": sharpenings},
        }


def prepare(
    sources: list[Source],
    *,
    out: Path,
    location: str,
    journal: Journal | None,
    scratch: Journal,
    actor: str | None,
    at: str | None,
) -> Prepared:
    """`journal` is the one at `location`, if that exists yet. `scratch` is one in memory."""
    start = not_ahead(clock.instant(at), engine_of(journal or scratch).now())
    if out.is_dir():
        raise BadInput(f"cannot write {out}: it is a folder")
    if out.resolve() == Path(location).expanduser().resolve():
        raise BadInput(f"cannot write {out}: it is the journal")
    repository = Repository(Path.cwd())
    inferred = gather(sources, repository)
    added: list[Signal] = []
    fault = None
    if model_configured():
        added, fault = ask_model(sources, inferred.signals, journal, actor, start)
    quoted = [signal.evidence for signal in added]
    run = Run(repository, start, paths_aside(repository, out, location))
    return Prepared(
        Drafting([*inferred.signals, *added], run, scratch),
        out,
        past_handoffs(journal) if journal else [],
        [words for words in inferred.passed_over if words not in quoted],
        fault,
    )
