"""Checking a journal, asking what other rules would have done, and handing it to an auditor."""

from typing import TYPE_CHECKING

from inner_os.lazy import loader

if TYPE_CHECKING:
    from inner_os.audit.checkpoints import Checkpoint, checkpoint, load_checkpoint
    from inner_os.audit.event_log import EventLog, export_log
    from inner_os.audit.export import Export, export
    from inner_os.audit.history import Step, select, steps
    from inner_os.audit.mentions import Mention, mentions
    from inner_os.audit.receipts import Receipt, receipt, verify_receipt
    from inner_os.audit.replay import Difference, Replay, replay
    from inner_os.audit.report.page import report
    from inner_os.audit.restore import Restoration, restore
    from inner_os.audit.verify import Problem, Verification, verify
    from inner_os.audit.what_if import Cause, Divergence, Upgrade, WhatIf, what_if
else:
    _HOMES = {
        "checkpoints": ["Checkpoint", "checkpoint", "load_checkpoint"],
        "event_log": ["EventLog", "export_log"],
        "export": ["Export", "export"],
        "history": ["Step", "select", "steps"],
        "receipts": ["Receipt", "receipt", "verify_receipt"],
        "mentions": ["Mention", "mentions"],
        "replay": ["Difference", "Replay", "replay"],
        "report.page": ["report"],
        "restore": ["Restoration", "restore"],
        "verify": ["Problem", "Verification", "verify"],
        "what_if": ["Cause", "Divergence", "Upgrade", "WhatIf", "what_if"],
    }
    __getattr__, __dir__ = loader(__name__, _HOMES)


__all__ = [
    "Cause",
    "Checkpoint",
    "Difference",
    "Divergence",
    "EventLog",
    "Export",
    "Mention",
    "Problem",
    "Receipt",
    "Replay",
    "Restoration",
    "Step",
    "Upgrade",
    "Verification",
    "WhatIf",
    "checkpoint",
    "export",
    "export_log",
    "load_checkpoint",
    "mentions",
    "receipt",
    "replay",
    "report",
    "restore",
    "select",
    "steps",
    "verify",
    "verify_receipt",
    "what_if",
]
