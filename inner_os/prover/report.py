"""A proof in words, for the command line and for a failing test."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from inner_os.prover.results import Proof, Step


def lines(proof: Proof, fields: Callable[[Mapping[str, Any]], str]) -> Iterator[tuple[str, str]]:
    """Each line's label, which is empty under a heading, and its text. `fields` writes data."""

    def shown(steps: Sequence[Step]) -> Iterator[tuple[str, str]]:
        for step in steps:
            yield from (("", line) for line in step.commands)
            yield "", f"  # {step.state}" + f": {fields(step.data)}" * bool(step.data)

    for result in proof.results:
        yield result.verdict, " ".join(result.invariant.split())
        if result.why:
            yield "", f"# {result.why}"
        yield from shown(result.steps)
    told = [result.steps for result in proof.results if result.steps]
    for finding in proof.findings:
        yield finding.kind.replace("_", " "), finding.message
        count = len(finding.steps)
        if count and told[-1:] == [finding.steps]:
            yield "", "# by the steps above"
        elif count and told and told[-1][:count] == finding.steps:
            yield "", f"# by the first {count} steps above"
        else:
            yield from shown(finding.steps)
            told += [finding.steps] * bool(count)
    yield from (("unsettled", each) for each in proof.unsettled)
