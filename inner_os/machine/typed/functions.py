"""A typed machine's plain functions, as the guards and effects that `decide` calls."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from inner_os.errors import BadInput
from inner_os.machine.expressions.compiler import Expression
from inner_os.machine.model import Append, Context, Effect, Emission, Guard, Note, RuleFault, Send
from inner_os.machine.typed.aggregate import is_record, trigger_of
from inner_os.machine.typed.conversion import Classes, to_fields, with_item
from inner_os.machine.values import Fields, canonical, storable
from inner_os.text import show

Function = Callable[..., Any]


def name_of(function: Function) -> str:
    name: str = getattr(function, "__name__", "")
    return name if name.isidentifier() else "unnamed"


def _uniform(
    function: Function, role: str, asked: bool, name: str = ""
) -> Callable[[Any, Any, Context], Any]:
    """With or without its context, and a command if `asked`. What it raises is a RuleFault."""
    required = [
        parameter
        for parameter in inspect.signature(function).parameters.values()
        if parameter.default is parameter.empty
        and parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
    ]
    takes_context = len(required) > 1 + asked

    def call(data: Any, cmd: Any, context: Context) -> Any:
        try:
            if not asked:
                return function(data, context) if takes_context else function(data)
            return function(data, cmd, context) if takes_context else function(data, cmd)
        except Exception as error:
            who, kind = name or name_of(function), type(error).__name__
            raise RuleFault(f"the {role} {who} raised {kind}: {error}") from error

    return call


def as_guard(function: Function, asked: bool, role: str = "guard") -> Guard:
    call = _uniform(function, role, asked)

    def guard(data: Any, cmd: Any, context: Context) -> str | None:
        reason = call(data, cmd, context)
        if reason is None or (isinstance(reason, str) and reason):
            return reason
        raise RuleFault(
            f"the {role} {name_of(function)} gave {show(reason)}; a guard gives None when it "
            "holds, and otherwise the reason as text"
        )

    # For the warning about a caller's choice of time.
    guard.reads = set(getattr(getattr(function, "__code__", None), "co_names", ()))  # type: ignore[attr-defined]
    return guard


def on_plain_fields(guard: Guard) -> Guard:
    """An expression sees the data and the arguments as they are stored, not their classes."""
    return lambda data, cmd, context: guard(*context._plain, context)


def as_due(function: Function, classes: Classes) -> Callable[[Fields, Context], object]:
    call = _uniform(lambda data: function(data), "timer", False, name_of(function))
    return lambda fields, context: call(classes.data(fields), None, context)


def as_invariant(function: Function, classes: Classes) -> Guard:
    guard = as_guard(function, False, "invariant")

    def invariant(fields: Fields, cmd: object, context: Context) -> str | None:
        try:
            return guard(classes.data(fields), cmd, context)
        except BadInput as error:
            raise RuleFault(str(error)) from None

    return invariant


def _plain_sends(name: str, given: object) -> Iterator[Send]:
    for send in given if isinstance(given, list | tuple) else [] if given is None else [given]:
        if not (isinstance(send, Send) and isinstance(send.args, Mapping)):
            raise RuleFault(f"{name} gave {show(send)}, not a Send, a list of them or None")
        if isinstance(send.command, str):
            yield send
        elif is_record(kind := type(send.command)) and not send.args:
            yield Send(send.to, trigger_of(kind), to_fields(send.command, "a sent command"))
        else:
            raise RuleFault(f"{name} must send a command object, or a trigger and its arguments")


def as_effect(
    updates: Sequence[Function],
    emitters: Sequence[Function],
    asked: bool,
    senders: Sequence[Function],
    makers: Mapping[str, Function],
    plain_items: Expression | None,
) -> Effect | None:
    """`makers` and `plain_items` give what it appends: by functions, and by expressions."""
    if not (updates or emitters or senders or makers or plain_items):
        return None
    items = {field: _uniform(maker, "append function", asked) for field, maker in makers.items()}
    sends = [(name_of(sender), _uniform(sender, "send function", asked)) for sender in senders]
    folds = [(name_of(update), _uniform(update, "update", asked)) for update in updates]
    emits = [(name_of(emitter), _uniform(emitter, "note function", asked)) for emitter in emitters]

    def effect(data: Any, cmd: Any, context: Context) -> tuple[Fields, list[Emission]]:
        new = {field: item(data, cmd, context) for field, item in items.items()}
        new |= plain_items(*context._plain, context) if plain_items else {}
        # Lists that are appended to may outgrow the limit, which is on what one command sets.
        before, kind = to_fields(data, "the data", sys.maxsize) if folds else {}, type(data)
        for name, fold in folds:
            data = fold(data, cmd, context)
            if type(data) is not kind:
                raise RuleFault(f"the update {name} gave {show(data)}, not a {kind.__name__}")
        after = to_fields(data, "the new data", sys.maxsize) if folds else {}
        fields = {k: v for k, v in after.items() if canonical(v) != canonical(before[k])}
        notes: list[Emission] = []
        for field, item in new.items():
            data, stored = with_item(data, field, item, is_plain=field not in items)
            notes.append(Append(field, stored))
        for name, emit in emits:
            note = emit(data, cmd, context)
            if not isinstance(note, Note | None):
                raise RuleFault(f"the note function {name} gave {show(note)}, not a Note or None")
            notes += [note] if note else []
        for name, send in sends:
            notes += _plain_sends(name, send(data, cmd, context))
        return storable(fields, "the new data"), notes

    return effect
