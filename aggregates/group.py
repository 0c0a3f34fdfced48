"""A group of people, for approval rules to name. Its managing group approves each change."""

from enum import Enum

from attrs import evolve, field, frozen

from inner_os.errors import BadInput
from inner_os.machine import Approval, Context, machine
from inner_os.machine.approval import RuleInData
from inner_os.machine.people import is_program, person
from inner_os.machine.values import Fields
from inner_os.text import checked_name, counted, listed, show, unknown


class Status(Enum):
    ACTIVE = "active"


@frozen
class Group:
    """`count` members of `managed_by` approve a change."""

    members: tuple[str, ...] = ()
    managed_by: str = ""
    count: int = 1


def _name(name: str) -> str:
    return checked_name(name, "a member's name").strip()


def _names(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(_name, names))


@frozen
class Create:
    """Without `managed_by`, the group manages itself."""

    members: tuple[str, ...] = field(converter=_names)
    managed_by: str | None = None
    count: int = 1

    def __attrs_post_init__(self) -> None:
        if self.count < 1:
            raise BadInput(f'"count" must be a whole number from 1, not {show(self.count)}')


@frozen
class Add:
    member: str = field(converter=_name)


@frozen
class Remove:
    member: str = field(converter=_name)


class ByItsManagers(RuleInData):
    def of_instance(self, data: Fields) -> Approval:
        return Approval(count=data["count"], group=data["managed_by"], allow_self=True)


def _own_name(ctx: Context) -> str:
    return ctx._stream.partition("/")[2]


def _unfit(names: tuple[str, ...]) -> str | None:
    seen: dict[str, str] = {}
    for name in names:
        if is_program(who := person(name)):
            return f"{name} is the name of a program, and only people can be members"
        if not who:
            return f"{show(name)} has no visible letter"
        if who in seen:
            return f"{seen[who]} is already a member"
        seen[who] = name
    return None if names else "a group needs at least one member"


def can_be_managed(_: Group, cmd: Create, ctx: Context) -> str | None:
    managers = cmd.managed_by or _own_name(ctx)
    groups = ctx._world.groups() if ctx._world else {}
    if managers not in (_own_name(ctx), *groups):
        return unknown("group", managers, groups)
    members = cmd.members if managers == _own_name(ctx) else groups[managers]["members"]
    if len(members) < cmd.count:
        size = counted(len(members), "member")
        return f"a change would need {cmd.count} members of {managers}, which has {size}"
    return _unfit(cmd.members)


def can_join(group: Group, cmd: Add) -> str | None:
    return _unfit((*group.members, cmd.member))


def can_leave(group: Group, cmd: Remove, ctx: Context) -> str | None:
    name, left = _own_name(ctx), len(without(group, cmd).members)
    if left == len(group.members):
        return f"{cmd.member} is not a member of {name}"
    groups = ctx._world.groups().items() if ctx._world else ()
    if stuck := [n for n, its in groups if its["managed_by"] == name and its["count"] > left]:
        return f"{name} would be too small to approve changes to {listed(stuck)}; add someone first"
    return None


def created(_: Group, cmd: Create, ctx: Context) -> Group:
    return Group(cmd.members, cmd.managed_by or _own_name(ctx), cmd.count)


def joined(group: Group, cmd: Add) -> Group:
    return evolve(group, members=(*group.members, cmd.member))


def without(group: Group, cmd: Remove) -> Group:
    return evolve(group, members=tuple(m for m in group.members if person(m) != person(cmd.member)))


_MANAGERS = ByItsManagers(group="its managing group", allow_self=True)

group = (
    machine("inner-os.group", Status.ACTIVE, Group())
    .on(Create, Status.ACTIVE, None, guards=[can_be_managed], update=created, creates=True)
    .on(Add, Status.ACTIVE, None, guards=[can_join], update=joined, approval=_MANAGERS)
    .on(Remove, Status.ACTIVE, None, guards=[can_leave], update=without, approval=_MANAGERS)
)
