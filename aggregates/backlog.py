"""A backlog item. Finishing or dropping one takes a person's approval, their own included."""

from enum import Enum

from attrs import evolve, frozen

from inner_os.machine import ANY, Approval, machine


class Status(Enum):
    OPEN = "open"
    IN_PROGRESS = "in_progress"
    DONE = "done"
    CANCELLED = "cancelled"


@frozen
class Item:
    title: str = ""


@frozen
class Add:
    title: str = ""


@frozen
class Retitle:
    title: str


@frozen
class Start:
    pass


@frozen
class Close:
    pass


@frozen
class Cancel:
    pass


A_PERSON = Approval(allow_self=True)

backlog = (
    machine(
        "backlog",
        Status.OPEN,
        Item(),
        final=[Status.DONE, Status.CANCELLED],
        monotonic=True,
        revertible=True,
    )
    .on(Add, Status.OPEN, Status.OPEN, creates=True)
    .on(Start, Status.OPEN, Status.IN_PROGRESS)
    .on(Close, ANY, Status.DONE, approval=A_PERSON)
    .on(Cancel, ANY, Status.CANCELLED, approval=A_PERSON)
    .on(Retitle, list(Status), None, update=lambda item, cmd: evolve(item, title=cmd.title))
    .fold(Add, lambda item, cmd: evolve(item, title=cmd.title))
)
