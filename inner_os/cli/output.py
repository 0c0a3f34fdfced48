"""Everything printed passes through here, so that users' text never steers the terminal."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from itertools import chain
from typing import Any

import click

from inner_os.text import escaped

MOST_SHOWN = 20

_LINES_PER_WRITE = 1000


class Styled(str):
    """Text that `say` and `table` print in a colour."""

    style: dict[str, Any]


def styled(
    text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False
) -> Styled:
    piece = Styled(text)
    piece.style = {"fg": colour, "bold": bold or None, "dim": dim or None}
    return piece


def _rendered(piece: str) -> str:
    if piece and isinstance(piece, Styled) and not os.environ.get("NO_COLOR"):
        return click.style(escaped(piece), **piece.style)
    return escaped(piece)


def say(*pieces: str, err: bool = False) -> None:
    click.echo("".join(map(_rendered, pieces)), err=err)


def hint(text: str) -> None:
    say(styled(f"  {text}", dim=True))


def mention_the_rest(total: int) -> None:
    if total > MOST_SHOWN:
        hint(f"and {total - MOST_SHOWN:,} more; --json has all")


def say_error(message: str, advice: str = "") -> None:
    first, *rest = message.split("\n")
    say(styled("error: ", "red", bold=True), first, err=True)
    for line in filter(None, [*rest, advice]):
        say(f"  {line}", err=True)


def ask_line(question: str) -> str:
    # Not click.prompt: it puts the end of its question on standard output.
    click.echo(question and f"{escaped(question)} ", nl=False, err=True)
    if not (typed := sys.stdin.buffer.readline()):
        raise EOFError
    return typed.decode(sys.stdin.encoding, "replace").strip()


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def table(headings: Sequence[str], rows: Iterable[Sequence[str | int]]) -> None:
    """Aligned columns, numbers to the right. Nothing is cut or wrapped, so `grep` works on it."""
    numeric, widths = [False] * len(headings), [0] * len(headings)
    # Every row must wait for the widths, so each is kept as one text. No escaped cell has a tab.
    waiting: list[tuple[str, tuple[int, ...]]] = []
    for row in chain([[styled(heading, dim=True) for heading in headings]], rows):
        if len(waiting) == 1:
            numeric = [isinstance(cell, int) for cell in row]
        cells = [cell if isinstance(cell, str) else str(cell) for cell in row]
        sizes = tuple(_width(escaped(cell)) for cell in cells)
        widths = list(map(max, widths, sizes))
        waiting.append(("\t".join(map(_rendered, cells)), sizes))
    for start in range(0, len(waiting), _LINES_PER_WRITE):
        lines = waiting[start : start + _LINES_PER_WRITE]
        click.echo("\n".join(_aligned(*line, widths, numeric) for line in lines))


def _aligned(line: str, sizes: Sequence[int], widths: list[int], numeric: list[bool]) -> str:
    cells = []
    for cell, size, width, right in zip(line.split("\t"), sizes, widths, numeric, strict=True):
        padding = " " * (width - size)
        cells.append(padding + cell if right else cell + padding)
    return "  ".join(cells).rstrip()


def bar(value: float, most: float, width: int = 24) -> str:
    return "█" * max(round(width * value / most), 1) if value > 0 else ""


def local_time(at: datetime) -> str:
    return at.astimezone().strftime("%Y-%m-%d %H:%M:%S")


def span_text(span: timedelta) -> str:
    """In its two largest units, as in "2h 5m"."""
    minutes, seconds = divmod(max(round(span.total_seconds()), 0), 60)
    parts = [(minutes // 1440, "d"), (minutes // 60 % 24, "h"), (minutes % 60, "m"), (seconds, "s")]
    first = next((at for at, (count, _) in enumerate(parts) if count), 0)
    return " ".join(f"{count}{unit}" for count, unit in parts[first : first + 2] if count) or "0s"


def value_text(value: Any, limit: int | None = None) -> str:
    """A value as it would be typed after NAME=, in quotes unless it is one plain word."""
    if isinstance(value, str) and value.isidentifier() and value not in ("null", "true", "false"):
        text = value
    elif isinstance(value, str | bool | list | tuple | dict | None):
        text = json.dumps(value, ensure_ascii=False, default=_as_json)
    else:
        text = str(_as_json(value))
    return text if limit is None or len(text) <= limit else f"{text[: limit - 3]}..."


def fields_text(fields: Mapping[str, Any], limit: int | None = 60) -> str:
    return " ".join(f"{name}={value_text(value, limit)}" for name, value in fields.items())


def appended_text(appended: Mapping[str, Any], limit: int | None = 60) -> str:
    return ", ".join(
        f"{value_text(item, limit)} to {name}" for name, items in appended.items() for item in items
    )


def effects_text(sent: Mapping[str, Any]) -> str:
    """What a sent command that needs approval does to its instance's data."""
    parts = {
        "sets": fields_text(sent.get("changes", {}), None),
        "appends": appended_text(sent.get("appended", {}), None),
    }
    said = " and ".join(f"{verb} {text}" for verb, text in parts.items() if text)
    return said and f", which {said}"


def _as_json(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    if fields := getattr(value, "__attrs_attrs__", None):
        return {field.name: getattr(value, field.name) for field in fields}
    # A decimal goes as text, which no JSON reader rounds.
    return str(value)


def print_json(document: Any) -> None:
    sys.stdout.write(json_text(document) + "\n")


def json_text(document: Any) -> str:
    # ASCII only, so it is the same in every locale and holds no control character.
    return json.dumps(document, default=_as_json).replace("\x7f", "\\u007f")


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Shows on standard error, only on a terminal, and is gone when the work is done."""
    if not sys.stderr.isatty():
        yield lambda stage, done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    # Left alone, rich would send standard output through its own console.
    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task("", total=None)
        yield lambda stage, done, total: progress.update(
            task, description=stage, completed=done, total=total
        )
