"""One instance of a typed machine, with its own classes going in and coming out."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from attrs import evolve

from inner_os.decider.outcomes import Outcome
from inner_os.journal.views import Instance
from inner_os.machine import Machine
from inner_os.machine.values import Fields

if TYPE_CHECKING:
    from inner_os.journal.journal import Journal

State = TypeVar("State")
Data = TypeVar("Data")
Commands = TypeVar("Commands")
_Read = TypeVar("_Read", bound=Instance[Any, Any])


class Handle(Generic[State, Data, Commands]):
    """Made by `Journal.open`. It holds no state, so it is never out of date."""

    def __init__(self, journal: Journal, machine: Machine, stream: str) -> None:
        assert machine.classes is not None
        self.stream = stream
        self._journal = journal
        self._machine = machine
        self._classes = machine.classes

    def submit(
        self,
        command: Commands,
        *,
        actor: str | None = None,
        at: datetime | str | None = None,
        key: str | None = None,
        expect_version: int | None = None,
        dry_run: bool = False,
    ) -> Outcome:
        trigger, args = self._classes.call(command)
        submit = partial(self._journal.submit, actor=actor, at=at, key=key, dry_run=dry_run)
        return submit(self.stream, trigger, args, expect_version=expect_version)

    def propose(
        self,
        command: Commands,
        *,
        actor: str | None = None,
        why: str | None = None,
        evidence: Mapping[str, Any] | None = None,
        at: datetime | str | None = None,
        key: str | None = None,
    ) -> Outcome:
        trigger, args = self._classes.call(command)
        return self._journal.propose(
            self.stream, trigger, args, actor=actor, why=why, evidence=evidence, at=at, key=key
        )

    def state(
        self, *, as_of: datetime | str | None = None, version: int | None = None
    ) -> Instance[State, Data]:
        plain = self._journal.state(self.stream, as_of=as_of, version=version)
        typed: Instance[Any, Any] = as_typed(self._journal, self._machine, plain)
        return typed


def as_typed(journal: Journal, ours: Machine, plain: _Read) -> _Read:
    """With the machine's own enums and data class."""
    assert ours.classes is not None
    member, data = ours.classes.state, ours.classes.data(_as_ours(journal, ours, plain.data))
    # With regions, it is the innermost state that holds them all.
    common, *others = plain.active
    while not all(path.startswith(f"{common}/") for path in others):
        common = common.rpartition("/")[0]
    return evolve(plain, state=member(common), data=data, active=[*map(member, plain.active)])


def _as_ours(journal: Journal, ours: Machine, data: Fields) -> Fields:
    """During a deploy, the version in force may be the one before ours or the one after."""
    if missing := ours.data.keys() - data.keys():
        theirs = journal.machine(ours.name).spec.renamed_fields
        others = {new: old for old, new in ours.spec.renamed_fields.items()} | theirs
        return data | {name: data[others[name]] for name in missing if others.get(name) in data}
    return data
