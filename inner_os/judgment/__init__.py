"""Asking a language model: a bad reply is repaired, escalated, or visibly defaulted."""

from inner_os.judgment.ladder import Judgment, judge
from inner_os.judgment.server import model_configured
from inner_os.judgment.suggestion import Suggestion, suggest

__all__ = ["Judgment", "Suggestion", "judge", "model_configured", "suggest"]
