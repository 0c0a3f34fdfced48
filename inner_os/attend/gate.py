"""The gate between a draft and its emission. Only what has been presented can be confirmed."""

from enum import Enum

from attrs import evolve, frozen

from inner_os.machine import ANY, machine


class Phase(Enum):
    COMPILING = "compiling"
    PRESENTED = "presented"
    CONFIRMED = "confirmed"
    ESCAPED = "escaped"


@frozen
class Adjust:
    """Take out the boundary `number`, put in those of `text`, or both, which sharpens."""

    number: int | None = None
    text: str | None = None


@frozen
class Review:
    shown: tuple[int, ...] = ()
    adjustments: tuple[Adjust, ...] = ()


@frozen
class Present:
    numbers: tuple[int, ...]


@frozen
class Confirm:
    pass


@frozen
class Escape:
    pass


def names_what_was_shown(review: Review, cmd: Adjust) -> str | None:
    if cmd.number is None or cmd.number in review.shown:
        return None
    return f"there is no boundary {cmd.number} in the draft"


def has_a_boundary(review: Review, cmd: Confirm) -> str | None:
    return None if review.shown else "there is no boundary to confirm"


gate = (
    machine("gate", Phase.COMPILING, Review(), final=[Phase.CONFIRMED, Phase.ESCAPED])
    .on(Present, Phase.COMPILING, Phase.PRESENTED)
    .on(Adjust, Phase.PRESENTED, Phase.COMPILING, guards=[names_what_was_shown])
    .on(Confirm, Phase.PRESENTED, Phase.CONFIRMED, guards=[has_a_boundary])
    .on(Escape, ANY, Phase.ESCAPED)
    .fold(Present, lambda review, cmd: evolve(review, shown=cmd.numbers))
    .fold(Adjust, lambda review, cmd: evolve(review, adjustments=(*review.adjustments, cmd)))
)
