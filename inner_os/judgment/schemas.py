"""An attrs class as the JSON Schema that a model is shown, and a reply's object as that class."""

from __future__ import annotations

import types
import typing
from collections.abc import Iterator, Mapping, Sequence, Set
from decimal import Decimal
from enum import Enum
from typing import Any, Literal, TypeVar, get_args, get_origin

import attrs

from inner_os.errors import BadInput
from inner_os.judgment.faults import Invalid
from inner_os.machine.times import real, real_class
from inner_os.machine.values import Fields, storable
from inner_os.text import listed, show

A = TypeVar("A")

_SCALARS: dict[Any, Fields] = {
    Any: {},
    type(None): {"type": "null"},
    bool: {"type": "boolean"},
    int: {"type": "integer"},
    float: {"type": "number"},
    str: {"type": "string"},
    Decimal: {"type": "string"},
    real.date: {"type": "string", "format": "date"},
    real.datetime: {"type": "string", "format": "date-time"},
}
_JSON_TYPES: dict[str, tuple[type, ...]] = {
    "null": (type(None),),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
    "string": (str,),
    "array": (list,),
    "object": (dict,),
}
_STRICT_KEYWORDS = {
    *("type", "enum", "anyOf", "description", "title", "properties", "required", "items"),
    *("additionalProperties", "pattern", "format", "minItems", "maxItems", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
}
_STRICT_FORMATS = (
    "date-time",
    "time",
    "date",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "uuid",
)


def schema_of(answer: type) -> Fields:
    """What a model is asked for: every field, with the keywords in its `metadata["schema"]`."""
    if not (isinstance(answer, type) and attrs.has(answer)):
        raise BadInput(f"an answer's schema must be an attrs class, not {show(repr(answer))}")
    schema = _described(answer, asking=True)
    confidence = schema["properties"].get("confidence", {})
    if confidence.get("type") != "number":
        raise BadInput(f"{answer.__name__} needs the field `confidence: float`")
    confidence.update(minimum=0, maximum=1)
    return schema


def strict_form(schema: Fields) -> Fields | None:
    """The same schema as OpenAI's strict mode takes it, or None if that mode has no such thing."""
    if not schema.keys() <= _STRICT_KEYWORDS or schema.get("format", "date") not in _STRICT_FORMATS:
        return None
    strict = dict(schema)
    if "enum" in schema and "type" not in schema:
        names = {kinds[-1]: name for name, kinds in _JSON_TYPES.items()}
        found = sorted({names.get(type(value), "string") for value in schema["enum"]})
        strict["type"] = found[0] if len(found) == 1 else found
    if "anyOf" in schema:
        strict["anyOf"] = inner = [strict_form(each) for each in schema["anyOf"]]
    elif schema.get("type") == "array":
        strict["items"], *_ = inner = [strict_form(schema.get("items", {}))]
    elif schema.get("type") == "object":
        members = schema.get("properties", {})
        if schema.get("additionalProperties", True) or {*schema.get("required", ())} != {*members}:
            return None
        inner = [strict_form(each) for each in members.values()]
        strict["properties"] = dict(zip(members, inner, strict=True))
    else:
        return strict if "type" in strict else None
    return strict if all(inner) else None


def _described(kind: Any, asking: bool) -> Fields:
    origin, members = get_origin(kind) or real_class(kind), get_args(kind)
    if origin in _SCALARS:
        return dict(_SCALARS[origin])
    if origin in (typing.Union, types.UnionType):
        return {"anyOf": [_described(member, asking) for member in members]}
    if origin is Literal:
        return {"enum": list(members)}
    if isinstance(origin, type) and origin is not bytes:
        if issubclass(origin, Enum):
            return {"enum": [member.value for member in origin]}
        if attrs.has(origin):
            return _described_class(origin, asking)
        if issubclass(origin, Mapping):
            values = _described(members[1], asking) if members else {}
            return {"type": "object", "additionalProperties": values or True}
        if issubclass(origin, Sequence | Set) and members[1:] in ((), (...,)):
            return {"type": "array", "items": _described(members[0] if members else Any, asking)}
    raise BadInput(f"an answer cannot have a field of type {show(repr(kind))}")


def _described_class(kind: Any, asking: bool) -> Fields:
    fields = [field for field in attrs.fields(attrs.resolve_types(kind)) if field.init]
    return {
        "type": "object",
        "properties": {
            f.name: _described(f.type, asking) | (f.metadata.get("schema", {}) if asking else {})
            for f in fields
        },
        "required": [f.name for f in fields if asking or f.default is attrs.NOTHING],
        "additionalProperties": False,
    }


def answer_from(found: Fields, answer: type[A]) -> A:
    from inner_os.machine.typed.conversion import from_fields

    schema = _described(answer, asking=False)
    # A default in the class is not the model's own word on how sure it is.
    schema["required"].append("confidence")
    try:
        storable(found, "the answer")
        # The conversion alone would take a text for a list of its letters.
        if misfits := list(_misfits(found, schema, "")):
            raise Invalid("; ".join(misfits[:5]))
        return from_fields(found, answer, "the answer")
    except BadInput as error:
        raise Invalid(str(error)) from None


def _misfits(value: Any, schema: Fields, path: str) -> Iterator[str]:
    if "anyOf" in schema:
        each = [list(_misfits(value, member, path)) for member in schema["anyOf"]]
        if all(each):
            yield from each[0]
    elif "enum" in schema:
        if not any(type(value) is type(one) and value == one for one in schema["enum"]):
            choices = listed(map(show, schema["enum"]), "or")
            yield f"{show(path)} must be {choices}, not {show(value)}"
    elif "type" in schema and type(value) not in _JSON_TYPES[schema["type"]]:
        yield f"{show(path)} must be of type {schema['type']}, not {show(value)}"
    elif path == "confidence" and not 0 <= value <= 1:
        yield f'"confidence" must be from 0 to 1, not {show(value)}'
    elif "items" in schema:
        for number, item in enumerate(value):
            yield from _misfits(item, schema["items"], f"{path}[{number}]")
    elif "properties" in schema:
        for name, member in schema["properties"].items():
            inner = f"{path}.{name}" if path else name
            if name in value:
                yield from _misfits(value[name], member, inner)
            elif name in schema["required"]:
                yield f"{show(inner)} is missing"
