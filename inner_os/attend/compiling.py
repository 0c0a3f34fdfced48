"""Each slow signal becomes a condition or a residual."""

from __future__ import annotations

from attrs import evolve

from inner_os.attend.conflicts import reconciled
from inner_os.attend.predicates import predicate
from inner_os.attend.requests import Request
from inner_os.attend.shell import Run, Uncheckable
from inner_os.attend.signals import Condition, Residual, Signal


def compile_signals(
    slow: dict[int, Signal], requests: list[Request], run: Run
) -> tuple[list[Condition], list[Residual]]:
    conditions, residuals = [], []
    checked = [signal for signal in slow.values() if signal.check]
    for number, signal in slow.items():
        try:
            check = reconciled(signal, checked, requests)
            subject, command = predicate(check, run)
            conditions.append(Condition(number, evolve(signal, check=check), subject, command))
        except Uncheckable as why:
            residuals.append(Residual(number, signal, str(why)))
    return conditions, residuals
