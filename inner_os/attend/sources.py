"""Gathering signals: from a boundary map first, then the instruction, then background files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from inner_os.attend.inference import Inferred, infer
from inner_os.attend.repository import Repository
from inner_os.attend.signals import INSTRUCTION
from inner_os.documents import read_document
from inner_os.errors import BadInput, InvalidDefinition
from inner_os.machine.syntax import parse

_AGENT_FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_IMPORT = re.compile(r"(?m)^(?:- )?@(\S+\.md)[ \t]*$")
_SYNTAXES = {".json": "json", ".yaml": "yaml", ".yml": "yaml", ".toml": "toml"}


class Source(NamedTuple):
    name: str
    text: str
    in_passing: bool = False


def read_text(path: Path) -> str:
    try:
        text = read_document(path)
    except InvalidDefinition as error:
        raise BadInput(f"cannot read {path}: {error}") from None
    if "\0" in text:
        raise BadInput(f"cannot read {path}: it is not text")
    return re.sub(r"\r\n?", "\n", text)


def agent_files(repository: Repository) -> list[Path]:
    """Those from the root down to the working folder, and what they import with a line "@path"."""
    folders = [repository.folder, *repository.folder.parents]
    inside = [folder for folder in reversed(folders) if folder.is_relative_to(repository.root)]
    waiting, found = [folder / name for folder in inside for name in _AGENT_FILES], []
    for path in waiting:
        # A link out of the repository could hand any file of the user's to a model.
        if os.path.isfile(path) and repository.relative(path) and path.resolve() not in found:
            found.append(path.resolve())
            waiting += [path.parent / name for name in _IMPORT.findall(_agent_file(path))]
    return [Path(os.path.relpath(path, repository.folder)) for path in found]


def _agent_file(path: Path) -> str:
    try:
        return read_text(path)
    except BadInput as error:
        raise BadInput(f"{error}; --no-agent-files leaves it out") from None


def read_sources(text: str, context: Sequence[Path], boundary_map: Path | None) -> list[Source]:
    if not text.strip() and not context and not boundary_map:
        raise BadInput("the instruction is empty; say what the run may do and when it is done")
    # Bytes that were not text on the command line could be neither stored nor written out.
    sources = [Source(INSTRUCTION, text.encode(errors="replace").decode())]
    if boundary_map:
        sources.insert(0, Source(str(boundary_map), _map_as_prose(boundary_map)))
    # CLAUDE.md is often a copy of AGENTS.md.
    names = {read_text(path): str(path) for path in context}
    return sources + [Source(name, text, in_passing=True) for text, name in names.items()]


def gather(sources: list[Source], repository: Repository) -> Inferred:
    gathered = Inferred()
    for source in sources:
        inferred = infer(source.text, source.name, repository, in_passing=source.in_passing)
        gathered.signals += dict.fromkeys(inferred.signals)
        gathered.passed_over += inferred.passed_over
        gathered.requests += inferred.requests
        gathered.background += inferred.background
    return gathered


def _map_as_prose(path: Path) -> str:
    """A map is evidence like any other text: no layout is demanded of it."""
    text = read_text(path)
    if not (syntax := _SYNTAXES.get(path.suffix.lower())):
        return text
    try:
        return "\n\n".join(_entries(parse(text, syntax), ""))
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def _entries(node: Any, label: str) -> Iterator[str]:
    if isinstance(node, list):
        for item in node:
            yield from _entries(item, label)
    elif isinstance(node, dict):
        if quoted := node.get("evidence"):
            yield from _entries(quoted, "")
        elif isinstance(name := node.get("domain", node.get("path")), str):
            rest = [value for value in node.values() if value is not name]
            yield from _entries(rest, name)
        else:
            for key, value in node.items():
                name = key.replace("_", " ") if key.replace("_", "").isalpha() else key
                yield from _entries(value, label if key in ("classification", "paths") else name)
    elif node:
        yield f"{label}: {node}" if label else str(node)
