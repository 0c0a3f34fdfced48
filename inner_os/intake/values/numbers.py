"""Numbers as spreadsheets spell them: 1,234.5 or 1.234,5. What is ambiguous is an error."""

from __future__ import annotations

import re

from inner_os.errors import BadInput
from inner_os.text import show


def _spelling(point: str, grouping: str) -> re.Pattern[str]:
    # Spaces and apostrophes group digits too, and India groups by two before the last three.
    gap = f"[{grouping} '\u00a0\u202f\u2019]"
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{2,3}})*{gap}[0-9]{{3}}"
    return re.compile(rf"([+-]?)({whole})?(?:[{point}]([0-9]*))?([eE][+-]?[0-9]+)?")


_WITH_POINT, _WITH_COMMA = _spelling(".", ","), _spelling(",", ".")


def _tidy(text: str) -> str:
    text = text.strip().replace("\u2212", "-")
    # SAP puts the sign last.
    return f"-{text[:-1]}" if text.endswith("-") else text


class NumberReader:
    """Show it every number in the file with `observe`, then ask for each in `plain` spelling."""

    def __init__(self, decimal_comma: bool | None) -> None:
        self._comma = decimal_comma
        self._told = decimal_comma is not None
        self._shown_by = ""
        # Spreadsheets separate cells with something else where the comma is the decimal mark.
        self.may_have_decimal_commas = False

    def observe(self, text: str) -> None:
        if self._told or text.isdigit():
            return
        text = _tidy(text)
        point, comma = (bool(form.fullmatch(text)) for form in (_WITH_POINT, _WITH_COMMA))
        if point == comma:
            return
        if self._comma not in (None, comma):
            raise BadInput(
                f"{show(text)} and {show(self._shown_by)} have different decimal marks; "
                "neither --decimal-comma nor --decimal-point fits both"
            )
        self._comma, self._shown_by = comma, text

    def plain(self, text: str) -> str:
        """With a point and no grouping. What is no number comes back as it is."""
        if text.isdigit():
            return text
        text = _tidy(text)
        unsure = "," in text or ("." in text and self.may_have_decimal_commas)
        found = (_WITH_COMMA if self._comma else _WITH_POINT).fullmatch(text)
        if found is None:
            if self._comma and _WITH_POINT.fullmatch(text):
                raise BadInput(f"{show(text)} is not a number with a decimal comma")
            return text
        if self._comma is None and unsure:
            raise BadInput(
                f"in {show(text)} the mark could be a decimal one or group thousands, and no other "
                "number in the file settles it; pass --decimal-comma or --decimal-point"
            )
        sign, whole, fraction, exponent = found.groups("")
        return f"{sign}{re.sub('[^0-9]', '', whole)}{fraction and '.'}{fraction}{exponent}"
