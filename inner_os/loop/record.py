"""What is so, according to the journal, and the narrow view of it that the loop is handed."""

from __future__ import annotations

from datetime import datetime
from typing import TypedDict

from inner_os.decider.outcomes import Outcome
from inner_os.journal.journal import Journal
from inner_os.journal.notes import kept_notes
from inner_os.journal.views import Instance, Proposal
from inner_os.machine.people import LOOP
from inner_os.machine.values import Fields

# Notes of type "declared" list the streams that an intent file has named.
INTENT_NOTES = "notes:intent"
MODE_NOTES = "notes:mode"

Recorded = Instance[str, Fields]


class Proposer:
    """It reads and proposes. Nothing reached through it can change an instance."""

    __slots__ = ("__at", "__journal")

    def __init__(self, journal: Journal, at: datetime | None = None) -> None:
        self.__journal = journal
        self.__at = at

    def instances(self) -> dict[str, Recorded]:
        return instances(self.__journal, "backlog", "dimension", "proof")

    def declared(self) -> set[str]:
        return declared(self.__journal)

    def proposals(self) -> list[Proposal]:
        """The loop's own, decided ones too."""
        return [proposal for proposal in self.__journal.proposals() if proposal.proposer == LOOP]

    def propose(
        self, stream: str, trigger: str, args: Fields, why: str, evidence: Fields
    ) -> Outcome:
        return self.__journal.propose(
            stream, trigger, args, actor=LOOP, why=why, evidence=evidence, at=self.__at
        )


def instances(journal: Journal, *machines: str) -> dict[str, Recorded]:
    found = (summary for machine in machines for summary in journal.instances(machine))
    return {summary.stream: journal.state(summary.stream) for summary in found}


def next_state(state: str, plan: Fields) -> str | None:
    """Where a dimension's next step leads, while it is short of its desired state."""
    states: list[str] = plan["states"]
    ahead = states[states.index(state) + 1 : states.index(plan["desired"]) + 1]
    return ahead[0] if ahead else None


class _Declared(TypedDict):
    streams: list[str]


def declared(journal: Journal) -> set[str]:
    notes = kept_notes(journal, INTENT_NOTES, {"declared": _Declared})
    return {stream for note in notes for stream in note.details["data"]["streams"]}


def id_of(stream: str) -> str:
    return stream.partition("/")[2]
