"""Showing a draft: every boundary, its evidence, and what became of it."""

from __future__ import annotations

from collections import Counter

from inner_os.attend.checks import CommandCheck
from inner_os.attend.preparing import Prepared
from inner_os.attend.signals import AT_THE_GATE, INSTRUCTION, Kind, Signal
from inner_os.cli.output import say, styled
from inner_os.text import counted

_KINDS = {
    Kind.SCOPE: "scope",
    Kind.BUDGET: "budget",
    Kind.COMPLETION: "done when",
    Kind.IRREVERSIBILITY: "no way back",
    Kind.EMERGENT: "other",
}
_INDENT = " " * 18
# Of a background file's unchecked rules, and of a generated command's characters.
_MOST_RULES, _LONGEST = 8, 80


def show_draft(prepared: Prepared, *, in_full: bool = False) -> None:
    """What is left out is counted. Every check, and all of the person's own words, are shown."""
    draft, earlier = prepared.drafting.draft, prepared.earlier_sharpenings()
    _heading("Checked when the run stops", "green", draft.conditions)
    for condition in draft.conditions:
        _boundary(condition.signal, condition.number)
        say(_INDENT, styled(condition.subject, bold=True))
        is_theirs = isinstance(condition.signal.check, CommandCheck)
        if in_full or is_theirs or len(condition.command) <= _LONGEST:
            say(_INDENT, styled(f"$ {condition.command}", dim=True))
    _heading("Unguarded, unless you sharpen it into a check", "yellow", draft.residuals)
    # A rule that was understood and then set aside matters more than a matter of style.
    standing = sorted(
        (residual for residual in draft.residuals if residual.signal.background),
        key=lambda residual: (not residual.signal.check, residual.signal.kind is Kind.EMERGENT),
    )
    unshown = [] if in_full else standing[_MOST_RULES:]
    for residual in draft.residuals:
        if residual in unshown:
            continue
        _boundary(residual.signal, residual.number)
        if residual.signal.background and not (in_full or residual.signal.check):
            continue
        say(_INDENT, residual.reason)
        for reading in residual.signal.readings:
            say(_INDENT, f"it may be {reading}")
        if residual.number in earlier:
            say(_INDENT, f"last time you sharpened it to: {earlier[residual.number]}")
    _more([residual.signal.source for residual in unshown], "more unguarded rule")
    _heading("Out of scope: a check at the end cannot prevent it", "magenta", draft.out_of_scope)
    unlisted = (
        [] if in_full else [s for s in draft.out_of_scope if s.background][_MOST_RULES // 2 :]
    )
    for signal in draft.out_of_scope:
        if signal not in unlisted:
            _boundary(signal)
            say(_INDENT, f"left to {signal.substrate}")
    _more([signal.source for signal in unlisted], "more rule")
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
    _heading("Read as description, not as a rule", None, prepared.background)
    for source, text in prepared.background if in_full else ():
        say(f"     {_quoted(text)}", styled(f"  (from {source})", dim=True))
    _more([] if in_full else [source for source, _ in prepared.background], "sentence")
    say()
    for warning in prepared.warnings():
        say(styled("warning: ", "yellow", bold=True), warning)


def _more(sources: list[str], noun: str) -> None:
    for source, number in Counter(sources).items():
        say(styled(f"     {counted(number, noun)} from {source}; --all shows them", dim=True))


def _heading(text: str, colour: str | None, entries: object) -> None:
    if entries:
        say()
        say(styled(text, colour, bold=True))


def _boundary(signal: Signal, number: int | None = None) -> None:
    known = {INSTRUCTION: "", AT_THE_GATE: "  (adjusted by you)"}
    where = known.get(signal.source, f"  (from {signal.source})")
    where += f"  (under {_quoted(signal.under)})" if signal.under else ""
    where += f"  (picked by {signal.picked_by})" if signal.picked_by else ""
    label = f"{number or '':>3}  {_KINDS[signal.kind]:<13}"
    say(label, _quoted(signal.evidence), styled(where, dim=True))


def _quoted(words: str) -> str:
    return f'"{" ".join(words.split())}"'
