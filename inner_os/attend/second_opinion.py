"""Boundaries that a model finds and the rules did not. It can only quote them."""

from __future__ import annotations

from datetime import datetime
from enum import StrEnum

from attrs import frozen

from inner_os.attend.signals import Kind, Signal, Velocity
from inner_os.attend.sources import Source
from inner_os.journal.journal import Journal
from inner_os.judgment import judge
from inner_os.text import show

_MAX_PROMPT_CHARACTERS = 24_000
_PROMPT = """\
Someone is about to let a coding agent run unattended. List the boundaries that their text sets on \
the run, apart from those already found. Copy each one's evidence from the text word for word. Do \
not list the task itself. Velocity is "slow" if a breach shows when the run stops, "fast" if it \
must be caught before an action, and "split" if both.

Already found:
{found}

The text:
{text}
"""


class Speed(StrEnum):
    SLOW = "slow"
    FAST = "fast"
    SPLIT = "split"


@frozen
class Quoted:
    kind: Kind
    evidence: str
    velocity: Speed = Speed.SLOW


@frozen
class Opinion:
    signals: list[Quoted]
    confidence: float


def ask_model(
    sources: list[Source],
    known: list[Signal],
    journal: Journal | None,
    actor: str | None,
    at: datetime,
) -> tuple[list[Signal], str | None]:
    """The new signals, and why there are none if the model gave no valid answer."""

    def source_of(quoted: Quoted) -> str | None:
        words = _one_line(quoted.evidence)
        return next((s.name for s in sources if words and words in _one_line(s.text)), None)

    def misquoted(opinion: Opinion) -> str | None:
        invented = [quoted.evidence for quoted in opinion.signals if not source_of(quoted)]
        return f"the evidence {show(invented[0])} is not in the text" if invented else None

    prompt = _PROMPT.format(
        found="\n".join(f"- {signal.evidence}" for signal in known)[:_MAX_PROMPT_CHARACTERS],
        text="\n\n".join(source.text for source in sources)[:_MAX_PROMPT_CHARACTERS],
    )
    judgment = judge(
        prompt,
        Opinion,
        Opinion([], 0.0),
        use="attend",
        journal=journal,
        actor=actor,
        at=at,
        check=misquoted,
    )
    added: list[Signal] = []
    for quoted in judgment.answer.signals:
        evidence = _one_line(quoted.evidence)
        if not any(evidence.rstrip(".") in _one_line(s.evidence) for s in (*known, *added)):
            # The rules never compile a model's quote: cutting off a "don't" would reverse it.
            reason = "the model found this, and only you can say what would check it"
            source = f"{source_of(quoted)}, by the model"
            velocity = Velocity(quoted.velocity.value)
            added.append(
                Signal(quoted.kind, velocity, reason=reason, evidence=evidence, source=source)
            )
    return added, judgment.reason if judgment.rung == "default" else None


def _one_line(text: str) -> str:
    return " ".join(text.split())
