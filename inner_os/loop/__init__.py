"""The feedback loop: it compares declared intent with evidence, and proposes. It never applies."""

from inner_os.loop.declaration import Declared, declare
from inner_os.loop.feedback import Feedback
from inner_os.loop.modes import add_insight, chronicle, complete_mode, start_mode

__all__ = [
    "Declared",
    "Feedback",
    "add_insight",
    "chronicle",
    "complete_mode",
    "declare",
    "start_mode",
]
