"""Log records, spans and counters (docs/monitoring.md). They hold only names that code declares.

Nobody can be listening to a library that has not been imported, so none is imported for them.
"""

from __future__ import annotations

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from inner_os import events, stopwatch
from inner_os.decider import approvals, commands, definitions, notes, reverts, timers, witnesses
from inner_os.decider.view import Request
from inner_os.events import streams
from inner_os.events.codec import Record

if TYPE_CHECKING:
    from logging import Logger

    from opentelemetry import metrics, trace

NAME = "inner_os"
_OPERATIONS: dict[type, str] = {
    commands.Submit: "submit",
    timers.Fire: "fire",
    approvals.Approve: "approve",
    approvals.Reject: "reject",
    reverts.Revert: "revert",
    definitions.Define: "define",
    notes.AddNote: "note",
    witnesses.AddKey: "add_witness",
    witnesses.RevokeKey: "revoke_witness",
}
_COUNTERS = {
    "requests": ("{request}", "Requests that were decided, or that failed"),
    "subscriber.events": ("{event}", "Events that a subscriber is done with"),
}
_DEBUG = 10
# What the API gives until an application installs a provider.
_UNSET = {"ProxyTracerProvider", "NoOpTracerProvider", "_ProxyMeterProvider", "NoOpMeterProvider"}
# With these, the API makes a provider by itself when it is first asked for one.
_IS_CONFIGURED = any(f"OTEL_PYTHON_{kind}_PROVIDER" in os.environ for kind in ("TRACER", "METER"))

Labels = dict[str, str]
_Result = TypeVar("_Result")


@lru_cache
def logger() -> Logger:
    import logging

    return logging.getLogger(NAME)


def log(level: Literal["INFO", "WARNING"], message: str, *values: object) -> None:
    if level == "WARNING":
        logger().warning(message, *values)
    elif "logging" in sys.modules:
        logger().info(message, *values)


def is_heard() -> bool:
    return ("logging" in sys.modules and logger().isEnabledFor(_DEBUG)) or any(_providers())


@lru_cache
def _api() -> tuple[Any, Any] | None:
    try:
        from opentelemetry import metrics, trace
    except ImportError:
        return None
    return trace.get_tracer_provider, metrics.get_meter_provider


def _providers() -> tuple[trace.TracerProvider | None, metrics.MeterProvider | None]:
    if not ((_IS_CONFIGURED or "opentelemetry" in sys.modules) and (api := _api())):
        return None, None
    spans, meters = api[0](), api[1]()
    return (
        None if type(spans).__name__ in _UNSET else spans,
        None if type(meters).__name__ in _UNSET else meters,
    )


@lru_cache(1)
def _tracer(provider: trace.TracerProvider) -> trace.Tracer:
    return provider.get_tracer(NAME)


@lru_cache(len(_COUNTERS))
def _counter(provider: metrics.MeterProvider, name: str) -> metrics.Counter:
    return provider.get_meter(NAME).create_counter(f"{NAME}.{name}", *_COUNTERS[name])


def carried(call: Callable[[], _Result]) -> Callable[[], _Result]:
    """The call for another thread, with its spans within the one that is current here."""
    if not _providers()[0]:
        return call
    from opentelemetry import context

    current = context.get_current()

    def run() -> _Result:
        token = context.attach(current)
        try:
            return call()
        finally:
            context.detach(token)

    return run


def handled(subscriber: str, count: int) -> None:
    if meters := _providers()[1]:
        _counter(meters, "subscriber.events").add(count, {f"{NAME}.subscriber": subscriber})


class Report:
    """What became of one request. An import's has many commands."""

    def __init__(self, operation: str) -> None:
        self.operation = operation
        self.results: list[Labels] = []
        self.fired: list[timers.Fired] = []
        self.position = 0

    def take(self, request: Request[Any], outcome: Any, records: list[Record]) -> None:
        """A stream may be a person's id, and a state may come from data, so neither is kept."""
        self.position = records[-1].position if records else 0
        if isinstance(request, commands.Submit):
            # An unknown machine or trigger could be any text, but is an error and has no outcome.
            for call, answer in zip(request.calls, outcome, strict=False):
                word = "applied" if isinstance(answer, events.Applied) else _word(answer)
                self.results.append(_labels("submit", word, request.stream, call.trigger))
        elif isinstance(request, notes.AddNote):
            self.results.append(_labels("note", "applied", records[-1].stream))
        elif isinstance(outcome, timers.Fired):
            self.results.append(_fired(outcome))
        elif outcome is not None:
            self.results.append(_labels(self.operation, _word(outcome), outcome.stream))

    def end(self, outcome: str) -> None:
        self.results = [_labels(self.operation, outcome)]


def _word(outcome: Any) -> str:
    return "repeated" if getattr(outcome, "repeat", False) else str(outcome.outcome)


def _fired(fired: timers.Fired) -> Labels:
    return _labels("fire", fired.outcome, fired.stream, fired.trigger)


def _labels(operation: str, outcome: str, stream: str = "", trigger: str = "") -> Labels:
    has_machine = streams.is_instance(stream) or stream.startswith(streams.DEFINITION)
    machine = streams.machine_of(stream) if has_machine else ""
    given = {"operation": operation, "machine": machine, "trigger": trigger, "outcome": outcome}
    return {f"{NAME}.{key}": value for key, value in given.items() if value}


@contextmanager
def reporting(what: Request[Any] | str) -> Iterator[Report]:
    is_named = isinstance(what, str)
    report = Report(str(what) if is_named else _OPERATIONS.get(type(what), "request"))
    (spans, meters), began = _providers(), stopwatch.seconds()
    # Left to itself, a span would record an exception's message.
    quiet: dict[str, Any] = {"record_exception": False, "set_status_on_exception": False}
    name = f"{NAME}.{report.operation}"
    with _tracer(spans).start_as_current_span(name, **quiet) if spans else nullcontext() as span:
        try:
            yield report
        except BaseException as error:
            report.end("error")
            report.results[0]["error.type"], report.position = type(error).__name__, 0
            raise
        finally:
            if span:
                _describe(span, report)
            # A timer's own request is among those that fired.
            own = () if report.operation == "fire" and report.fired else report.results
            results = Counter(tuple(each.items()) for each in (*map(_fired, report.fired), *own))
            took = (stopwatch.seconds() - began) * 1000
            for labels, count in results.items():
                if meters:
                    _counter(meters, "requests").add(count, dict(labels))
                if "logging" in sys.modules:
                    _log(dict(labels), count, report.position, took)


def _describe(span: trace.Span, report: Report) -> None:
    from opentelemetry.trace import StatusCode

    # Of several commands, what they have in common.
    first, *rest = report.results or [{}]
    span.set_attributes({k: v for k, v in first.items() if all(r.get(k) == v for r in rest)})
    if rest:
        span.set_attribute(f"{NAME}.commands", len(report.results))
    if report.position:
        span.set_attribute(f"{NAME}.position", report.position)
    if "error.type" in first:
        span.set_status(StatusCode.ERROR)


def _log(labels: Labels, count: int, position: int, milliseconds: float) -> None:
    fields: dict[str, object] = {k.removeprefix(f"{NAME}."): v for k, v in labels.items()}
    fields |= {"count": count} if count > 1 else {}
    fields |= {"position": position} if position else {}
    fields["ms"] = round(milliseconds, 1)
    text = " ".join(f"{key}={value}" for key, value in fields.items())
    logger().debug("%s", text, extra={NAME: fields})
