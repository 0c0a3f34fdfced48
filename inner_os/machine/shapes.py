"""Reading a parsed file against the shape it should have, noting every fault on the way."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from inner_os.errors import BadInput
from inner_os.machine.syntax import Scalar, plain
from inner_os.text import checked_name, show, unknown


class ShapeReader:
    """Each method gives a usable stand-in for a bad value, so that reading can go on."""

    def __init__(self) -> None:
        self.problems: list[str] = []
        self._within = ""

    def fault(self, node: object, message: str) -> None:
        line = f"line {node.line}: " if isinstance(node, Scalar) and node.line else ""
        self.problems.append(f"{line}{self._within}{message}")

    @contextmanager
    def within(self, place: str) -> Iterator[None]:
        outer, self._within = self._within, f"{self._within}{place}: "
        try:
            yield
        finally:
            self._within = outer

    @contextmanager
    def noting(self, node: object) -> Iterator[None]:
        """Turn BadInput into one more problem."""
        try:
            yield
        except BadInput as error:
            self.fault(node, str(error))

    def mapping(
        self,
        node: Any,
        what: str,
        keys: Collection[str] | None = None,
        required: Collection[str] = (),
    ) -> dict[str, Any]:
        if not isinstance(node, dict):
            if required or not is_null(node):
                self.fault(node, f"{what} must be a mapping of keys to values, not {show(node)}")
            return {}
        for key in node:
            if keys is not None and key not in keys:
                self.fault(key, unknown("key", key, keys))
        for key in required:
            if key not in node:
                self.fault(next(iter(node), None), f"the key {show(key)} is missing")
        return node

    def items(self, node: Any) -> list[Any]:
        """A list, or one item written without brackets."""
        if isinstance(node, list | tuple):
            return list(node)
        return [] if is_null(node) else [node]

    def name(self, node: Any, what: str) -> str:
        # None is a missing key, which `mapping` reports.
        if node is not None:
            with self.noting(node):
                # Only YAML, which has line numbers, can spell a name and a null alike.
                return checked_name(None if is_null(node) and not node.line else node, what)
        return ""

    def choice(self, node: Any, what: str, choices: Collection[str]) -> str:
        name = self.name(node, f"a {what}")
        if name and name not in choices:
            self.fault(node, unknown(what, name, choices))
        return name

    def text(self, node: Any, what: str) -> str:
        if isinstance(node, str):
            return str.__str__(node).strip()
        if node is not None:
            self.fault(node, f"{what} must be text, not {show(node)}")
        return ""

    def flag(self, node: Any, what: str) -> bool:
        value = plain(node)
        if node is not None and not isinstance(value, bool):
            self.fault(node, f"{show(what)} must be true or false, not {show(node)}")
        return value is True


def is_null(node: Any) -> bool:
    return node is None or (isinstance(node, Scalar) and node.value is None)
