"""The bodies of requests, which these classes check, and of replies, which they describe."""

from __future__ import annotations

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Fields = dict[str, Any]


class _Closed(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Command(_Closed):
    stream: str = Field(examples=["expense/42"])
    trigger: str = Field(examples=["submit"])
    args: Fields = Field(default={}, examples=[{"amount": "120.50"}])
    text_args: dict[str, str] = Field(
        default={}, description="Arguments as text, read as the command line reads NAME=VALUE."
    )
    at: str | None = Field(default=None, description="When it happened, in ISO 8601.")
    expect_version: int | None = None


class Submission(Command):
    why: str | None = Field(default=None, description="Kept if it becomes a proposal.")
    dry_run: bool = Field(default=False, description="Give the outcome, and store nothing.")


class Tick(_Closed):
    at: str | None = Field(default=None, description="Only those due by then, in ISO 8601.")


class Fired(_Closed):
    fired: int


class Suggestion(Command):
    why: str | None = None
    evidence: Fields | None = None


class Decision(_Closed):
    note: str | None = None
    at: str | None = None


class _Standing(_Closed):
    stream: str
    state: str
    version: int


class Instance(_Standing):
    data: Fields
    allowed: list[str]
    active: list[str] = Field(description="The innermost active states, which `state` joins.")


class Summary(Instance):
    """An instance in a list."""

    since: datetime | None = Field(description="When it last entered a state.")
    at: datetime | None = Field(description="When its last command happened.")


class Outcome(_Standing):
    active: list[str]
    outcome: Literal["applied", "proposed", "refused", "rejected"]
    repeat: bool = False
    proposal: str | None = None
    needs: list[str] = []
    reasons: list[str] = []
    allowed: list[str] = []
    makes_stale: int | None = None
    makes_due: int | None = None
    dry_run: bool = False
    warnings: list[str] = []
    command: str | None = Field(default=None, description="How to sign, if an approval must be.")


class Witness(_Closed):
    actor: str
    at: datetime
    note: str | None
    signed: bool


class Sent(_Closed):
    to: str | None = Field(description="Null if its person has been erased.")
    trigger: str
    args: Fields
    changes: Fields = Field(default={}, description="Given if this command needs approval.")
    appended: dict[str, list[Any]] = Field(default={}, description="As with `changes`.")


class Proposal(_Closed):
    id: str
    stream: str
    trigger: str
    args: Fields
    proposer: str
    by_agent: bool
    why: str | None
    evidence: Fields
    at: datetime
    status: str
    stale: bool
    source: str
    dest: str
    changes: Fields
    appended: dict[str, list[Any]] = Field(description="The items that it adds to each list.")
    before: Fields = Field(description="The present values of the fields in `changes`.")
    edits: list[str] = Field(description="Of a redefinition: the lines removed (-) and added (+).")
    witnesses: list[Witness]
    needs: list[str]
    reverts: str | None
    awaits: str | None = Field(description="Who is still needed, in words.")
    stale_because: str | None
    data: Fields = Field(description="The instance's, as it is now.")
    makes_stale: int | None = Field(description="Of a redefinition: how many pending proposals.")
    makes_due: int | None = Field(description="Of a redefinition: how many timers, at once.")
    sends: list[Sent]


class InboxProposal(Proposal):
    rejection: Witness | None
    cannot_approve: str | None = Field(description="Why the caller cannot. Null if they can.")
    can_reject: bool


class InboxProposals(_Closed):
    proposals: list[InboxProposal]


class Inbox(_Closed):
    ids: list[str]
    more: bool = Field(description="Whether others match, past the limit.")


class Timer(_Closed):
    stream: str
    trigger: str
    due: datetime


class Timers(_Closed):
    timers: list[Timer]
    more: bool = Field(description="Whether others wait, past the limit.")


class Verdict(_Closed):
    trigger: str
    verdict: Literal["possible", "needs_approval", "blocked", "depends"]
    reasons: list[str]


class Why(_Closed):
    stream: str
    state: str
    since: datetime | None = Field(description="When it last entered a state.")
    triggers: list[Verdict]
    pending: list[Proposal]
    timers: list[Timer]


class Group(_Closed):
    name: str
    members: list[str]
    managed_by: str
    count: int


class Groups(_Closed):
    groups: list[Group]


class Event(BaseModel):
    """Each kind has further keys."""

    model_config = ConfigDict(extra="allow")
    position: int
    kind: str
    stream: str
    actor: str
    at: datetime
    recorded: datetime


class Instances(_Closed):
    instances: list[Summary]
    next: str | None


class Proposals(_Closed):
    proposals: list[Proposal]
    total: int | None = Field(description="With `for`, null unless all are on the first page.")
    next: str | None


class Events(_Closed):
    events: list[Event]
    next: int | None


class Counts(_Closed):
    name: str
    counts: dict[str, int]


class Machines(_Closed):
    machines: list[Counts]


class Machine(Counts):
    states: list[str]
    commands: dict[str, dict[str, str]]
    choices: dict[str, dict[str, list[str | int]]] = Field(
        description="By trigger, the arguments that can only have one of these values."
    )
    allowed_first: list[str] = Field(description="The triggers that can start an instance.")
    definition: Fields


class Diagram(_Closed):
    svg: str


class Caller(_Closed):
    actor: str
    role: str
    must_sign: bool
    position: int = Field(description="Of the journal's last event.")


class Problem(_Closed):
    code: str
    message: str


class Error(_Closed):
    error: Problem
