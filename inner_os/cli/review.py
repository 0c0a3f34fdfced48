"""`review`: the pending proposals, one at a time, on a terminal."""

from __future__ import annotations

import sys
from collections import Counter

import click

from inner_os import Proposal, Refused
from inner_os.cli import completions
from inner_os.cli.keys import key_file_option, load_key
from inner_os.cli.outcomes import report_without_offers
from inner_os.cli.output import hint, say, styled
from inner_os.cli.proposals import show_proposal
from inner_os.cli.settings import Settings, command
from inner_os.errors import BadInput
from inner_os.journal.clock import instant
from inner_os.journal.inputs import actor_or_default

_ANSWERS = ("approve", "reject", "leave", "quit")


@command("review", "review", "review --key-file ~/.ssh/id_ed25519")
@click.argument("stream", required=False, shell_complete=completions.streams)
@click.option("--at", metavar="TIME", help="When they were decided. Default: now.")
@key_file_option
def review(settings: Settings, stream: str | None, at: str | None, key_file: str | None) -> int:
    """Approve, reject or leave each pending proposal in turn."""
    # The time is read first, so that nobody answers in vain.
    when, journal = instant(at), settings.journal()
    ids = [proposal.id for proposal in journal.pending(stream)]
    if settings.as_json or not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise BadInput(
            "review asks questions, so it needs a terminal and prints no JSON; "
            "in a script use `inner-os pending`, `approve` and `reject`"
        )
    if not ids:
        say("nothing is pending")
        return 0
    key = load_key(key_file)
    holders = {witness.public_key: witness.name for witness in journal.witnesses()}
    # One person for the whole sitting: a rejection is not signed, so it would go by the login name.
    actor = actor_or_default(settings.actor, holders.get(key.public_key) if key else None)
    if holders and not key:
        say("this journal has witness keys, so approving needs: inner-os review --key-file KEY")
    hint("answer with a letter, and a note after it if you like. Enter alone leaves it pending")
    tally: Counter[str] = Counter()
    for number, proposal_id in enumerate(ids, 1):
        # Read again: an earlier answer, or another person, may have decided it or made it stale.
        proposal = journal.proposal(proposal_id)
        if proposal.status != "pending":
            continue
        say()
        say(styled(f"{number} of {len(ids)}", dim=True))
        show_proposal(journal, proposal)
        answer, note = _ask(proposal)
        if answer == "quit":
            break
        if answer != "leave":
            outcome = (
                journal.approve(proposal_id, actor=actor, note=note, at=when, key=key)
                if answer == "approve"
                else journal.reject(proposal_id, actor=actor, note=note, at=when)
            )
            report_without_offers(settings, journal, outcome)
            tally["refused" if isinstance(outcome, Refused) else answer] += 1
    left = len(journal.pending(stream))
    say()
    say(f"{tally['approve']} approved, {tally['reject']} rejected, {left} still pending")
    return 1 if tally["refused"] else 0


def _ask(proposal: Proposal) -> tuple[str, str | None]:
    offered = [answer for answer in _ANSWERS if not (proposal.stale and answer == "approve")]
    question = ", ".join(f"[{answer[0]}]{answer[1:]}" for answer in offered)
    while True:
        typed = click.prompt(question, "leave", show_default=False, prompt_suffix="? ")
        word, _, note = (typed.strip() or "leave").partition(" ")
        for answer in offered:
            if word.lower() in (answer, answer[0]):
                return answer, note.strip() or None
