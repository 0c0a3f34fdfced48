"""Finding the one JSON object in a reply. Nothing is mended: a mended reply is a guess."""

from __future__ import annotations

import json
import re
from typing import NoReturn

from inner_os.judgment.faults import Unreadable
from inner_os.machine.arguments import without_repeated_keys
from inner_os.machine.values import Fields
from inner_os.text import show

_FINISHED = ("stop", "eos", "eos_token", "end_turn", "stop_sequence")
_THOUGHT_TAG = "(?:think|thinking|reasoning)>"
_THOUGHT_START = re.compile(f"<{_THOUGHT_TAG}", re.IGNORECASE)
_THOUGHT_END = re.compile(f"</{_THOUGHT_TAG}", re.IGNORECASE)
# Some chat templates open the thought themselves. No JSON string has a line's start in it.
_LONE_THOUGHT_END = re.compile(f"^</{_THOUGHT_TAG}", re.IGNORECASE | re.MULTILINE)
# Braces round plain words, as in "the {amount} field", are prose. Any other is part of an object.
_BRACE = re.compile(r"(?P<prose>\{\w[\w ,.-]*\})|[{}]")


def _not_a_number(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


_DECODER = json.JSONDecoder(object_pairs_hook=without_repeated_keys, parse_constant=_not_a_number)


def object_in(text: str, finish_reason: str) -> Fields:
    if finish_reason.lower() not in _FINISHED:
        raise Unreadable(f"it was cut off (finish_reason {show(finish_reason)})")
    text = _after_thought(text)
    start = _next_brace(text, 0)
    if start is None:
        raise Unreadable("it holds no JSON object")
    if text[:start].rstrip().endswith("["):
        raise Unreadable("it is a list, not one JSON object")
    try:
        found, end = _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        raise Unreadable(f"it is not valid JSON ({error})") from None
    except ValueError as error:
        raise Unreadable(str(error)) from None
    except RecursionError:
        raise Unreadable("it is nested too deeply") from None
    if _next_brace(text, end) is not None:
        raise Unreadable("it holds more than one JSON object, or part of another")
    return dict(found)


def _next_brace(text: str, start: int) -> int | None:
    return next((at.start() for at in _BRACE.finditer(text, start) if not at["prose"]), None)


def _after_thought(text: str) -> str:
    """A draft in a model's thinking is not its answer."""
    if _THOUGHT_START.search(text.partition("{")[0]):
        if end := _THOUGHT_END.search(text):
            return text[end.end() :]
        raise Unreadable("its thinking never ends")
    end = _LONE_THOUGHT_END.search(text)
    return text[end.end() :] if end else text
