"""The parts of the report's page."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice
from statistics import median

from inner_os.audit.markup import Html, duration, joined, meter, moment, table, tag
from inner_os.audit.tally import MOST_ROWS, Case, Figures
from inner_os.audit.verifying import Verification
from inner_os.journal.derived import Derived
from inner_os.journal.proposals import id_of
from inner_os.machine.diagrams.svg import main_paths, to_svg
from inner_os.projections.entry import APPROVED, REJECTED
from inner_os.text import counted, show

_LEGEND = (
    "The thicker an arrow, the more often it was taken. Amber may need approval, dashed goes back, "
    "and pale was never taken. A double border is a final state."
)


def summary(result: Verification, root: str, machines: Sequence[Figures], now: datetime) -> Html:
    events = counted(result.events, "event")
    if result.ok:
        holds = f" In all {events}, hashes, approvals and state hold."
        verdict = [tag("strong", "Verified."), holds, tag("small", "Root ", tag("code", root))]
    else:
        found = f" {counted(len(result.problems), 'problem')} in {events}."
        rows = [(each.position or "", each.problem) for each in result.problems[:MOST_ROWS]]
        verdict = [
            tag("strong", "Verification failed."),
            f"{found} The figures below leave out the events that have one.",
            table([">event", "problem"], rows),
            _rest(len(result.problems), "first", "inner-os verify --json"),
        ]
    totals = {
        "instances": sum(len(each.instances) for each in machines),
        "changes": sum(each.taken.total() for each in machines),
        "approved": sum(len(each.waits[APPROVED]) for each in machines),
        "rejected": sum(len(each.waits[REJECTED]) for each in machines),
        "pending": sum(len(each.pending) for each in machines),
    }
    tiles = (tag("div", tag("b", f"{number:,}"), name) for name, number in totals.items())
    links = [tag("a", each.machine.name, href=f"#{_anchor(each)}") for each in machines]
    return joined(
        [
            tag("p", "Made by Inner OS on ", moment(now), ". All times are UTC.", css="quiet"),
            tag("div", *verdict, css="verdict ok" if result.ok else "verdict failed"),
            tag("div", *tiles, css="tiles"),
            tag("nav", *links) if len(links) > 1 else "",
        ]
    )


def _anchor(figures: Figures) -> str:
    return f"machine-{figures.machine.name.replace(' ', '+')}"


def _rest(total: int, which: str, command: str) -> Html | str:
    if total <= MOST_ROWS:
        return ""
    some = f"These are the {which} {MOST_ROWS} of {total:,}. All of them: "
    return tag("p", some, tag("code", command), css="quiet")


def machine(figures: Figures, derived: Derived, now: datetime) -> Html:
    size = f"revision {figures.revision}, {counted(len(figures.instances), 'instance')}"
    picture, complete = _pictures(figures)
    return tag(
        "section",
        tag("h2", figures.machine.name, tag("small", size)),
        tag(
            "div",
            picture,
            tag("div", *_states(figures)),
            css="beside",
        ),
        complete,
        *_transitions(figures),
        *_pending(figures, derived, now),
        *_decided(figures),
        id=_anchor(figures),
    )


def _pictures(figures: Figures) -> tuple[Html, Html | str]:
    """The one to show, and if that leaves arrows out, the one to unfold."""
    pairs: Counter[tuple[str, str]] = Counter()
    for (source, trigger, dest), count in figures.taken.items():
        if trigger in figures.machine.commands:
            pairs[source, dest] += count
    whole = Html(to_svg(figures.machine, taken=pairs))
    if (busiest := main_paths(figures.machine, pairs)) is None:
        return tag("figure", whole, tag("figcaption", _LEGEND)), ""
    svg, covered = busiest
    share = f"The main paths: {covered:,} of {counted(pairs.total(), 'change')}. "
    return (
        tag("figure", Html(svg), tag("figcaption", share, _LEGEND)),
        tag(
            "details",
            tag("summary", "The diagram with every arrow"),
            tag("div", whole, css="scroll"),
        ),
    )


def _states(figures: Figures) -> Iterator[Html]:
    now = Counter(state for state, _ in figures.instances.values())
    stays = {state: sorted(times) for state, times in figures.stays.items() if times}
    usual = {state: median(times) for state, times in stays.items()}
    most, slowest = max(now.values(), default=0), max(usual.values(), default=0)
    rows = []
    for state in dict.fromkeys([*figures.machine.states, *now, *stays]):
        spent: list[object] = [""] * 4
        if times := stays.get(state):
            spent = [
                f"{len(times):,}",
                meter(duration(usual[state]), usual[state], slowest),
                duration(times[math.ceil(0.9 * len(times)) - 1]),
                duration(times[-1]),
            ]
        rows.append([state, meter(f"{now[state]:,}", now[state], most), *spent])
    yield tag("h3", "Instances and time per state")
    yield table(["state", ">there now", ">stays", ">median stay", ">90% within", ">longest"], rows)
    stay = "A stay runs from entering a state to leaving it. Those not yet over are not counted."
    yield tag("p", stay, css="quiet")


def _transitions(figures: Figures) -> Iterator[Html]:
    if commonest := figures.taken.most_common():
        rows = [(*step, meter(f"{n:,}", n, commonest[0][1])) for step, n in commonest]
        heading = tag("summary", f"{counted(len(rows), 'transition')} taken, as a table")
        yield tag("details", heading, table(["from", "trigger", "to", ">times"], rows))


def _decided(figures: Figures) -> Iterator[Html | str]:
    if not figures.decided:
        return
    yield tag("h3", "Approvals and rejections")
    waits = [
        f"{len(times):,} {status}, after a median of {duration(median(times))} "
        f"and at most {duration(max(times))}. "
        for status, times in figures.waits.items()
        if times
    ]
    yield tag("p", *waits)
    rows = [
        (*_request(case), _badge(case.votes[-1].kind), _votes(case), duration(case.waited()))
        for case in reversed(figures.decided)
    ]
    yield table(["proposal", "asks", "proposed", "outcome", "witnesses", ">waited"], rows)
    total = sum(map(len, figures.waits.values()))
    yield _rest(total, "latest", "inner-os log --kind approved --kind rejected --format csv")


def _pending(figures: Figures, derived: Derived, now: datetime) -> Iterator[Html | str]:
    if not figures.pending:
        return
    rows = []
    for case in islice(figures.pending.values(), MOST_ROWS):
        body = case.request.body
        target = derived.snapshot(body["target"])
        current = (target.version if target else 0, figures.revision)
        status = "pending" if current == (body["version"], body["revision"]) else "stale"
        waiting = duration((now - case.request.at).total_seconds())
        rows.append((*_request(case), _badge(status), _votes(case), waiting))
    yield tag("h3", "Pending proposals")
    yield table(["proposal", "asks", "proposed", "status", "witnesses so far", ">waiting"], rows)
    yield _rest(len(figures.pending), "oldest", "inner-os pending")


def _badge(status: str) -> Html:
    return tag("span", status, css=f"badge {status}")


def _request(case: Case) -> tuple[Html, Html, Html]:
    body = case.request.body
    change = f"{body['from']} → {body['to']}" if "/" in body["target"] else "a new revision"
    fields = [f"{name} = {show(value, 40)}" for name, value in islice(body["changes"].items(), 6)]
    return (
        tag("code", id_of(case.request.stream)),
        joined(
            [
                f"{body['target']}: {body['trigger']}",
                tag("small", ", ".join([change, *fields])),
                _remark(body.get("why")),
            ]
        ),
        joined([body["actor"], tag("small", moment(case.request.at))]),
    )


def _votes(case: Case) -> Html:
    return joined(
        tag(
            "div",
            vote.body["actor"],
            " (rejected)" if vote.kind == REJECTED else " (signed)" * ("signature" in vote.body),
            tag("small", moment(vote.at)),
            _remark(vote.body.get("note")),
        )
        for vote in case.votes
    )


def _remark(text: str | None) -> Html | str:
    return tag("small", show(text, 300)) if text else ""
