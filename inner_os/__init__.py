"""Event-sourced state machines.

Anyone may propose, a deterministic machine decides, a person approves, and the journal proves
what happened. docs/python.md says which modules are public.
"""

from typing import TYPE_CHECKING

from inner_os.errors import (
    BadInput,
    Busy,
    Conflict,
    InnerOSError,
    InvalidDefinition,
    NotFound,
    RolledBack,
    StoreError,
    VersionSkew,
)
from inner_os.lazy import loader

if TYPE_CHECKING:
    from inner_os.decider.outcomes import Applied, Proposed, Refused, Rejected
    from inner_os.decider.verdicts import Verdict
    from inner_os.journal.asynchronous import AsyncHandle, AsyncJournal
    from inner_os.journal.folds import Projection
    from inner_os.journal.handle import Handle
    from inner_os.journal.journal import Journal
    from inner_os.journal.signing import SigningKey
    from inner_os.journal.sources import load_machine
    from inner_os.journal.views import (
        Event,
        Found,
        Group,
        Instance,
        Page,
        Proposal,
        Summary,
        Timer,
        Why,
        Witness,
        WitnessKey,
    )
    from inner_os.machine.adoption import Adoption, adopt
    from inner_os.prover.api import prove
    from inner_os.prover.results import Proof
else:
    # Loaded on first use, so that `inner-os --help` does not wait for a database library.
    _HOMES = {
        "journal.asynchronous": ["AsyncHandle", "AsyncJournal"],
        "journal.sources": ["load_machine"],
        "journal.handle": ["Handle"],
        "journal.journal": ["Journal"],
        "decider.outcomes": ["Applied", "Proposed", "Refused", "Rejected"],
        "decider.verdicts": ["Verdict"],
        "journal.folds": ["Projection"],
        "journal.signing": ["SigningKey"],
        "journal.views": [
            "Event",
            "Found",
            "Group",
            "Instance",
            "Page",
            "Proposal",
            "Summary",
            "Timer",
            "Why",
            "Witness",
            "WitnessKey",
        ],
        "machine.adoption": ["Adoption", "adopt"],
        "prover.api": ["prove"],
        "prover.results": ["Proof"],
    }

    __getattr__, __dir__ = loader(__name__, _HOMES)


__all__ = [
    "Adoption",
    "Applied",
    "AsyncHandle",
    "AsyncJournal",
    "BadInput",
    "Busy",
    "Conflict",
    "Event",
    "Found",
    "Group",
    "Handle",
    "InnerOSError",
    "Instance",
    "InvalidDefinition",
    "Journal",
    "NotFound",
    "Page",
    "Projection",
    "Proof",
    "Proposal",
    "Proposed",
    "Refused",
    "Rejected",
    "RolledBack",
    "SigningKey",
    "StoreError",
    "Summary",
    "Timer",
    "Verdict",
    "VersionSkew",
    "Why",
    "Witness",
    "WitnessKey",
    "adopt",
    "load_machine",
    "prove",
]
