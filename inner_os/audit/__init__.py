"""Checking a journal against itself."""

from inner_os.audit.comparing import Difference
from inner_os.audit.replaying import Replay, replay
from inner_os.audit.verifying import Problem, Verification, verify

__all__ = ["Difference", "Problem", "Replay", "Verification", "replay", "verify"]
