"""Definitions and decisions. Nothing here reads a clock, a file or a database."""

from typing import TYPE_CHECKING

from inner_os.lazy import loader
from inner_os.machine.approval import Approval
from inner_os.machine.days import PerDay
from inner_os.machine.model import Context, Machine, Note, Send
from inner_os.machine.people import same_person

if TYPE_CHECKING:
    from inner_os.machine.diagrams.graph import to_dot, to_mermaid
    from inner_os.machine.diagrams.svg import to_svg
    from inner_os.machine.typed.aggregate import ANY, NEXT, SAME, Aggregate, StatesFrom, machine
    from inner_os.machine.typed.states import History
else:
    _HOMES = {
        "diagrams.graph": ["to_dot", "to_mermaid"],
        "diagrams.svg": ["to_svg"],
        "typed.aggregate": ["ANY", "NEXT", "SAME", "Aggregate", "StatesFrom", "machine"],
        "typed.states": ["History"],
    }
    __getattr__, __dir__ = loader(__name__, _HOMES)


__all__ = [
    "ANY",
    "NEXT",
    "SAME",
    "Aggregate",
    "Approval",
    "Context",
    "History",
    "Machine",
    "Note",
    "PerDay",
    "Send",
    "StatesFrom",
    "machine",
    "same_person",
    "to_dot",
    "to_mermaid",
    "to_svg",
]
