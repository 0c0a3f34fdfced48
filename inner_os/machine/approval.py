"""Who must approve a transition."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import timedelta

from attrs import evolve, field, frozen

from inner_os.errors import BadInput
from inner_os.machine.durations import duration, duration_text
from inner_os.machine.people import is_program, person
from inner_os.machine.values import Fields
from inner_os.machine.world import World, identity, is_member
from inner_os.text import checked_name, listed, show


def _names(given: Iterable[str], what: str) -> set[str]:
    return {checked_name(name, what) for name in ([given] if isinstance(given, str) else given)}


def _people(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({name.strip() for name in _names(names, "an approver's name")}))


def _group(name: str | None) -> str | None:
    return None if name is None else checked_name(name, "a group's name")


def _fields(names: Iterable[str] | None) -> tuple[str, ...] | None:
    return None if names is None else tuple(sorted(_names(names, "a watched field")))


def _lifetime(given: str | timedelta | None) -> timedelta | None:
    if given is not None and not duration(given):
        raise BadInput('"expires" must be longer than 0')
    return None if given is None else duration(given)


@frozen(kw_only=True)
class Approval:
    """`count` different people, from `by` and `group` if given, and not the proposer unless
    `allow_self`. With `watch`, a proposal outlives events that leave those fields alone.
    """

    count: int = 1
    by: tuple[str, ...] = field(default=(), converter=_people)
    allow_self: bool = False
    group: str | None = field(default=None, converter=_group)
    watch: tuple[str, ...] | None = field(default=None, converter=_fields)
    expires: timedelta | None = field(default=None, converter=_lifetime)

    def __attrs_post_init__(self) -> None:
        if type(self.count) is not int or self.count < 1:
            raise BadInput(f'"count" must be a whole number from 1, not {show(self.count)}')
        if self.by and self.count > len(self.by):
            raise BadInput(f'"count" is {self.count}, but "by" names only {listed(self.by)}')

    def allows(self, person: str, proposer: str, world: World | None = None) -> bool:
        who = identity(person, world)
        return (
            (self.allow_self or who != identity(proposer, world))
            and (not self.by or who in (identity(name, world) for name in self.by))
            and (self.group is None or is_member(person, self.group, world))
        )

    def still_due(self, approvers: Iterable[str], proposer: str, world: World | None = None) -> int:
        """How many more approvals the rule needs."""
        people = {identity(name, world) for name in approvers if self.allows(name, proposer, world)}
        return max(0, self.count - len(people))

    def describe(
        self,
        proposer: str = "the proposer",
        approvers: Iterable[str] = (),
        world: World | None = None,
    ) -> str:
        """Who is needed, after those who have approved."""
        done = {person(name): name for name in approvers if self.allows(name, proposer, world)}
        due, more = self.count - len(done), " more" * bool(done)
        number = "one" if due == 1 else str(due)
        if self.group:
            who = f"{number}{more} member{'s' * (due > 1)} of {self.group}"
            members = world.members(self.group) if world else None
        elif self.by:
            who, members = "", self.by
        else:
            who, members = f"{number}{more} {'person' if due == 1 else 'people'}", None
        if members is None:
            others = ([] if self.allow_self else [proposer]) + list(done.values())
            who += f" who is among {listed(self.by)}" if self.by else ""
            return f"{who} other than {listed(others)}" if others else who
        left = [m for m in members if self.allows(m, proposer, world) and person(m) not in done]
        if self.group and len(left) < due:
            return f"{who}, which has {'only ' + listed(left) if left else 'nobody'} who could"
        if len(left) < due:
            names = (
                listed(self.by, "or") if self.count == 1 else f"{self.count} of {listed(self.by)}"
            )
            return f"{names}, but {proposer} proposed it, so someone else must propose it instead"
        names = listed(left, "or" if due == 1 else "and")
        if self.group:
            return f"{who} ({'among ' * (1 < due < len(left))}{names})"
        return names if due == 1 else f"{due} of {names}"


class RuleInData(Approval):
    """A rule that each instance holds for itself. Only built-in machines have one."""

    def of_instance(self, data: Fields) -> Approval:
        raise NotImplementedError


def why_impossible(rule: Approval) -> str | None:
    """Why nobody could ever satisfy a rule."""
    people = {who for who in map(person, rule.by) if not is_program(who)}
    if not rule.by or len(people) >= rule.count:
        return None
    return (
        f"nobody could approve it: it needs {rule.count} of {listed(rule.by)}, but programs "
        "approve nothing, and one person counts once in any spelling"
    )


def within_reach(rule: Approval) -> Approval:
    """The first release let `by` count two spellings. Such a rule must not block its own repair."""
    people = len(set(map(person, rule.by)))
    return evolve(rule, count=people) if 0 < people < rule.count else rule


def stored_rule(rule: Approval) -> Fields:
    """The first release's three keys, and any other that is set."""
    later = {
        "group": rule.group,
        "watch": None if rule.watch is None else list(rule.watch),
        "expires": rule.expires and duration_text(rule.expires),
    }
    first = {"count": rule.count, "by": list(rule.by), "allow_self": rule.allow_self}
    return first | {key: value for key, value in later.items() if value is not None}


# The rule for a proposal that no transition demanded.
ANYONE = Approval(allow_self=True)
