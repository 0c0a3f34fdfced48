"""The questions of `focus`. They go to standard error, and one letter answers most."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import NamedTuple

import click

from inner_os.aggregates.fatigue_terms import Mode, Pattern, Result
from inner_os.cli.output import ask_line

_RESULTS = {
    **dict.fromkeys(("yes", "pass"), Result.PASS),
    **dict.fromkeys(("no", "fail"), Result.FAIL),
    **dict.fromkeys(("unsure", "?"), Result.UNSURE),
}


class Boundary(NamedTuple):
    pattern: str
    goal: str
    illegal: tuple[str, ...]


def on_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def _needed(option: str, question: str) -> str:
    if not on_terminal():
        raise click.UsageError(f"Missing option '{option}'.", click.get_current_context())
    while not (answer := ask_line(question)):
        pass
    return answer


def _choice(option: str, question: str, answers: Mapping[str, str]) -> str:
    # A slip is asked again, not guessed at: a wrong mode would last all day.
    while True:
        typed = _needed(option, question).lower()
        for word, answer in answers.items():
            if word.startswith(typed):
                return answer


def mode() -> str:
    question = "How are you? [g]reen: fresh, [y]ellow: tired, [r]ed: spent:"
    return _choice("--mode", question, {mode.lower(): mode for mode in Mode})


def block(pattern: str | None, goal: str | None, illegal: tuple[str, ...]) -> Boundary:
    if pattern is None:
        question = "What kind of block? [s]yl: the task itself, [c]tx: work around it:"
        pattern = _choice("--class", question, {kind.lower(): kind for kind in Pattern})
    if goal is None:
        goal = _needed("--exit", "What ends it?")
    return Boundary(pattern, goal, illegal or (_needed("--illegal", "What will you not do?"),))


def took_reset(length: str) -> bool:
    question = f"A {length} reset was due. Did you take it? [y/n]"
    return _choice("reset", question, {"yes": "yes", "no": "no"}) == "yes"


def otests(questions: Mapping[str, str]) -> dict[str, str]:
    """The outcomes up to the first that is no pass. More could not change the decision."""
    results = {}
    for name, question in questions.items():
        results[name] = _choice("--otest", f"{question} [y/n/?]", _RESULTS)
        if results[name] != Result.PASS:
            break
    return results
