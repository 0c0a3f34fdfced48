"""The loop's rules: what the evidence suggests for an item, a dimension and a milestone."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator

from attrs import Factory, frozen

from inner_os.aggregates import backlog, proof
from inner_os.loop.checks import Finding
from inner_os.loop.intent import Check, Dimension, Statement
from inner_os.loop.record import Recorded, id_of, next_state
from inner_os.machine.values import Fields
from inner_os.text import show

Look = Callable[[str, Check], Finding]


@frozen
class Delta:
    """A change worth proposing."""

    stream: str
    trigger: str
    dest: str
    why: str
    evidence: Fields
    args: Fields = Factory(dict)


@frozen
class HalfState:
    """Intent and evidence disagree, or agree only in part."""

    stream: str
    description: str
    would_move: str


Noticed = Iterator[Delta | HalfState]


def about_item(item: Recorded, check: Check | None, commits: list[Fields], look: Look) -> Noticed:
    stream, status = item.stream, backlog.Status(item.state)
    if status is backlog.Status.CANCELLED:
        return
    found = look(stream, check) if check else None
    if status is backlog.Status.DONE:
        if found and not found.holds:
            yield HalfState(stream, f"it is done, but {found.seen}", _mend_or_revert(stream, check))
        return
    evidence: Fields = {"commits": commits} if commits else {}
    grounds = [
        f"commit {commit['commit'][:7]} says it closes {id_of(stream)}" for commit in commits
    ]
    if found and found.holds:
        evidence["done_when"] = found.evidence
        grounds.append(found.seen)
    why = "; ".join(grounds)
    if found and commits and not found.holds:
        why += f", but {found.seen}"
        yield HalfState(stream, why, f"the two agree once {check}")
    if evidence:
        yield Delta(stream, "close", backlog.Status.DONE.value, why, evidence)


@frozen
class _Condition:
    role: str
    says: str
    check: Check | None
    found: Finding

    def __str__(self) -> str:
        verdict = {"blocker": ("stands", "is gone"), "catalyst": ("is not met", "is met")}
        said = f"the {self.role} {show(self.says, limit=500)}"
        return f"{said} {verdict[self.role][self.found.holds]} ({self.found.seen})"


def about_dimension(dimension: Recorded, intended: Dimension, look: Look) -> Noticed:
    stream, dest = dimension.stream, next_state(dimension.state, dimension.data)
    if dest is None:
        return
    conditions = []
    for role, in_file in (("blocker", intended.blockers), ("catalyst", intended.catalysts)):
        # One that was declared still counts when the file has lost it: else an edit would lift it.
        says = dimension.data[f"{role}s"].get(dest)
        given = in_file.get(dest, None if says is None else Statement(says, None))
        if given is not None:
            check = given.check
            found = look(stream, check) if check else Finding(False, "the file has no check for it")
            conditions.append(_Condition(role, given.says, check, found))
    unmet = [condition for condition in conditions if not condition.found.holds]
    met = [condition for condition in conditions if condition.found.holds]
    if met and not unmet:
        evidence = {condition.role: condition.found.evidence for condition in met}
        yield Delta(stream, "advance", dest, ", and ".join(map(str, met)), evidence)
    elif met:
        would_move = (
            f"the step to {dest} is proposed once {unmet[0].check}"
            if unmet[0].check
            else f"a check for the {unmet[0].role}, or {by_hand(stream, 'advance')}"
        )
        yield HalfState(stream, f"it is {dimension.state}: {met[0]}, but {unmet[0]}", would_move)


def about_milestone(claim: Recorded, check: Check | None, look: Look) -> Noticed:
    stream, says, proven_as = claim.stream, claim.data["says"], claim.data["proven_as"]
    found = look(stream, check) if check else None
    if claim.state == proof.Status.PROVEN.value:
        if found and not found.holds:
            yield HalfState(
                stream, f"it is proven, but {found.seen}", _mend_or_revert(stream, check)
            )
        if says != proven_as:
            yield HalfState(
                stream,
                f"it was proven as {show(proven_as)}, and now says {show(says)}",
                "declare the earlier words again, and the new ones as a milestone of their own",
            )
    elif found and found.holds:
        shipped = f"{show(says or id_of(stream), limit=500)} has shipped ({found.seen})"
        yield HalfState(stream, f"{shipped}, but no proof cites that", "an approved citation")
        evidence, args = {"shipped_when": found.evidence}, {"evidence": found.seen}
        yield Delta(stream, "cite", proof.Status.PROVEN.value, shipped, evidence, args)


def about_dropped(entry: Recorded, file: str) -> Noticed:
    ways = f"put it back in {file}"
    if entry.stream.startswith("backlog/"):
        if entry.state == backlog.Status.CANCELLED.value:
            return
        if "cancel" in entry.allowed:
            ways += f", or {by_hand(entry.stream, 'cancel')}"
    yield HalfState(entry.stream, f"it is no longer in {file}, and stays {entry.state}", ways)


def by_hand(stream: str, trigger: str) -> str:
    args = " evidence=TEXT" if trigger == "cite" else ""
    return f"propose it yourself: inner-os submit {shlex.quote(stream)} {trigger}{args}"


def _mend_or_revert(stream: str, check: Check | None) -> str:
    log = f"inner-os log {shlex.quote(stream)}"
    return f"the two agree once {check}; or revert the approved proposal, which `{log}` names"
