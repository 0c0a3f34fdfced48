"""What can be told of a definition's `send` before it runs."""

from __future__ import annotations

from collections.abc import Iterator

from inner_os.machine.definition import SendSpec
from inner_os.machine.expressions.reads import opening_text
from inner_os.machine.model import Machine
from inner_os.text import show, unknown


def known_targets(machine: Machine) -> Iterator[tuple[int, SendSpec, str]]:
    """Each send whose `to` begins with a machine's name, after its transition's number."""
    for number, step in enumerate(machine.spec.transitions, 1):
        for send in step.send:
            name, slash, _ = opening_text(send.to).partition("/")
            if slash:
                yield number, send, name


def send_faults(sender: Machine, target: Machine) -> Iterator[tuple[int, str]]:
    for number, send, name in known_targets(sender):
        if name == target.name:
            yield from ((number, f"send to {name}: {why}") for why in _faults(sender, send, target))


def _faults(sender: Machine, send: SendSpec, target: Machine) -> Iterator[str]:
    if sender.spec.personal and not target.spec.personal:
        yield "a personal machine sends only to the same person's instances"
    if (signature := target.commands.get(send.trigger)) is None:
        yield unknown("trigger", send.trigger, target.commands)
        return
    yield from (unknown("argument", name, signature) for name in send.args if name not in signature)
    for name, declared in signature.items():
        if name not in send.args and not declared.endswith("?"):
            yield f"{show(send.trigger)} needs the argument {show(name)} ({declared})"
