"""`suggest` and `judgments`."""

from __future__ import annotations

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import click

from inner_os import judgment
from inner_os.cli import completions
from inner_os.cli.output import hint, print_json, say, styled, table
from inner_os.cli.proposals import show_proposal
from inner_os.cli.settings import Settings, command
from inner_os.judgment.rates import RUNGS, Tally, tally
from inner_os.text import counted

_SET_UP = "to use a model, set INNER_OS_LLM_URL and INNER_OS_LLM_MODELS"


@command("suggest", 'suggest expense/42 --context "the receipt is missing"')
@click.argument("stream", shell_complete=completions.streams)
@click.option("--context", metavar="TEXT", help="What the model should know beside the history.")
@click.option("--at", metavar="TIME", help="When it was asked. Default: now.")
def suggest(settings: Settings, stream: str, context: str | None, at: str | None) -> int:
    """Ask a model for the next command, as a proposal.

    The model is sent the instance's state, data and recent history. Nothing changes until a
    person approves. INNER_OS_LLM_URL and INNER_OS_LLM_MODELS say which model to ask.

    It exits with 0, with no proposal too, and with 1 if the instance moved meanwhile. With --json:
    {rung, attempts, proposal, confidence, rationale, reason, refused}.
    """
    journal = settings.journal()
    with _spinner():
        made = judgment.suggest(journal, stream, context=context, actor=settings.actor, at=at)
    how = f" ({made.rung}, {counted(made.attempts, 'request')})" if made.attempts else ""
    if settings.as_json:
        print_json(made)
    elif made.proposal is not None:
        label = styled("proposed: ", "yellow", bold=True)
        say(label, f"{stream} is unchanged until {made.proposal} is approved{how}")
        show_proposal(journal, journal.proposal(made.proposal))
        hint(f"next: inner-os approve {made.proposal}, or inner-os reject {made.proposal}")
    elif made.refused:
        say(styled("refused: ", "red", bold=True), f"{made.reason}")
    else:
        say(styled(f"nothing proposed{how}: ", bold=True), f"{made.reason}")
        if made.rationale:
            say(styled("  why  ", dim=True), made.rationale)
        if not judgment.model_configured():
            hint(_SET_UP)
    return int(made.refused)


def _spinner() -> AbstractContextManager[object]:
    if not (sys.stderr.isatty() and judgment.model_configured()):
        return nullcontext()
    from rich.console import Console

    return Console(stderr=True).status("asking the model")


@command("judgments", "judgments")
def judgments(settings: Settings) -> None:
    """Show how often a model's answer was used, and how often not.

    With --json: {counts, total, default_rate, causes, last_reason, flagged, flagged_by, by_use,
    warnings}.
    """
    overall, by_use = tally(settings.journal().events())
    warnings = {use: f"{use}: {text}" for use, each in by_use.items() if (text := each.warning())}
    if settings.as_json:
        uses = {use: _figures(each) for use, each in by_use.items()}
        print_json(_figures(overall) | {"by_use": uses, "warnings": list(warnings.values())})
        return
    if by_use:
        rows = [*by_use.items(), *([(styled("all", bold=True), overall)] * (len(by_use) > 1))]
        table(
            ["use", *RUNGS, "default rate", "flagged", "defaulted as"],
            [
                (use, *t.counts.values(), f"{t.default_rate:.1%}", t.flagged, _causes(t))
                for use, t in rows
            ],
        )
    else:
        say("no judgment has been recorded")
    for use, warning in warnings.items():
        say(styled("warning: ", "yellow", bold=True), warning)
        if "default" in warning.removeprefix(use):
            hint(f"the last because: {by_use[use].last_reason}")
    if not judgment.model_configured() and (warnings or not by_use):
        hint(_SET_UP)


def _figures(each: Tally) -> dict[str, Any]:
    names = ("counts", "total", "default_rate", "causes", "last_reason", "flagged", "flagged_by")
    return {name: getattr(each, name) for name in names}


def _causes(each: Tally) -> str:
    return ", ".join(f"{cause.replace('_', ' ')} {n}" for cause, n in each.causes.most_common())
