"""A repository's own commands: to test, lint, build and check types, and its backlog's checks."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
from pathlib import Path

from inner_os.attend.repository import Repository
from inner_os.attend.shell import Uncheckable
from inner_os.documents import read_document
from inner_os.errors import BadInput
from inner_os.loop.intent import FILE_NAME
from inner_os.loop.intent_file import read_intent

_BY_MANIFEST = {
    "Cargo.toml": {"test": "cargo test", "build": "cargo build", "lint": "cargo clippy"},
    "go.mod": {"test": "go test ./...", "build": "go build ./...", "lint": "go vet ./..."},
    "pom.xml": {"test": "mvn test", "build": "mvn package"},
    "gradlew": {"test": "./gradlew test", "build": "./gradlew build"},
    "mix.exs": {"test": "mix test", "build": "mix compile"},
    ".rspec": {"test": "bundle exec rspec"},
}
_PYTHON_TEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")


def own_command(repository: Repository, job: str) -> str | None:
    """`job` is "test", "lint", "build" or "typecheck". What the project spells out comes first."""
    root = repository.root
    names = ("typecheck", "type-check") if job == "typecheck" else (job,)
    for name in (f"scripts/{job}", f"script/{job}", f"bin/{job}", job, f"run_{job}s"):
        for script in (name, f"{name}.sh"):
            if (root / script).is_file() and os.access(root / script, os.X_OK):
                return f"./{script}"
    for file, runner in (("Makefile", "make"), ("makefile", "make"), ("justfile", "just")):
        if re.search(rf"^{job}\s*:(?!=)", _text(root / file), re.MULTILINE):
            return f"{runner} {job}"
    if script := next((name for name in names if _has_node_script(root, name)), ""):
        locks = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}
        runner = next((name for lock, name in locks.items() if (root / lock).exists()), "npm")
        return f"{runner} test" if job == "test" else f"{runner} run {script}"
    for manifest, commands in _BY_MANIFEST.items():
        if (root / manifest).exists() and job in commands:
            return commands[job]
    return _python_tests(repository) if job == "test" else None


def backlog_condition(repository: Repository, item: str) -> tuple[str, str]:
    """The item's own check, copied now. Its state is no use: only a person can close an item."""
    folders = [repository.folder, *repository.folder.parents]
    files = [f / FILE_NAME for f in folders if f.is_relative_to(repository.root)]
    if not (file := next(filter(Path.exists, files), None)):
        raise Uncheckable(f"there is no {FILE_NAME} here to give backlog/{item} a check")
    try:
        backlog = read_intent(file).backlog
    except BadInput as error:
        raise Uncheckable(f"{FILE_NAME} cannot be read: {error}") from None
    stream, seen = f"backlog/{item}", set()
    while stream not in seen and stream in backlog and (check := backlog[stream].check):
        if check.kind == "backlog":
            seen.add(stream)
            stream = f"backlog/{check.subject}"
            continue
        command = check.subject if check.kind == "run" else f"test -e {shlex.quote(check.subject)}"
        if (folder := repository.relative(file.parent)) not in (".", None):
            command = f"cd {shlex.quote(f'./{folder}')} || exit; {command}"
        return f"backlog/{item} is done: {check}", command
    raise Uncheckable(f"{FILE_NAME} gives {stream} no file or command as its done_when")


def _text(path: Path) -> str:
    try:
        return read_document(path)
    except BadInput:
        return ""


def _has_node_script(root: Path, job: str) -> bool:
    try:
        # `npm init` writes a test script that only fails.
        return "no test specified" not in json.loads(_text(root / "package.json"))["scripts"][job]
    except (ValueError, LookupError, TypeError):
        return False


def _python_tests(repository: Repository) -> str | None:
    root = repository.root
    tests = sorted(filter(_PYTHON_TEST.search, repository.entries))
    configured = any((root / name).exists() for name in ("pytest.ini", "conftest.py")) or any(
        "pytest" in _text(root / name) for name in ("pyproject.toml", "setup.cfg", "tox.ini")
    )
    if not tests and not configured:
        return None
    own = [path for path in (".venv/bin/python", "venv/bin/python") if (root / path).exists()]
    python = own[0] if own else "python3"
    if not configured and all("TestCase" in _text(root / test) for test in tests):
        folder = tests[0].partition("/")[0]
        start = f" -s {folder}" if folder in ("test", "tests") else ""
        return f"{python} -m unittest discover{start}"
    # A pytest installed apart from the Python on PATH (by pipx, say) cannot be run as its module.
    pytest, beside = shutil.which("pytest"), shutil.which("python3") or ""
    apart = pytest and not own and Path(pytest).parent != Path(beside).parent
    return "pytest" if apart else f"{python} -m pytest"
