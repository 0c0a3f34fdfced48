"""The gate on a terminal: Confirm, Adjust, or Esc."""

from __future__ import annotations

import codecs
import os
import select
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager

import click

from inner_os.attend.preparing import Prepared
from inner_os.cli.attend.trace import show_draft
from inner_os.cli.output import say, say_error, styled
from inner_os.errors import BadInput
from inner_os.text import escaped

_ESC, _END_OF_INPUT, _ERASE_LINE, _BACKSPACES = "\x1b", "\x04", "\x15", "\x7f\b"
# An arrow key sends Esc and then more at once.
_SEQUENCE_SECONDS = 0.05


class _Escaped(Exception):
    pass


def ask(prepared: Prepared) -> bool:
    """Whether the person saw it through. Dropping every boundary counts as that."""
    try:
        with _keys_one_by_one():
            while prepared.drafting.draft.numbered():
                if prepared.drafting.draft.conditions:
                    say("The guardrails are ready. How should they land?")
                else:
                    say("There is no check, so nothing would be guarded. What now?")
                say(styled("  1 Confirm", bold=True), "  write them; what is unguarded stays so")
                say(styled("  2 Adjust ", bold=True), "  add, drop or sharpen a boundary")
                if _choice("1 or 2, then Enter (Esc writes nothing): ", "confirm", "adjust") == 0:
                    break
                try:
                    _adjust(prepared)
                except BadInput as error:
                    say_error(str(error))
                else:
                    show_draft(prepared)
    except _Escaped:
        say()
        prepared.drafting.escape()
        return False
    return True


def _adjust(prepared: Prepared) -> None:
    drafting = prepared.drafting
    while True:
        typed = _line("add TEXT, drop NUMBER, or sharpen NUMBER TEXT: ")
        action, _, rest = typed.partition(" ")
        if not typed:
            return None
        if action.lower() == "add":
            return drafting.add(rest or _line("The boundary: "))
        if action.lower() == "drop":
            return drafting.drop(rest or _line("Which one: "))
        if action.lower() == "sharpen":
            which, _, text = (rest or _line("Which one: ")).partition(" ")
            earlier = prepared.earlier_sharpenings().get(drafting.find(which), "")
            prompt = f"What would check it{f' [{earlier}]' if earlier else ''}: "
            return drafting.sharpen(which, text or _line(prompt) or earlier)


def _choice(prompt: str, *options: str) -> int:
    while True:
        typed = _line(prompt).lower()
        for index, option in enumerate(options):
            if typed and (typed == str(index + 1) or option.startswith(typed)):
                return index


@contextmanager
def _keys_one_by_one() -> Iterator[None]:
    """A terminal left to collect lines would hold Esc back until Enter."""
    before = termios.tcgetattr(sys.stdin)
    tty.setcbreak(sys.stdin, termios.TCSANOW)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, before)


def _line(prompt: str) -> str:
    click.echo(escaped(prompt), nl=False)
    decoder = codecs.getincrementaldecoder(sys.stdin.encoding)(errors="replace")
    typed = ""
    while (key := decoder.decode(_key())) not in ("\n", "\r"):
        if key.isprintable():
            typed += key
            click.echo(key, nl=False)
        elif key == _ERASE_LINE or key in _BACKSPACES:
            erased = len(typed) if key == _ERASE_LINE else min(len(typed), 1)
            typed = typed[: len(typed) - erased]
            click.echo("\b \b" * erased, nl=False)
    click.echo()
    return typed.strip()


def _key() -> bytes:
    """One byte, or none for a key that sends a sequence."""
    terminal = sys.stdin.fileno()
    byte = os.read(terminal, 1)
    more = byte == _ESC.encode() and select.select([terminal], [], [], _SEQUENCE_SECONDS)[0]
    if more and os.read(terminal, 32)[:1] in (b"[", b"O"):
        return b""
    if byte in (b"", _ESC.encode(), _END_OF_INPUT.encode()):
        raise _Escaped
    return byte
