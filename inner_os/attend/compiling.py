"""Each slow signal becomes a condition or a residual."""

from __future__ import annotations

from attrs import evolve

from inner_os.attend.checks import Check, NothingElse, Only, Paths, Permitted, Untouched
from inner_os.attend.paths import is_glob, lies_in
from inner_os.attend.predicates import Run, Uncheckable, predicate
from inner_os.attend.signals import Condition, Residual, Signal
from inner_os.attend.sources import INSTRUCTION

AT_THE_GATE = "an adjustment"


def compile_signals(slow: dict[int, Signal], run: Run) -> tuple[list[Condition], list[Residual]]:
    conditions, residuals = [], []
    for number, signal in slow.items():
        try:
            check = _among_others(signal, list(slow.values()))
            subject, command = predicate(check, run)
            conditions.append(Condition(number, evolve(signal, check=check), subject, command))
        except Uncheckable as why:
            residuals.append(Residual(number, signal, str(why)))
    return conditions, residuals


def _among_others(signal: Signal, signals: list[Signal]) -> Check:
    """The signal's check, once the leave that other signals give is counted in."""
    check = signal.check
    if check is None:
        raise Uncheckable(signal.reason)
    # A background file cannot widen a limit that was set somewhere else.
    own = INSTRUCTION if signal.source == AT_THE_GATE else signal.source
    peers = [other.check for other in signals if other.source in (own, AT_THE_GATE)]
    permitted = [path for peer in peers if isinstance(peer, Permitted) for path in peer.paths]
    if isinstance(check, NothingElse) and any(isinstance(p, Only | Permitted) for p in peers):
        check = Only(())
    if isinstance(check, Only):
        # "Only src/. Only tests/." means both, but "only src/api" after "only src/" narrows it.
        limits = [peer.paths for peer in peers if isinstance(peer, Only)]
        beside = [path for paths in limits if _apart(paths, check.paths) for path in paths]
        named = [path for paths in limits for path in paths if path in (*check.paths, *beside)]
        return Only(tuple(dict.fromkeys([*named, *permitted])))
    if isinstance(check, Untouched):
        inner = [path for path in permitted if _is_exception(path, check.paths)]
        same = [p for p in peers if isinstance(p, Untouched) and p.paths == check.paths]
        inner += [path for peer in same for path in peer.but]
        return evolve(check, but=tuple(dict.fromkeys([*check.but, *inner])))
    if isinstance(check, Permitted):
        for other in signals:
            if isinstance(other.check, Only | Untouched | NothingElse):
                widened = _among_others(other, signals)
                if widened != other.check and set(check.paths) & set(_open_paths(widened)):
                    return widened
    return check


def _open_paths(check: Check) -> Paths:
    if isinstance(check, Untouched):
        return check.but
    return check.paths if isinstance(check, Only) else ()


def _apart(some: Paths, others: Paths) -> bool:
    """Whether no file could meet both limits."""
    pairs = [(one, other) for one in some for other in others]
    return not any(lies_in(a, b) or lies_in(b, a) or is_glob(a) != is_glob(b) for a, b in pairs)


def _is_exception(path: str, banned: Paths) -> bool:
    return path not in banned and any(lies_in(path, folder) for folder in banned)
