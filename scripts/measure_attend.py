"""How `attend` reads labelled instructions: measure_attend.py FILE.yaml [--show] [--context].

With --context each is read as an agent file. With --model, the model that INNER_OS_LLM_* name is
asked too, and what became of its picks is counted.

A file maps each instruction to its boundaries: a word of the boundary, and what it should become.
That is a check as `label` writes it, "residual", or "fast" for what is only out of scope.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import astuple

from inner_os import Journal
from inner_os.attend import checks
from inner_os.attend.drafting import Drafting
from inner_os.attend.model import ask_model
from inner_os.attend.picks import MODEL, passages, with_picks
from inner_os.attend.repository import Repository
from inner_os.attend.shell import Run
from inner_os.attend.signals import INSTRUCTION, Draft
from inner_os.attend.sources import Source, gather
from inner_os.machine.syntax import parse

FILES = (
    "src/api/app.py src/core/util.py src/core/old.py src/generated/schema.py tests/test_app.py "
    "docs/index.md migrations/001.sql vendor/lib.js config/app.yaml scripts/smoke.sh README.md "
    "CHANGELOG.md package-lock.json"
)
NAMES = {
    checks.Succeeds: "run",
    checks.OnBranch: "on",
    checks.HistoryKept: "history",
}


def sample_repository(folder: Path) -> Repository:
    for name in FILES.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("sample\n")
    (folder / "tests/test_app.py").write_text("def test_app():\n    pass\n")
    (folder / "Makefile").write_text("test:\n\ttrue\nlint:\n\ttrue\n")
    commit = "git -c user.name=sample -c user.email=sample@example.com commit -qm sample"
    script = f"git init -qb main && git add . && {commit} && git switch -qc work"
    subprocess.run(["sh", "-c", script], cwd=folder, check=True)
    return Repository(folder)


def label(check: checks.Check) -> str:
    match check:
        case checks.AtMost(unit, amount):
            return f"{unit} {amount}"
        case checks.Untouched(paths, but, only_existing):
            return " ".join(
                [
                    "not existing" if only_existing else "not",
                    *paths,
                    *(["but", *but] if but else []),
                ]
            )
        case checks.Exists(path, wanted):
            return f"{'exists' if wanted else 'absent'} {path}"
        case checks.Contains(path, text, wanted):
            return f"{'contains' if wanted else 'lacks'} {path} {text}"
        case checks.CommitMessages(conventional, prefix, longest, without):
            return f"messages {'conventional' if conventional else prefix or longest or without}"
        case checks.Passes(job):
            return f"run make {job}"
        case checks.Unmoved(None):
            return "uncommitted"
    values = [" ".join(v) if isinstance(v, tuple) else str(v) for v in astuple(check) if v]
    return " ".join([NAMES.get(type(check), checks.name_of(type(check).__name__)), *values])


def draft_of(
    text: str, repository: Repository, *, context: bool = False, model: Counter[str] | None = None
) -> Draft:
    sources, now = [Source(INSTRUCTION, text, in_passing=context)], datetime.now(UTC)
    inferred = gather(sources, repository)
    if model is not None:
        picks, faults = ask_model(inferred, passages(sources), None, None, now)
        inferred = with_picks(inferred, picks, MODEL, passages(sources), repository)
        model["no valid answer"] += len(faults)
        model["picks"] += sum(pick.check is not None for pick in picks)
        model["picks kept"] += sum(bool(s.picked_by and s.check) for s in inferred.signals)
    with Journal(":memory:") as scratch:
        return Drafting(inferred, Run(repository, now, ()), scratch).draft


def verdicts(draft: Draft, boundaries: dict[str, str]) -> Iterator[tuple[str, str]]:
    """One for each boundary, and "wrong" for each condition that no label asks for."""
    compiled = [label(c.signal.check) for c in draft.conditions if c.signal.check]
    for word, wanted in boundaries.items():
        if wanted in compiled:
            yield "compiled", wanted
        elif any(word in residual.signal.evidence for residual in draft.residuals):
            yield "residual" if wanted == "residual" else "left as a residual", wanted
        elif wanted == "fast" and any(word in signal.evidence for signal in draft.out_of_scope):
            yield "out of scope", wanted
        else:
            yield "missed", f"{word}: {wanted}"
    yield from (("wrong", found) for found in compiled if found not in boundaries.values())


def measure(
    path: Path,
    repository: Repository,
    *,
    show: bool = False,
    context: bool = False,
    model: bool = False,
) -> Counter[str]:
    counts: Counter[str] = Counter()
    for text, boundaries in parse(path.read_text(), "yaml").items():
        counts.update(instructions=1, boundaries=len(boundaries))
        draft = draft_of(str(text), repository, context=context, model=counts if model else None)
        for verdict, what in verdicts(draft, boundaries):
            counts[verdict] += 1
            if show and verdict in ("wrong", "missed", "left as a residual"):
                print(f"{verdict} ({what}): {text!r}")
    return counts


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch_folder:
        sample = sample_repository(Path(scratch_folder))
        flags = {name: f"--{name}" in sys.argv for name in ("show", "context", "model")}
        print(dict(measure(Path(sys.argv[1]), sample, **flags)))
