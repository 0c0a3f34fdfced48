"""Printing what became of a command, a proposal or a definition."""

from __future__ import annotations

import shlex

from attrs import evolve

from inner_os import Applied, InnerOSError, Journal, Proposed, Refused, Rejected
from inner_os.aggregates import GROUP
from inner_os.cli.output import hint, print_json, say, styled
from inner_os.cli.settings import Settings
from inner_os.decider.outcomes import flat_outcome
from inner_os.events.streams import machine_of
from inner_os.journal import outlook
from inner_os.journal.inputs import actor_or_default
from inner_os.journal.journal import engine_of
from inner_os.machine.charts.tree import AND, leaves_of
from inner_os.text import counted, listed

AnyOutcome = Applied | Proposed | Refused | Rejected

_COLOURS = {"applied": "green", "proposed": "yellow", "refused": "red", "rejected": "magenta"}


def report(settings: Settings, journal: Journal, outcome: AnyOutcome, **more: object) -> int:
    """Print an outcome, and give its exit code."""
    if settings.as_json:
        print_json(more | flat_outcome(outcome))
    else:
        _describe(journal, settings.actor, outcome)
        if isinstance(outcome, Applied | Proposed):
            _warn(outcome)
    return 1 if isinstance(outcome, Refused) else 0


def report_without_offers(settings: Settings, journal: Journal, outcome: AnyOutcome) -> int:
    """For a command that names no trigger, where other triggers are no answer to a refusal."""
    if isinstance(outcome, Refused) and not settings.as_json:
        outcome = evolve(outcome, allowed=[])
    return report(settings, journal, outcome)


def report_dry_run(settings: Settings, journal: Journal, outcome: AnyOutcome) -> int:
    stream, state = outcome.stream, outcome.state
    if settings.as_json:
        return report(settings, journal, outcome, dry_run=True)
    lead = label(outcome.outcome, "would be ")
    if isinstance(outcome, Applied) and not outcome.repeat:
        say(lead, f"{stream} would be {state} (version {outcome.version})")
    elif isinstance(outcome, Proposed) and not outcome.repeat:
        say(lead, f"{stream} would stay {state}, and it would need {', and '.join(outcome.needs)}")
    else:
        _describe(journal, settings.actor, outcome, lead if isinstance(outcome, Refused) else "")
    say("dry run: nothing was stored")
    return 1 if isinstance(outcome, Refused) else 0


def label(outcome: str, prefix: str = "") -> str:
    return styled(f"{prefix}{outcome}: ", _COLOURS[outcome], bold=True)


def warn(text: str, *, err: bool = False) -> None:
    say(styled("warning: ", "yellow", bold=True), text, err=err)


def _describe(journal: Journal, actor: str | None, outcome: AnyOutcome, lead: str = "") -> None:
    lead = lead or label(outcome.outcome)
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
    is_move = isinstance(outcome, Applied) and not machine
    if is_move or (isinstance(outcome, Refused) and outcome.allowed):
        say_what_is_possible(journal, actor, stream)


def _warn(outcome: Applied | Proposed) -> None:
    for warning in outcome.warnings or ():
        warn(warning)
    does = "it made" if isinstance(outcome, Applied) else "approving it will make"
    if outcome.makes_due:
        warn(f"{does} {counted(outcome.makes_due, 'timer')} due at once")
    if outcome.makes_stale:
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


def say_what_is_possible(journal: Journal, actor: str | None, stream: str) -> None:
    """What is not blocked for this actor, once the instance's overdue timers have fired."""
    try:
        with engine_of(journal).trial() as trial:
            found = outlook.verdicts(trial, stream, actor_or_default(actor))
            machine = trial.machine(machine_of(stream))
            instance = trial.snapshot(stream) or machine.new_instance()
    except InnerOSError:
        # A fault in what another trigger would touch must not make a stored command look failed.
        return
    verdicts, offers = {each.trigger: each.verdict for each in found}, []
    ways_out = machine.ways_out(instance.state)
    for trigger in machine.allowed(instance):
        gated = [step.approval is not None for step in ways_out.get(trigger, ())]
        verdict = verdicts.get(trigger, "blocked")
        if verdict == "depends" and any(gated):
            offers.append(f"{trigger} ({'needs' if all(gated) else 'may need'} approval)")
        elif verdict != "blocked":
            offers.append(trigger + " (needs approval)" * (verdict == "needs_approval"))
    if offers:
        hint(f"now possible: {', '.join(offers)}")
    elif instance.version and machine.allowed(instance):
        hint(f"no command is possible now; see: inner-os why {shlex.quote(stream)}")
