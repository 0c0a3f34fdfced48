"""`pending`, `approve` and `reject`."""

from __future__ import annotations

from typing import Any

import click

from inner_os import Journal, Proposal
from inner_os.cli import completions
from inner_os.cli.keys import key_file_option, load_key
from inner_os.cli.outcomes import report_without_offers, what_moves
from inner_os.cli.output import (
    appended_text,
    effects_text,
    fields_text,
    hint,
    local_time,
    print_json,
    say,
    styled,
)
from inner_os.cli.settings import Settings, command
from inner_os.machine.redefinition import edits_asked
from inner_os.text import counted


@command("pending", "pending", "pending expense/42", "pending --for bo --limit 20")
@click.argument("stream", required=False, shell_complete=completions.streams)
@click.option("--for", "approver", metavar="NAME", help="Only those that NAME could approve now.")
@click.option("--machine", shell_complete=completions.machines, help="Only this machine's.")
@click.option("--limit", type=click.IntRange(1, 10**9), help="At most this many.")
@click.option("--after", metavar="CURSOR", help="Go on from where the page before ended.")
def pending(settings: Settings, stream: str | None, limit: int | None, **filters: Any) -> None:
    """Show the proposals that wait for a decision.

    With --json: {proposals: [{id, stream, trigger, args, proposer, why, data, awaits, stale,
    stale_because, sends, makes_due, ...}], next}.
    """
    journal = settings.journal()
    found = journal.pending(stream, limit=limit and limit + 1, **filters)
    proposals = found[:limit]
    following = proposals[-1].id if len(found) > len(proposals) else None
    if settings.as_json:
        print_json({"proposals": proposals, "next": following})
        return
    for proposal in proposals:
        show_proposal(journal, proposal)
        say()
    if proposals:
        hint("next: inner-os approve ID, or inner-os reject ID")
    else:
        say("no pending proposal matches" if any(filters.values()) else "nothing is pending")
    if following:
        hint(f"there are more: --after {following}")


def show_proposal(journal: Journal, proposal: Proposal) -> None:
    """All of it, with nothing cut short: this is what a person approves."""
    redefines = "/" not in proposal.stream
    args = "" if redefines else fields_text(proposal.args, limit=None)
    stale = styled("  stale: it can only be rejected", "red") if proposal.stale else ""
    asked = f"  {proposal.stream}  {proposal.trigger} {args}".rstrip()
    say(styled(proposal.id, "yellow", bold=True), asked, stale)
    lines = [("by", f"{proposal.proposer}, {local_time(proposal.at)}"), ("why", proposal.why or "")]
    lines.append(("undoes", proposal.reverts or ""))
    lines.append(("evidence", fields_text(proposal.evidence, limit=None)))
    if redefines:
        old = journal.machine(proposal.stream.partition(":")[2])
        lines += [("changes", line) for line in edits_asked(old, proposal.args)]
        if proposal.makes_stale:
            lines.append(("makes", f"{counted(proposal.makes_stale, 'pending proposal')} stale"))
        if proposal.makes_due:
            lines.append(("makes", f"{counted(proposal.makes_due, 'timer')} due at once"))
    else:
        lines.append(("has", fields_text(proposal.data)))
        lines.append(("moves", " -> ".join(what_moves(proposal.source, proposal.dest))))
        lines.append(("sets", fields_text(proposal.changes, limit=None)))
        lines.append(("appends", appended_text(proposal.appended, limit=None)))
        lines += [("sends", _sent(each)) for each in proposal.sends]
    lines.append(("approved", ", ".join(witness.actor for witness in proposal.witnesses)))
    lines.append(("needs", proposal.awaits or ""))
    lines.append(("stale", proposal.stale_because or ""))
    for label, text in lines:
        if text:
            say(styled(f"  {label:<9}", dim=True), text)


def _sent(sent: dict[str, Any]) -> str:
    call = f"{sent['trigger']} {fields_text(sent['args'], limit=None)}".rstrip()
    return f"{call} to {sent['to'] or 'someone erased'}{effects_text(sent)}"


_ID = click.argument("proposal", metavar="ID", shell_complete=completions.proposals)
_NOTE = click.option("--note", help="Kept with the decision.")
_AT = click.option("--at", metavar="TIME", help="When it was decided. Default: now.")


@command("approve", 'approve p7k2m9xq --actor bo --note "receipt seen"')
@_ID
@_NOTE
@_AT
@key_file_option
def approve(settings: Settings, key_file: str | None, **given: Any) -> int:
    """Approve a proposal. The last approval due makes the change."""
    journal, key = settings.journal(), load_key(key_file)
    outcome = journal.approve(actor=settings.actor, key=key, **given)
    return report_without_offers(settings, journal, outcome)


@command("reject", 'reject p7k2m9xq --note "no receipt"')
@_ID
@_NOTE
@_AT
def reject(settings: Settings, **given: Any) -> int:
    """Close a proposal without making its change."""
    journal = settings.journal()
    return report_without_offers(settings, journal, journal.reject(actor=settings.actor, **given))
