"""JSON objects as rows. A nested value is a column with a dotted name."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import Any

from inner_os.errors import BadInput
from inner_os.intake.columns import DERIVED, Columns, simplified
from inner_os.intake.formats.json_objects import Object, json_objects
from inner_os.intake.formats.source import Source
from inner_os.intake.layout import NESTED, Record
from inner_os.intake.survey import could_have_a_role
from inner_os.text import listed, show
from inner_os.unpacking import MOST_GROWTH, room_for

# Whether a dotted name is worth a column. Keys that are data would make each row a kind of its own.
Wanted = Callable[[str], bool]
Path = tuple[str, ...]

_DEEPEST = 16
_MOST_LISTS = 20


def json_records(source: Source, columns: Columns, only: Iterable[str]) -> Iterator[Record]:
    asked = [part for name in columns.asked.values() if name for part in (name, *name.split("+"))]
    named = columns.arguments.union(map(simplified, [*asked, *only]))
    wanted = lru_cache(10_000)(lambda name: simplified(name) in named or could_have_a_role(name))
    steps = [tuple(map(simplified, name.split("."))) for name in (*asked, *only)]
    through = {path[:end] for path in steps for end in range(1, min(len(path), _DEEPEST))}

    def rows(each: Object) -> Iterator[Object]:
        for row in _spread(each, through, ()) if through else (each,):
            yield _flattened(dict(row), wanted) if dict in map(type, row.values()) else row

    def is_log(each: Object) -> bool:
        return columns.is_header(next(rows(each), {}))

    objects = json_objects(source)
    if (first := next(objects, None)) is None:
        return
    # An API wraps a page of rows in an object, beside its size and a link to the next.
    lists = [] if is_log(first[1]) else list(_lists(first[1]))[:_MOST_LISTS]
    pages = [path for path, items in lists if is_log(items[0])]
    if len(pages) > 1:
        choices = listed((show(".".join(path)) for path in pages), "or")
        raise BadInput(f"the rows could be in {choices}; save one of them as an array")
    cells, room = 0, room_for(source.size)
    for line, whole in chain([first], objects):
        try:
            for each in _page(whole, pages[0]) if pages else (whole,):
                for row in rows(each):
                    # Each item of a list repeats the cells around it, which take memory too.
                    source.characters += len(row)
                    if (cells := cells + len(row)) > room:
                        raise BadInput(f"its lists unfold past {MOST_GROWTH} times its size")
                    yield line, tuple(row), tuple(row.values())
        except BadInput as error:
            raise BadInput(f"line {line}: {error}") from None


def _are_objects(value: Any) -> bool:
    return type(value) is list and all(type(item) is dict for item in value)


def _lists(whole: Object, path: Path = ()) -> Iterator[tuple[Path, list[Object]]]:
    for key, value in whole.items():
        if value and _are_objects(value):
            yield (*path, key), value
        elif type(value) is dict and not path:
            yield from _lists(value, (key,))


def _page(whole: Object, path: Path) -> list[Object]:
    items: Any = whole
    for key in path:
        items = items.get(key) if type(items) is dict else None
    if not _are_objects(items):
        raise BadInput(f"this page has no list of objects in {show('.'.join(path))}")
    return list(items)


def _spread(whole: Object, through: set[Path], path: Path) -> Iterator[Object]:
    """A row for each item of a list that an option names a part of, as in `items.toString`."""
    keys = [key for key in whole if _has_list(whole[key], through, (*path, simplified(key)))]
    if len(keys) > 1:
        raise BadInput(f"a row can come from only one of the lists in {listed(map(show, keys))}")
    if not keys:
        yield whole
    for key in keys:
        for item in whole[key] if type(whole[key]) is list else [whole[key]]:
            for part in _spread(item, through, (*path, simplified(key))):
                yield whole | {key: part}


def _has_list(value: Any, through: set[Path], path: Path) -> bool:
    if path not in through or type(value) is not dict:
        return path in through and _are_objects(value)
    return any(_has_list(each, through, (*path, simplified(key))) for key, each in value.items())


def _flattened(row: Object, wanted: Wanted) -> Object:
    """Arguments may stand under "args"."""
    level = [(name, value) for name, value in row.items() if name != "args"]
    if isinstance(row.get("args"), dict):
        row |= {NESTED + name: value for name, value in row["args"].items()}
    for _ in range(_DEEPEST):
        # Without the limit, one long key could be copied into any number of names.
        if not (level := [each for each in level if type(each[1]) is dict and len(each[0]) < 200]):
            break
        level = [(f"{path}.{key}", value) for path, each in level for key, value in each.items()]
        for name, value in level:
            if wanted(name) and name not in row:
                row.setdefault(DERIVED, None)
                row[name] = value
    return row
