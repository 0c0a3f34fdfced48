"""Measure the ladder on the model that INNER_OS_LLM_* name. See docs/apps/models.md."""

from __future__ import annotations

import sys
from collections import Counter
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any

import click

from inner_os import Journal
from inner_os.judgment import model_configured, suggest

EXPENSE = Path(__file__).parent.parent / "examples" / "expense.yaml"
PURPOSES = ["train ticket", "hotel", "team lunch", "printer ink", "taxi", "course fee", "books"]
# The commands after `submit`, a context, and the trigger it calls for. All are model-written.
SITUATIONS = [
    ([], "The receipt is attached and matches the amount.", "accept"),
    ([], "The same claim was already paid last month.", "decline"),
    ([], "The claimant wants to take it back and correct the amount.", "withdraw"),
    (["accept"], "Today is the payment run, and the bank details are confirmed.", "pay"),
    (["accept"], "The receipt turned out to be forged.", "decline"),
    (["withdraw"], "The claimant wants to send it in again, for 75.", "submit"),
]


def judged(journal: Journal, number: int, commands: list[str], context: str) -> dict[str, Any]:
    """The record of one suggestion for a new claim, with the trigger that it proposed."""
    stream = f"expense/{number}"
    claim = {"amount": 10 + number * 7 % 90, "purpose": PURPOSES[number % len(PURPOSES)]}
    journal.submit(stream, "submit", claim, actor="claimant")
    for trigger in commands:
        journal.submit(stream, trigger, actor="clerk")
    made = suggest(journal, stream, context=context, actor="clerk")
    (note,) = (event for event in journal.history(stream) if event.kind == "note")
    proposed = made.proposal and journal.proposal(made.proposal).trigger
    return {**note.details["data"], "trigger": proposed}


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.1%})" if whole else "none"


@click.command(help=__doc__)
@click.option("--judgments", default=60, type=click.IntRange(1), show_default=True)
def main(judgments: int) -> None:
    if not model_configured():
        raise click.UsageError("set INNER_OS_LLM_URL and INNER_OS_LLM_MODELS")
    records, apt = [], 0
    with Journal(":memory:") as journal:
        journal.define(EXPENSE, actor="clerk")
        for number, (commands, context, wanted) in enumerate(islice(cycle(SITUATIONS), judgments)):
            records.append(record := judged(journal, number, commands, context))
            apt += record["trigger"] == wanted
            print(number + 1, *record.values(), file=sys.stderr)

    # With no retry, a judgment is its first attempt. So both columns are of the same replies.
    first = Counter(record["faults"][0] for record in records if record["faults"])
    last = Counter(record["faults"][-1] for record in records if record["rung"] == "default")
    print("| defaulted | with no retry | with the ladder |\n|---|---|---|")
    print(f"| in all | {share(first.total(), judgments)} | {share(last.total(), judgments)} |")
    for cause in ("unreadable", "invalid", "unsure", "failed"):
        print(f"| {cause} | {share(first[cause], judgments)} | {share(last[cause], judgments)} |")
    print("\nrungs:", dict(Counter(record["rung"] for record in records)))
    print("requests:", sum(record["attempts"] for record in records))
    print(f"median seconds a judgment: {median(record['seconds'] for record in records):.1f}")
    print("answers with the trigger called for:", share(apt, judgments - last.total()))


if __name__ == "__main__":
    main()
