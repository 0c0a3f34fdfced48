"""Asking a language model: a bad reply is repaired, escalated, or visibly defaulted."""

from inner_os.judgment.ladder import Judgment, judge
from inner_os.judgment.server import model_configured

__all__ = ["Judgment", "judge", "model_configured"]
