"""Rows gathered by case, in memory while they are few and in a temporary file when not."""

from __future__ import annotations

import pickle
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Generic, TypeVar

from inner_os.errors import StoreError

Item = TypeVar("Item")


class Groups(Generic[Item]):
    """Append to `held[case]`, and call `spill` when that has grown too large."""

    def __init__(self) -> None:
        self.held: defaultdict[str, list[Item]] = defaultdict(list)
        self._spilt: sqlite3.Connection | None = None

    def spill(self) -> None:
        try:
            if self._spilt is None:
                # SQLite keeps a nameless database in a file of its own, and sorts it on disk.
                self._spilt = sqlite3.connect("")
                self._spilt.execute("CREATE TABLE runs (name BLOB, items BLOB)")
            runs = (
                (name.encode(errors="surrogatepass"), pickle.dumps(items))
                for name, items in self.held.items()
            )
            self._spilt.executemany("INSERT INTO runs VALUES (?, ?)", runs)
        except sqlite3.Error as error:
            raise _no_room(error) from error
        self.held.clear()

    def __iter__(self) -> Iterator[tuple[str, list[Item]]]:
        """Each case with its items in the order they came, cases by first appearance."""
        if self._spilt is None:
            yield from self.held.items()
            return
        if self.held:
            self.spill()
        query = "SELECT name, items FROM runs ORDER BY MIN(rowid) OVER (PARTITION BY name), rowid"
        try:
            for name, runs in groupby(self._spilt.execute(query), itemgetter(0)):
                items = [item for _, run in runs for item in pickle.loads(run)]
                yield name.decode(errors="surrogatepass"), items
        except sqlite3.Error as error:
            raise _no_room(error) from error

    def close(self) -> None:
        self.held.clear()
        if self._spilt is not None:
            self._spilt.close()


def _no_room(error: sqlite3.Error) -> StoreError:
    return StoreError(f"cannot sort the rows in a temporary file: {error}")
