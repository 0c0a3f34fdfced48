"""Fatigue mode: the policy on a JSON document, and a person's day in a journal."""

from inner_os.focus.day import Denied, Focus, Status
from inner_os.focus.document import decide
from inner_os.focus.schedule import Schedule, load_schedule

__all__ = ["Denied", "Focus", "Schedule", "Status", "decide", "load_schedule"]
