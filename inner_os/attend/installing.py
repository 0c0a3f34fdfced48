"""The hook's entry in a Claude Code settings file."""

from __future__ import annotations

import math
import re
import shlex
import sys
from importlib.resources import files
from pathlib import Path
from typing import Any

from inner_os.attend.goals_file import read_goals, read_json, write_json
from inner_os.attend.records import Records
from inner_os.attend.sources import read_text
from inner_os.errors import BadInput

_OURS = "-m inner_os goals hook"
_START_UP_SECONDS = 30


def hook_entry(file: Path, cap: int | None, seconds: float) -> dict[str, Any]:
    # The harness's PATH may lack `inner-os`. -P keeps the agent's own files from being imported.
    command = f"{shlex.quote(sys.executable)} -P {_OURS} {shlex.quote(str(file.absolute()))}"
    command += f" --timeout {seconds:g}" + (f" --cap {cap}" if cap else "")
    # The harness lets the agent stop if the hook runs out of time, so it must outlast its checks.
    timeout = math.ceil(seconds * (len(read_goals(file).goals) + 1)) + _START_UP_SECONDS
    return {"type": "command", "command": command, "timeout": timeout}


def with_entry(settings: Any, entry: dict[str, Any]) -> dict[str, Any]:
    """The settings with this entry, in place of an earlier one for the same goals file."""
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    groups = hooks.get("Stop", []) if isinstance(hooks, dict) else None
    if hooks is None or not isinstance(groups, list):
        raise BadInput('it must be an object, with "hooks" an object and "Stop" in that a list')
    kept, placed = [], False
    for group in groups:
        if isinstance(group, dict) and isinstance(old := group.get("hooks"), list):
            placed = placed or any(_same_goals(hook, entry) for hook in old)
            group = group | {"hooks": [entry if _same_goals(h, entry) else h for h in old]}
        kept.append(group)
    return {**settings, "hooks": hooks | {"Stop": kept if placed else [*kept, {"hooks": [entry]}]}}


def _same_goals(hook: Any, entry: dict[str, Any]) -> bool:
    def goals_file(command: object) -> str:
        return str(command).partition(_OURS)[2].rpartition(" --timeout ")[0]

    return isinstance(hook, dict) and goals_file(hook.get("command")) == goals_file(
        entry["command"]
    )


def install(file: Path, settings: Path, cap: int | None, seconds: float) -> bool:
    """Start afresh on the goals as they now stand. Gives whether the settings had to change."""
    changed = _merge_into(settings, hook_entry(file, cap, seconds))
    records = Records(file)
    records.confirm(read_goals(file))
    records.forget_sessions()
    return changed


def place_skill(folder: Path) -> tuple[Path, bool]:
    """Where the skill is, and whether it had to be written. One that differs is never replaced."""
    path, text = folder / "attend" / "SKILL.md", files(__package__).joinpath("SKILL.md").read_text()
    if path.exists():
        if read_text(path) != text:
            raise BadInput(f"{path} is there already, and differs; remove it to get this one")
        return path, False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from None
    return path, True


def _merge_into(path: Path, entry: dict[str, Any]) -> bool:
    text = read_text(path) if path.exists() else ""
    before = read_json(path) if text.strip() else {}
    try:
        after = with_entry(before, entry)
    except BadInput as error:
        raise BadInput(f"{path} is not a settings file: {error}") from None
    if after != before:
        indent = re.search(r"^[ \t]+(?=\S)", text, re.MULTILINE)
        write_json(path, after, indent[0] if indent else 2)
    return bool(after != before)
