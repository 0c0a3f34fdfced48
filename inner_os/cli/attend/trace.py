"""Showing a draft: every boundary, its evidence, and what became of it."""

from __future__ import annotations

from inner_os.attend.compiling import AT_THE_GATE
from inner_os.attend.preparing import Prepared
from inner_os.attend.signals import Kind, Signal
from inner_os.attend.sources import INSTRUCTION
from inner_os.cli.output import say, styled

_KINDS = {
    Kind.SCOPE: "scope",
    Kind.BUDGET: "budget",
    Kind.COMPLETION: "done when",
    Kind.IRREVERSIBILITY: "no way back",
    Kind.EMERGENT: "other",
}
_INDENT = " " * 18


def show_draft(prepared: Prepared) -> None:
    draft, earlier = prepared.drafting.draft, prepared.earlier_sharpenings()
    _heading("Checked when the run stops", "green", draft.conditions)
    for condition in draft.conditions:
        _boundary(condition.signal, condition.number)
        say(_INDENT, styled(condition.subject, bold=True))
        say(_INDENT, styled(f"$ {condition.command}", dim=True))
    _heading("Unguarded, unless you sharpen it into a check", "yellow", draft.residuals)
    for residual in draft.residuals:
        _boundary(residual.signal, residual.number)
        say(_INDENT, residual.reason)
        for reading in residual.signal.readings:
            say(_INDENT, f"it may be {reading}")
        if residual.number in earlier:
            say(_INDENT, f"last time you sharpened it to: {earlier[residual.number]}")
    _heading("Out of scope: a check at the end cannot prevent it", "magenta", draft.out_of_scope)
    for signal in draft.out_of_scope:
        _boundary(signal)
        say(_INDENT, f"left to {signal.substrate}")
    _heading("Dropped by you", None, draft.dropped)
    for signal in draft.dropped:
        _boundary(signal)
    for heading, quotes in (
        ("Read as the task, not as a boundary", prepared.passed_over),
        ("Earlier runs here also had these; add any that apply", prepared.habits()),
    ):
        _heading(heading, None, quotes)
        for quote in quotes:
            say(f"     {_quoted(quote)}")
    say()
    for warning in prepared.warnings():
        say(styled("warning: ", "yellow", bold=True), warning)


def _heading(text: str, colour: str | None, entries: object) -> None:
    if entries:
        say()
        say(styled(text, colour, bold=True))


def _boundary(signal: Signal, number: int | None = None) -> None:
    known = {INSTRUCTION: "", AT_THE_GATE: "  (adjusted by you)"}
    where = known.get(signal.source, f"  (from {signal.source})")
    label = f"{number or '':>3}  {_KINDS[signal.kind]:<13}"
    say(label, _quoted(signal.evidence), styled(where, dim=True))


def _quoted(words: str) -> str:
    return f'"{" ".join(words.split())}"'
