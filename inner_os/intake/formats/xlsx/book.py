"""What a workbook's sheets share: their names, texts and number formats, and the dates' epoch."""

from __future__ import annotations

import re
from typing import NamedTuple

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from inner_os.errors import BadInput
from inner_os.intake.formats.xlsx.package import Attributes, Package
from inner_os.machine.arguments import SpeltFloat

# Excel writes no code for the built-in dates of Chinese, Japanese and Korean.
_BUILT_IN = BUILTIN_FORMATS | dict.fromkeys([*range(27, 37), *range(50, 59)], "yyyy-mm-dd")
_LONGEST_FORMAT = 255
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")
_TRUE = ("1", "true")


class Sheet(NamedTuple):
    part: str
    visible: bool


class _Format(NamedTuple):
    is_date: bool = False
    is_duration: bool = False
    # An id that is shown as 007 is stored as 7, with the format "000".
    digits: int = 1


class Book:
    def __init__(self, package: Package) -> None:
        self.package = package
        main = dict(package.links("").values()) if "_rels/.rels" in package else {}
        if not (part := main.get("officeDocument", "")).endswith(".xml"):
            raise BadInput(
                "it is a zip archive but no .xlsx workbook; unzip it, or save it as .xlsx or CSV"
            )
        links = package.links(part)
        self.sheets: dict[str, Sheet] = {}
        for sheet in package.elements(part, "sheet", "sheets"):
            link = next((value for key, value in sheet.items() if key.endswith(":id")), "")
            kind, target = links.get(link, ("", ""))
            if kind == "worksheet":
                visible = sheet.get("state", "visible") == "visible"
                self.sheets[unescaped(sheet["name"])] = Sheet(target, visible)
        self._epoch = MAC_EPOCH if self._says(part, "workbookPr", "date1904") else WINDOWS_EPOCH
        # Set by programs that write formulas without working them out.
        self.is_uncalculated = self._says(part, "calcPr", "fullCalcOnLoad")
        shared = {kind: target for kind, target in links.values() if target in package}
        texts = shared.get("sharedStrings", "xl/sharedStrings.xml")
        self.texts = _texts(package, texts) if texts in package else []
        self._formats = _formats(package, shared["styles"]) if "styles" in shared else {}

    def _says(self, part: str, tag: str, flag: str) -> bool:
        return any(each.get(flag) in _TRUE for each in self.package.elements(part, tag))

    def number(self, text: str, style: str) -> str | SpeltFloat:
        """A stored number as its format means it. OverflowError if that is no date."""
        is_date, is_duration, digits = self._formats.get(style) or _Format()
        if is_date:
            value = from_excel(float(text), self._epoch, timedelta=is_duration)
            return str(value) if is_duration else value.isoformat().removesuffix("T00:00:00")
        if text.removeprefix("-").isdigit():
            return text.zfill(digits)
        # Excel keeps 15 digits, and what lies past them is noise.
        text = f"{float(text):.15g}"
        return text.zfill(digits) if text.removeprefix("-").isdigit() else SpeltFloat(text)


def unescaped(text: str) -> str:
    """A carriage return, for one, is stored as _x000D_."""
    if "_x" not in text:
        return text
    units = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def is_text(path: list[str]) -> bool:
    # <rPh> holds how a Japanese text is pronounced.
    return path[-1] == "t" and "rPh" not in path


def _texts(package: Package, part: str) -> list[str]:
    texts: list[str] = []
    pieces: list[str] = []
    wanted = False

    def start(path: list[str], _: Attributes) -> None:
        nonlocal wanted
        wanted = is_text(path)

    def end(tag: str) -> None:
        nonlocal wanted
        wanted = False
        if tag == "si":
            texts.append(unescaped("".join(pieces)))
            pieces.clear()

    package.check_held(part)
    for _ in package.walk(part, start, end, lambda text: pieces.append(text) if wanted else None):
        pass
    return texts


def _formats(package: Package, part: str) -> dict[str, _Format]:
    """By the number of the style."""
    codes = _BUILT_IN | {
        int(each["numFmtId"]): each["formatCode"][:_LONGEST_FORMAT]
        for each in package.elements(part, "numFmt", "numFmts")
    }
    known = {number: _format(code) for number, code in codes.items()}
    return {
        str(style): known.get(int(each.get("numFmtId", 0)), _Format())
        for style, each in enumerate(package.each(part, "xf", "cellXfs"))
    }


def _format(code: str) -> _Format:
    digits = len(code) if set(code) == {"0"} else 1
    return _Format(is_date_format(code), is_timedelta_format(code), digits)
