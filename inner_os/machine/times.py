"""The real `date` and `datetime`, whatever stands in for them.

freezegun swaps both for subclasses in every module, also while one is being imported, and the JSON
libraries take no subclass. It does not look inside `real`.
"""

from __future__ import annotations

from datetime import date, datetime
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

__all__ = ["plain_time", "real", "real_class"]

if TYPE_CHECKING:
    import datetime as real
else:
    real = SimpleNamespace(
        **{kind.__name__: kind for kind in datetime.__mro__ if kind.__module__ == "datetime"}
    )


def plain_time(value: Any) -> Any:
    """A date or a time as the base class has it. TypeError for anything else."""
    if isinstance(value, datetime):
        return real.datetime.combine(value, real.datetime.timetz(value))
    if isinstance(value, date):
        return real.date(value.year, value.month, value.day)
    raise TypeError(f"a {type(value).__name__} has no stored form")


def real_class(kind: Any) -> Any:
    """The class that a stand-in claims to be. Anything else is given back."""
    if isinstance(kind, type) and issubclass(kind, real.date):
        return next((each for each in (real.date, real.datetime) if issubclass(each, kind)), kind)
    return kind
