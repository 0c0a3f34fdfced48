"""Checking a journal, asking what other rules would have done, and handing it to an auditor."""

from typing import TYPE_CHECKING

from inner_os.lazy import loader

if TYPE_CHECKING:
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
else:
    _HOMES = {
        "checkpoints": ["Checkpoint", "checkpoint", "load_checkpoint"],
        "comparing": ["Difference"],
        "exporting": ["Export", "export"],
        "replaying": ["Replay", "replay"],
        "reporting": ["report"],
        "restoring": ["Restoration", "restore"],
        "retrial": ["Divergence"],
        "selecting": ["select"],
        "stepping": ["Step", "steps"],
        "supposing": ["Cause", "WhatIf", "what_if"],
        "verifying": ["Problem", "Verification", "verify"],
    }
    __getattr__, __dir__ = loader(__name__, _HOMES)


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
