"""HTML in which any text is escaped, unless it is marked as HTML already."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from html import escape

from inner_os.text import escaped

_UNITS = (("d", 86400), ("h", 3600), ("min", 60))


class Html(str):
    pass


def joined(parts: Iterable[object]) -> Html:
    return Html("".join(p if isinstance(p, Html) else escape(escaped(str(p))) for p in parts))


def tag(name: str, *content: object, css: str = "", **attributes: str) -> Html:
    named = attributes | ({"class": css} if css else {})
    opening = "".join(f' {key}="{escape(value)}"' for key, value in named.items())
    return Html(f"<{name}{opening}>{joined(content)}</{name}>")


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Html:
    """A heading that starts with ">" is over figures, which go to the right."""
    styles = ["figure" if heading.startswith(">") else "" for heading in headings]

    def line(cell: str, values: Iterable[object]) -> Html:
        cells = (tag(cell, v, css=css) for v, css in zip(values, styles, strict=True))
        return Html(tag("tr", *cells) + "\n")

    head = tag("thead", line("th", (heading.removeprefix(">") for heading in headings)))
    body = tag("tbody", *(line("td", row) for row in rows))
    return tag("div", tag("table", head, body), css="scroll")


def meter(text: str, value: float, most: float) -> Html:
    """A figure with a bar beside it."""
    fill = tag("i", style=f"width:{max(100 * value / most, 2) if value else 0:.0f}%")
    return joined([text, tag("span", fill, css="bar")])


def moment(at: datetime) -> Html:
    return tag("time", f"{at.astimezone(UTC):%Y-%m-%d %H:%M}", datetime=at.isoformat())


def duration(seconds: float) -> str:
    for unit, size in _UNITS:
        if seconds >= size:
            return f"{seconds / size:,.{1 if seconds < 100 * size else 0}f} {unit}"
    return f"{max(seconds, 0):.0f} s"
