"""Everything up to the gate."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from attrs import frozen

from inner_os.attend import recall
from inner_os.attend.drafting import Drafting
from inner_os.attend.handoffs import Handoff, past_handoffs, paths_aside
from inner_os.attend.model import ask_model
from inner_os.attend.picks import AGENT, MODEL, passages, read_picks, with_picks
from inner_os.attend.repository import Repository
from inner_os.attend.shell import Run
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
    # Each background file's sentences that were read as description.
    background: list[tuple[str, str]]
    model_faults: list[str]

    def habits(self) -> list[str]:
        return recall.habits(self.past, self.drafting.draft, self.drafting.run.repository)

    def earlier_sharpenings(self) -> dict[int, str]:
        drafting = self.drafting
        return recall.earlier_sharpenings(self.past, drafting.draft, drafting.run.repository)

    def warnings(self) -> list[str]:
        return [*self.drafting.warnings(), *self.model_faults]

    def remarks(self) -> dict[str, Any]:
        sharpenings = [{"number": n, "text": t} for n, t in self.earlier_sharpenings().items()]
        return {
            "task": self.passed_over,
            "background": [{"source": s, "text": text} for s, text in self.background],
            "warnings": self.warnings(),
            "recalled": {"boundaries": self.habits(), "sharpenings": sharpenings},
        }


def prepare(
    sources: list[Source],
    *,
    signals: Path | None,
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
    faults: list[str] = []
    if signals:
        among = passages(sources)
        inferred = with_picks(inferred, read_picks(signals, among), AGENT, among, repository)
    elif model_configured():
        among = passages(sources)
        picks, faults = ask_model(inferred, among, journal, actor, start)
        inferred = with_picks(inferred, picks, MODEL, among, repository)
    run = Run(repository, start, paths_aside(repository, out, location))
    return Prepared(
        Drafting(inferred, run, scratch),
        out,
        past_handoffs(journal) if journal else [],
        inferred.passed_over,
        inferred.background,
        faults,
    )
