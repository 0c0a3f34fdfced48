"""One respect in which a project matures. Each step along its own states takes an approval."""

from attrs import Factory, frozen

from inner_os.machine import ANY, NEXT, Approval, StatesFrom, machine
from inner_os.text import unknown


@frozen
class Plan:
    """`blockers` and `catalysts` are words for people, under the state that their step leads to."""

    states: tuple[str, ...] = ()
    desired: str = ""
    blockers: dict[str, str] = Factory(dict)
    catalysts: dict[str, str] = Factory(dict)


@frozen
class Declare:
    states: tuple[str, ...]
    desired: str
    blockers: dict[str, str] = Factory(dict)
    catalysts: dict[str, str] = Factory(dict)


@frozen
class Amend(Declare):
    pass


@frozen
class Advance:
    pass


def names_only_its_own_states(_: Plan, cmd: Declare) -> str | None:
    named = (cmd.desired, *cmd.blockers, *cmd.catalysts)
    return next((unknown("state", n, cmd.states) for n in named if n not in cmd.states), None)


def planned(_: Plan, cmd: Declare) -> Plan:
    return Plan(cmd.states, cmd.desired, cmd.blockers, cmd.catalysts)


dimension = (
    machine("dimension", StatesFrom("states"), Plan(), revertible=True)
    .on(Declare, ANY, None, guards=[names_only_its_own_states], update=planned, creates=True)
    .on(Advance, ANY, NEXT, approval=Approval(allow_self=True))
    .on(Amend, ANY, None, guards=[names_only_its_own_states], update=planned)
)
