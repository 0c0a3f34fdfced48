"""Loading a machine from whatever a caller has: a file, a typed declaration or a `Machine`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from inner_os.documents import read_document
from inner_os.errors import BadInput
from inner_os.machine import Aggregate, Machine
from inner_os.text import show

MachineSource = str | os.PathLike[str] | Machine | Aggregate[Any, Any, Any]


def load_machine(source: MachineSource) -> Machine:
    """The checked machine in a YAML, TOML or JSON file, or of a typed declaration."""
    if isinstance(source, Aggregate):
        return source.compile()
    from inner_os.machine.files import checked_again, parse_machine

    if isinstance(source, Machine):
        return checked_again(source)
    if not isinstance(source, str | os.PathLike):
        raise BadInput(f"a machine is a path or a declared machine, not {show(repr(source))}")
    path = Path(source)
    syntax = {".toml": "toml", ".json": "json", ".scxml": "scxml"}.get(path.suffix.lower(), "yaml")
    return parse_machine(read_document(path), syntax, path.stem)
