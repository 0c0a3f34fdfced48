"""Writes take turns at a few threads, so that those which wait for the lock hold up no read."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from inner_os import Busy

# Of the server's 40.
MOST_AT_ONCE = 16
STALL_SECONDS = 1.0


class Turns:
    def __init__(self) -> None:
        self._places = asyncio.Semaphore(MOST_AT_ONCE)
        self._finished = 0

    @asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        """A burst queues for as long as writes are finishing. Busy if none is."""
        place = asyncio.ensure_future(self._places.acquire())
        try:
            while not place.done():
                finished = self._finished
                await asyncio.wait([place], timeout=STALL_SECONDS)
                if not place.done() and finished == self._finished:
                    raise Busy(f"{MOST_AT_ONCE} writes are waiting for the journal's lock")
            yield
        finally:
            if not place.cancel():
                self._finished += 1
                self._places.release()
