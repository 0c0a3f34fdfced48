"""Printing what became of a command, a proposal or a definition."""

from __future__ import annotations

from attrs import evolve

from inner_os import Applied, Journal, Proposed, Refused, Rejected
from inner_os.aggregates import GROUP
from inner_os.cli.output import hint, print_json, say, styled
from inner_os.cli.settings import Settings
from inner_os.decider.outcomes import flat_outcome
from inner_os.machine.charts.tree import AND, leaves_of
from inner_os.text import counted, listed

AnyOutcome = Applied | Proposed | Refused | Rejected

_COLOURS = {"applied": "green", "proposed": "yellow", "refused": "red", "rejected": "magenta"}


def report(settings: Settings, journal: Journal, outcome: AnyOutcome, **more: object) -> int:
    """Print an outcome, and give its exit code."""
    if settings.as_json:
        print_json(more | flat_outcome(outcome))
    else:
        _describe(journal, outcome)
        if isinstance(outcome, Applied | Proposed):
            _warn(outcome)
    return 1 if isinstance(outcome, Refused) else 0


def report_without_offers(settings: Settings, journal: Journal, outcome: AnyOutcome) -> int:
    """For a command that names no trigger, where other triggers are no answer to a refusal."""
    if isinstance(outcome, Refused) and not settings.as_json:
        outcome = evolve(outcome, allowed=[])
    return report(settings, journal, outcome)


def label(outcome: str) -> str:
    return styled(f"{outcome}: ", _COLOURS[outcome], bold=True)


def warn(text: str, *, err: bool = False) -> None:
    say(styled("warning: ", "yellow", bold=True), text, err=err)


def _describe(journal: Journal, outcome: AnyOutcome) -> None:
    lead = label(outcome.outcome)
    stream, state, version = outcome.stream, outcome.state, outcome.version
    machine = stream.removeprefix("definition:") if "/" not in stream else None
    group = f"the group {stream.partition('/')[2]}" if stream.startswith(f"{GROUP}/") else None
    if isinstance(outcome, Refused):
        say(lead, outcome.reasons[0])
        for reason in outcome.reasons[1:]:
            say(f"     and {reason}")
    elif isinstance(outcome, Rejected):
        say(lead, f"proposal {outcome.proposal} is closed, and {machine or stream} is unchanged")
    elif isinstance(outcome, Proposed) and not outcome.needs:
        status = journal.proposal(outcome.proposal).status
        say(lead, f"this was proposal {outcome.proposal}, which has been {status}")
        return
    elif isinstance(outcome, Proposed):
        waits = "keeps its definition" if machine else f"stays {state}"
        if group:
            stream, waits = group, "keeps its members"
        again = " (it was already proposed)" if outcome.repeat else ""
        say(lead, f"{machine or stream} {waits} until {outcome.proposal} is approved{again}")
        hint(f"it needs {', and '.join(outcome.needs)}: inner-os approve {outcome.proposal}")
        return
    elif machine:
        what = "already has this definition" if outcome.repeat else "is defined"
        say(lead, f"{machine} {what} (revision {version})")
        hint(f"see it with: inner-os diagram {machine}")
    elif outcome.repeat:
        say(lead, f"{stream} was made {state} (version {version}) earlier, under the same key")
        return
    elif group:
        say(lead, f"{group} is now {listed(journal.state(stream).data['members'], limit=100)}")
        return
    else:
        say(lead, f"{stream} is {state} (version {version})")
    allowed = outcome.allowed if isinstance(outcome, Refused) else []
    if isinstance(outcome, Applied) and not machine:
        allowed = journal.state(stream).allowed
    if allowed:
        hint(now_possible(journal, stream, state, allowed))


def _warn(outcome: Applied | Proposed) -> None:
    for warning in outcome.warnings or ():
        warn(warning)
    if outcome.makes_stale:
        does = "it made" if isinstance(outcome, Applied) else "approving it will make"
        warn(f"{does} {counted(outcome.makes_stale, 'pending proposal')} stale")


def what_moves(source: str, dest: str) -> tuple[str, str]:
    """Without the regions that stay as they are."""
    sides = leaves_of(source), leaves_of(dest)
    same = set(sides[0]).intersection(sides[1])
    before, after = (AND.join(each for each in side if each not in same) for side in sides)
    return (before, after) if before and after else (source, dest)


def bare_reason(reason: str, trigger: str) -> str:
    """A reason without its opening state and trigger, for a table that has columns for them."""
    return reason.rpartition(f', and "{trigger}" ')[2]


def now_possible(journal: Journal, stream: str, state: str, allowed: list[str]) -> str:
    ways_out = journal.machine(stream.partition("/")[0]).ways_out(state)
    offers = []
    for trigger in allowed:
        gated = [step.approval is not None for step in ways_out.get(trigger, ())]
        mark = " (needs approval)" if all(gated) else " (may need approval)"
        offers.append(trigger + (mark if any(gated) else ""))
    return f"now possible: {', '.join(offers)}"
