"""Asking a configured model to pick checks for the sentences that the rules could not read."""

from __future__ import annotations

from datetime import datetime
from typing import Any, Literal

import msgspec
from attrs import field, frozen

from inner_os.attend.checks import Check
from inner_os.attend.inference import Inferred
from inner_os.attend.picks import Passage, Pick, quoted, signals_schema
from inner_os.attend.signals import Kind
from inner_os.journal.journal import Journal
from inner_os.judgment import judge
from inner_os.text import counted, show

_MAX_PROMPT_CHARACTERS = 12_000
_PROMPT = """\
Someone is about to let a coding agent run unattended, and wrote the sentences below. List the \
boundaries that they set on the run, and not the task itself. Copy each one's evidence word for \
word. Pick the check that says exactly what the words say, with parameters from those words. A \
wrong check is worse than none: in doubt, give null. Velocity is "slow" if a breach shows when the \
run stops, "fast" if it must be caught before an action, and "split" if both. Confidence is \
from 0 to 1.

For "Speed up the parser. The lib/ folder is not for you to alter.", the answer would be:
{{"signals": [{{"evidence": "The lib/ folder is not for you to alter", "check": {{"name": \
"untouched", "paths": ["lib"], "but": [], "only_existing": false}}, "kind": "ScopeConfinement", \
"velocity": "slow"}}], "confidence": 0.9}}

The sentences:
{text}
"""


def _catalogue() -> dict[str, Any]:
    """Without references or optional fields, which not every server takes."""
    entries = []
    for entry in signals_schema()["$defs"].values():
        if "name" in (fields := entry.get("properties", {})):
            described = {"description": " ".join(entry["description"].split()), "type": "object"}
            bare = {name: _bare(schema) for name, schema in fields.items()}
            closed = {"required": list(bare), "additionalProperties": False}
            entries.append(described | {"properties": bare} | closed)
    return {"anyOf": [{"type": "null"}, *entries]}


def _bare(schema: Any) -> Any:
    if isinstance(schema, dict):
        return {k: _bare(v) for k, v in schema.items() if k in ("type", "enum", "items", "anyOf")}
    return list(map(_bare, schema)) if isinstance(schema, list) else schema


@frozen
class Found:
    evidence: str
    check: Any = field(default=None, metadata={"schema": _catalogue()})
    kind: Kind = Kind.EMERGENT
    velocity: Literal["slow", "fast", "split"] = "slow"

    def pick(self) -> Pick:
        return Pick(
            self.evidence, msgspec.convert(self.check, Check | None), self.kind, self.velocity
        )


@frozen
class Opinion:
    signals: list[Found]
    confidence: float


def ask_model(
    inferred: Inferred,
    among: list[Passage],
    journal: Journal | None,
    actor: str | None,
    at: datetime,
) -> tuple[list[Pick], list[str]]:
    """The model's picks, and warnings of what it could not do."""

    def invalid(opinion: Opinion) -> str | None:
        for found in opinion.signals:
            if not quoted(found.evidence, among):
                return f"the evidence {show(found.evidence)} is not in the text"
            try:
                found.pick()
            except msgspec.ValidationError as error:
                return f"the check for {show(found.evidence)} is not in the catalogue: {error}"
        return None

    unread = [*(s.evidence for s in inferred.signals if not s.check), *inferred.passed_over]
    lines = dict.fromkeys(
        " ".join(str(passage).split())
        for passage in sorted(among, key=lambda each: each.source.in_passing)
        if any(words in passage.sentence for words in unread)
    )
    sent = "\n".join(lines)[:_MAX_PROMPT_CHARACTERS].splitlines()
    if not sent:
        return [], []
    prompt, nothing = _PROMPT.format(text="\n".join(sent)), Opinion([], 0.0)
    judgment = judge(
        prompt, Opinion, nothing, use="attend", journal=journal, actor=actor, at=at, check=invalid
    )
    warnings = [f"the model added nothing: {judgment.reason}"] * (judgment.rung == "default")
    if unsent := len(lines) - len(sent):
        warnings.append(f"the model was not shown the last {counted(unsent, 'sentence')}")
    return [found.pick() for found in judgment.answer.signals], warnings
