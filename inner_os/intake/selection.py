"""`--only`: the rows that have a given value in a column."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from inner_os.errors import BadInput
from inner_os.intake.columns import DERIVED, column_named, place_of, simplified
from inner_os.intake.layout import Record, loose_text
from inner_os.text import listed, show, unknown

_MOST_REMEMBERED = 1000


class Selection:
    def __init__(self, only: Mapping[str, str | Sequence[str]]) -> None:
        self.left_out = 0
        # Whether a bare `id` repeats, which the rows that are taken may not show.
        self.id_repeats = False
        self._wanted = {
            name: [
                str(v).strip().casefold()
                for v in (values if isinstance(values, list | tuple | set) else [values])
            ]
            for name, values in only.items()
        }

    def of(self, records: Iterable[Record]) -> Iterator[Record]:
        """BadInput if it leaves nothing, since that is more likely a slip than an empty log."""
        places: dict[tuple[str, ...], list[int | None]] = {}
        met: dict[str, set[str]] = {name: set() for name in self._wanted}
        kept, ids = 0, set[str]()
        id_places: dict[tuple[str, ...], int | None] = {}
        for record in records:
            _, names, cells = record
            if names not in places:
                found = (column_named(name, names) for name in self._wanted)
                places[names] = [place_of(name, names) if name else None for name in found]
                bare = (place for place, name in enumerate(names) if simplified(name) == "id")
                id_places[names] = next(bare, None)
            if len(ids) < _MOST_REMEMBERED and (place := id_places[names]) is not None:
                self.id_repeats |= (text := loose_text(cells[place])) in ids
                ids.add(text)
            is_wanted = True
            for (name, values), place in zip(self._wanted.items(), places[names], strict=True):
                text = "" if place is None else loose_text(cells[place])
                is_wanted &= (is_match := text.casefold() in values)
                if place is not None and (is_match or len(met[name]) < _MOST_REMEMBERED):
                    met[name].add(text)
            if is_wanted:
                kept += 1
                yield record
            else:
                self.left_out += 1
        for name, values in self._wanted.items() if places else ():
            if not met[name]:
                columns = dict.fromkeys(n for names in places for n in names if n != DERIVED)
                raise BadInput(f"--only: {unknown('column', name, columns)}")
            if not kept and set(values).isdisjoint(map(str.casefold, met[name])):
                raise BadInput(
                    f"--only: no row has {listed(map(show, values), 'or')} in {show(name)}, "
                    f"which has {listed(show(text, 40) for text in sorted(met[name]))}"
                )
