"""order.yaml in Python: payment and shipping go on side by side."""

from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto

from inner_os.machine import Approval, Context, machine


class Status(Enum):
    DRAFT = auto()
    OPEN = auto()
    CLOSED = auto()
    CANCELLED = auto()


class Payment(Enum):
    UNPAID = auto()
    PAID = auto()
    SETTLED = auto()
    REFUNDED = auto()


class Shipping(Enum):
    WAITING = auto()
    PACKED = auto()
    SENT = auto()


@dataclass(frozen=True)
class Order:
    total: Decimal = Decimal(0)


@dataclass(frozen=True)
class Place:
    total: Decimal


@dataclass(frozen=True)
class Cancel: ...


@dataclass(frozen=True)
class Pay: ...


@dataclass(frozen=True)
class Settle: ...


@dataclass(frozen=True)
class Refund: ...


@dataclass(frozen=True)
class Pack: ...


@dataclass(frozen=True)
class Ship: ...


def placed(_: Order, cmd: Place) -> Order:
    return Order(cmd.total)


def is_paid_for(_: Order, cmd: Ship, context: Context) -> str | None:
    return "it is not paid for" if context.in_state(Payment.UNPAID) else None


order = (
    machine("order", Status.DRAFT, Order(), final=[Status.CLOSED, Status.CANCELLED], monotonic=True)
    .region(Status.OPEN, Payment.UNPAID, final=[Payment.SETTLED, Payment.REFUNDED])
    .region(Status.OPEN, Shipping.WAITING, final=[Shipping.SENT])
    .on(Place, Status.DRAFT, Status.OPEN, update=placed)
    .on(Cancel, Payment.UNPAID, Status.CANCELLED)
    .on(Pay, Payment.UNPAID, Payment.PAID)
    .on(Settle, Payment.PAID, Payment.SETTLED)
    .on(Refund, Payment.PAID, Payment.REFUNDED, guards=["data.total <= 500"])
    .on(Refund, Payment.PAID, Payment.REFUNDED, approval=Approval(count=2, watch=["total"]))
    .on(Pack, Shipping.WAITING, Shipping.PACKED)
    .on(Ship, Shipping.PACKED, Shipping.SENT, guards=[is_paid_for])
    .auto(Status.OPEN, Status.CLOSED, done=True)
)
