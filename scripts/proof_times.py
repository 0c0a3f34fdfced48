"""How long `inner-os prove` takes beside `inner-os check`, each as a whole process."""

from __future__ import annotations

import json
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import races

STATES = 200


def long_machine(limit: int) -> dict[str, Any]:
    """Each step forward adds 1 to 3, and each step back takes 3 off. The most at the end is 597."""
    states, steps = [f"s{n}" for n in range(STATES)], list[dict[str, Any]]()
    for n in range(1, STATES):
        on = {"conditions": ["1 <= cmd.n <= 3"], "set": {"sum": "data.sum + cmd.n"}}
        back = {"set": {"sum": "data.sum - 3"}}
        steps.append({"trigger": "on", "source": states[n - 1], "dest": states[n], **on})
        steps.append({"trigger": "back", "source": states[n], "dest": states[n - 1], **back})
    return {
        "name": "long",
        "states": states,
        "initial": states[0],
        "data": {"sum": 0},
        "commands": {"on": {"n": "int"}},
        "transitions": steps,
        "invariants": [f"state != '{states[-1]}' or data.sum <= {limit}"],
    }


def _run(command: str, file: Path) -> tuple[float, Any]:
    started = time.perf_counter()
    words = races.command_line("ours", ":memory:", command, file, "--json")
    printed = subprocess.run(words, capture_output=True, check=False).stdout
    return time.perf_counter() - started, json.loads(printed)


def rows(folder: Path, rounds: int) -> Iterator[list[str]]:
    yield ["machine", "check, s", "prove, s", "ratio", "verdicts"]
    examples = sorted((races.HERE.parent / "examples").rglob("*.yaml"))
    files = [each for each in examples if "\ntransitions:" in each.read_text()]
    for name, limit in (("kept", 3 * STATES - 3), ("broken", 3 * STATES - 4)):
        files.append(folder / f"{STATES} states, {name}.json")
        files[-1].write_text(json.dumps(long_machine(limit)))
    for file in files:
        runs = [(_run("check", file), _run("prove", file)) for _ in range(rounds)]
        check, prove = (median(took for took, _ in side) for side in zip(*runs, strict=True))
        proof = runs[-1][1][1]
        said = [each["verdict"] for each in proof["results"]]
        said += [each["kind"] for each in proof["findings"]]
        said += ["unsettled" for _ in proof["unsettled"]]
        cells = f"{check:.2f}", f"{prove:.2f}", f"{prove / check:.1f}"
        name = f"the shop's {file.stem}" if "django_shop" in file.parts else file.stem
        yield [name, *cells, ", ".join(said) or "no finding"]
