"""YAML, TOML and JSON to plain lists and dicts, with every scalar's spelling kept."""

from __future__ import annotations

import json
import re
import tomllib
import warnings
from contextlib import suppress
from decimal import Decimal
from math import isfinite
from typing import Any, Self

from inner_os.errors import BadInput
from inner_os.machine.arguments import without_repeated_keys
from inner_os.machine.times import real
from inner_os.machine.values import MAX_BYTES, MAX_DEPTH
from inner_os.text import show

# A nested state takes two levels, and the innermost may have notes.
_MOST_LEVELS = 2 * MAX_DEPTH + 8
_YAML_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_YAML_TAGS = "tag:yaml.org,2002:"
# tomllib slows down with the square of the number of parts in a dotted key.
_TOML_KEY = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_DEEP_TOML_KEY = rf"(?m)(?:^|[\[{{,])(?:[ \t]*+{_TOML_KEY}[ \t]*+\.){{{_MOST_LEVELS}}}"
_STRAY_NO_BREAK_SPACE = "(?m)(?:^[ -]*+|[:=] ?)\u00a0"


class Scalar(str):
    """Text as typed, for names such as `no` and `1.10`. `value` is what it means as data."""

    value: Any
    line: int | None

    def __new__(cls, text: str, value: Any, line: int | None = None) -> Self:
        scalar = super().__new__(cls, text)
        scalar.value = value
        scalar.line = line
        return scalar


def plain(node: Any) -> Any:
    """A parsed node as data."""
    if isinstance(node, dict):
        return {str.__str__(key): plain(item) for key, item in node.items()}
    if isinstance(node, list):
        return [plain(item) for item in node]
    return node.value if isinstance(node, Scalar) else node


def parse(text: str, syntax: str) -> Any:
    """Read `text` as "yaml", "toml" or "json", or raise BadInput."""
    try:
        if syntax == "yaml":
            return _parse_yaml(text)
        if syntax == "toml":
            if re.search(_DEEP_TOML_KEY, text):
                raise _too_deep()
            return _spelt(tomllib.loads(text, parse_float=_fraction))
        hook = without_repeated_keys
        return _spelt(json.loads(text, parse_float=_fraction, object_pairs_hook=hook))
    except BadInput:
        raise
    except (ValueError, OverflowError) as error:
        raise BadInput(f"not valid {syntax.upper()}: {error}{_unseen_cause(text)}") from None
    except RecursionError:
        raise _too_deep() from None


def _too_deep() -> BadInput:
    return BadInput(f"the file is nested past the limit of {MAX_DEPTH} levels")


def _unseen_cause(text: str) -> str:
    """Text that was copied from a web page looks right, and is not."""
    if found := re.search(_STRAY_NO_BREAK_SPACE, text):
        line = 1 + text.count("\n", 0, found.start())
        return f"; line {line} has a no-break space in place of a space"
    return ""


def _fraction(text: str) -> Scalar:
    return Scalar(text, _number(text))


def _number(text: str) -> float | Decimal:
    """A decimal if it has more digits than a float keeps."""
    near = float(text)
    is_kept = not (near and isfinite(near)) or Decimal(repr(near)) == Decimal(text)
    return near if is_kept else Decimal(text)


def _spelt(node: Any, levels: int = _MOST_LEVELS) -> Any:
    if not levels:
        raise _too_deep()
    if isinstance(node, dict):
        return {key: _spelt(item, levels - 1) for key, item in node.items()}
    if isinstance(node, list):
        return [_spelt(item, levels - 1) for item in node]
    if isinstance(node, Scalar):
        return node
    return Scalar(show(node) if isinstance(node, bool | None) else str(node), node)


def _parse_yaml(text: str) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import MarkedYAMLError, YAMLError

    reader = YAML(typ="safe", pure=True)
    # Its scanner slows down with the square of the depth, so it must stop early.
    reader.max_depth = _MOST_LEVELS
    try:
        with warnings.catch_warnings(action="ignore"):
            # Nodes, not objects: nothing is constructed, and aliases are not yet expanded.
            root = reader.compose(text)
    except MarkedYAMLError as error:
        if "depth" in str(error.problem):
            raise _too_deep() from None
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        why = ", ".join(filter(None, [error.context, error.problem]))
        raise BadInput(f"{line}not valid YAML: {why}{_unseen_cause(text)}") from None
    except (YAMLError, AssertionError) as error:
        raise BadInput(f"not valid YAML: {str(error).splitlines()[0]}") from None
    return None if root is None else _YamlExpander().expand(root, _MOST_LEVELS)


class _YamlExpander:
    def __init__(self) -> None:
        self.room = MAX_BYTES

    def expand(self, node: Any, levels: int) -> Any:
        line = node.start_mark.line + 1
        self.room -= 1 + (len(node.value) if node.id == "scalar" else 0)
        if self.room < 0:
            raise BadInput("with its aliases expanded, the file is over the limit of 1 MiB")
        if not levels:
            raise _too_deep()
        tag = str(node.tag).removeprefix(_YAML_TAGS)
        if not tag.isalpha():
            raise BadInput(f"line {line}: the YAML tag {show(tag)} is not supported")
        if node.id == "sequence":
            return [self.expand(item, levels - 1) for item in node.value]
        if node.id == "mapping":
            return self._mapping(node, levels - 1)
        is_text = node.style or tag == "str"
        return Scalar(node.value, node.value if is_text else _yaml_value(node.value), line)

    def _mapping(self, node: Any, levels: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key, value = self.expand(key_node, levels), self.expand(value_node, levels)
            line = key_node.start_mark.line + 1
            if not isinstance(key, Scalar):
                raise BadInput(f"line {line}: a key must be text, not {show(key)}")
            if key in own:
                raise BadInput(f"line {line}: the key {show(key)} is given twice")
            if key != "<<" or key_node.style:
                own[key] = value
                continue
            for base in value if isinstance(value, list) else [value]:
                if not isinstance(base, dict):
                    raise BadInput(f'line {line}: "<<" merges mappings, not {show(base)}')
                merged = base | merged
        return merged | own


def _yaml_value(text: str) -> Any:
    """YAML 1.2's reading of an unquoted scalar, plus dates."""
    if text.lower() in _YAML_WORDS:
        return _YAML_WORDS[text.lower()]
    if re.fullmatch(r"[-+]?[0-9]+", text):
        return int(text)
    if re.fullmatch(r"0x[0-9a-fA-F]+|0o[0-7]+", text):
        return int(text, 0)
    if re.fullmatch(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?", text):
        return _number(text)
    if re.fullmatch(r"[-+]?\.(inf|nan)", text.lower()):
        return float(text.replace(".", ""))
    if re.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}", text):
        with suppress(ValueError):
            return real.date.fromisoformat(text)
    return text
