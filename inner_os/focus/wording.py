"""A model's wording of a micro-step. The decision and the type of step are already settled."""

from __future__ import annotations

import json
import re

from attrs import frozen

from inner_os.aggregates.fatigue_policy import MICRO_STEPS, micro_step
from inner_os.aggregates.fatigue_terms import Verdict
from inner_os.focus.day import Focus, Status
from inner_os.judgment import Judgment, judge, model_configured
from inner_os.text import show

_LONGEST = 140
_MORE_THAN_ONE = re.compile(r"\b(and|or|then|also)\b|;|[.!?]\s+\S", re.IGNORECASE)


@frozen
class Wording:
    step: str
    confidence: float


def word_micro_step(focus: Focus, status: Status) -> Judgment[Wording] | None:
    """None if there is no model, or if the last tick proposed no work."""
    ruling, block = status.data.last_tick, status.data.block
    if not (ruling and block and ruling.output.decision is Verdict.CONTINUE and model_configured()):
        return None
    plain = MICRO_STEPS[micro_step(ruling.inputs)]
    opening = " ".join(plain.split()[:2])
    work = {"goal": block.exit_condition[:500], "avoid": ", ".join(block.illegal_moves)[:500]}
    prompt = (
        f"A tired person is working on this: {json.dumps(work, ensure_ascii=False)}\n"
        f"Their next micro-step is: {plain}\n"
        f'Reword that step so that it fits their goal. Begin with "{opening}". Give one action '
        'that can start within a minute, in one short sentence, without "and" or "or". '
        "Give your confidence from 0 to 1."
    )
    return judge(
        prompt,
        Wording,
        Wording(ruling.output.next_micro_step, 0.0),
        use="micro_step",
        journal=focus.journal,
        stream=focus.stream,
        actor=focus.actor,
        at=ruling.at,
        check=lambda answer: _fault(answer.step.strip(), verb=plain.split()[0]),
    )


def _fault(step: str, verb: str) -> str | None:
    if not re.match(rf"{verb} (1|one|a|an) \S", step, re.IGNORECASE):
        return f"the step must begin with {show(f'{verb} 1')}"
    if len(step) > _LONGEST or not step.isprintable():
        return f"the step must be one line of at most {_LONGEST} characters"
    if _MORE_THAN_ONE.search(step):
        return 'the step must be one action in one sentence, without "and", "or" or "then"'
    return None
