"""Checking a journal, asking what other rules would have done, and handing it to an auditor."""

from inner_os.audit.checkpoints import Checkpoint, checkpoint, load_checkpoint
from inner_os.audit.comparing import Difference
from inner_os.audit.exporting import Export, export
from inner_os.audit.replaying import Replay, replay
from inner_os.audit.reporting import report
from inner_os.audit.restoring import Restoration, restore
from inner_os.audit.retrial import Divergence
from inner_os.audit.selecting import select
from inner_os.audit.stepping import Step, steps
from inner_os.audit.supposing import Cause, WhatIf, what_if
from inner_os.audit.verifying import Problem, Verification, verify

__all__ = [
    "Cause",
    "Checkpoint",
    "Difference",
    "Divergence",
    "Export",
    "Problem",
    "Replay",
    "Restoration",
    "Step",
    "Verification",
    "WhatIf",
    "checkpoint",
    "export",
    "load_checkpoint",
    "replay",
    "report",
    "restore",
    "select",
    "steps",
    "verify",
    "what_if",
]
