"""Callers who keep one journal busy from one process, and say what they were told of each write."""

from __future__ import annotations

import asyncio
import os
import random
import signal
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from enum import StrEnum
from itertools import count
from typing import Any

from attrs import frozen

from inner_os import Applied, AsyncJournal, Journal, Proposed, StoreError
from inner_os.machine import machine

STORED, NOT_STORED, IN_DOUBT = "acknowledged", "not-stored", "in-doubt"
CALLERS = 6
LONG_AGO = "2001-01-01T00:00:00Z"


class Lamp(StrEnum):
    OFF = "off"


@frozen
class Nothing:
    pass


class Abandoned(Exception):
    """An application's own reason to roll back."""


class Callers:
    """Each write has a stream of its own, whose id ends with the kind of write."""

    def __init__(self, location: str, tag: str, timeout: float, pipe: int, seed: float) -> None:
        self.location, self.tag, self._timeout, self._pipe = location, tag, timeout, pipe
        self.rng = random.Random(seed)
        self.is_ending = False
        self._last: dict[int, str] = {}

    def options(self) -> dict[str, Any]:
        # With a typed machine at hand, each thread decides its own part of a shared commit.
        typed = [machine("lamp", Lamp.OFF, Nothing()).on(Nothing, Lamp.OFF, Lamp.OFF)]
        return {"timeout": self._timeout, "machines": self.rng.choice([typed, []])}

    def names(self, caller: int, *kinds: str) -> Iterator[str]:
        """Once told to end, a caller goes on until it has stored one more, to show that it can."""
        for number in count():
            is_last = self.is_ending
            yield f"{self.tag}-{caller}-{number}-{self.rng.choice(kinds)}"
            if self._last[caller] != STORED:
                time.sleep(0.02)
            elif is_last:
                return

    def tell(self, name: str, error: BaseException | None = None) -> None:
        is_sure = isinstance(error, StoreError | Abandoned) and "may or may not" not in str(error)
        told = STORED if error is None else NOT_STORED if is_sure else IN_DOUBT
        self._last[int(name.split("-")[1])] = told
        os.write(self._pipe, f"{name} {told}\n".encode())

    def in_threads(self, write: Callable[[str], object], *kinds: str) -> None:
        """The main thread is one of them, and goes on after Ctrl-C, as a notebook does."""
        writing: set[int] = set()

        def interrupt(*_: object) -> None:
            if 0 in writing:
                writing.discard(0)
                raise KeyboardInterrupt

        def call(caller: int) -> None:
            for name in self.names(caller, *kinds):
                try:
                    try:
                        writing.add(caller)
                        write(name)
                    finally:
                        writing.discard(caller)
                except (StoreError, Abandoned, KeyboardInterrupt) as error:
                    assert caller == 0 or isinstance(error, Exception), "another's Ctrl-C"
                    self.tell(name, error)
                else:
                    self.tell(name)

        signal.signal(signal.SIGINT, interrupt)
        others = [threading.Thread(target=call, args=[caller]) for caller in range(1, CALLERS)]
        for thread in others:
            thread.start()
        call(0)
        for thread in others:
            thread.join()


def _command(callers: Callers, name: str) -> tuple[str, str, dict[str, str]]:
    """All that are passed on go to one counter, so they contend for it."""
    trigger = name.rpartition("-")[2].replace("twice", "add")
    return f"counter/{name}", trigger, {"to": f"{callers.tag}sum-all"} if trigger == "pass" else {}


def threads(callers: Callers) -> None:
    def write(name: str) -> None:
        if name.endswith("twice"):
            with journal.transaction():
                journal.submit(*_command(callers, name), key=name)
                outcome = journal.submit(*_command(callers, name))
        else:
            outcome = journal.submit(*_command(callers, name), actor="ana", key=name)
        if isinstance(outcome, Proposed):
            outcome = journal.approve(outcome.proposal, actor="bo")
        assert isinstance(outcome, Applied), outcome

    with Journal(callers.location, **callers.options()) as journal:
        callers.in_threads(write, *["add"] * 5, "gated", "pass", "twice")


def tasks(callers: Callers) -> None:
    """Ctrl-C cancels one of the calls that are under way."""
    under_way: dict[int, asyncio.Task[None]] = {}

    async def write(journal: AsyncJournal, name: str) -> None:
        if name.endswith("twice"):
            async with journal.transaction():
                await journal.submit(*_command(callers, name), key=name)
                outcome = await journal.submit(*_command(callers, name))
        else:
            outcome = await journal.submit(*_command(callers, name), actor="ana", key=name)
        if isinstance(outcome, Proposed):
            outcome = await journal.approve(outcome.proposal, actor="bo")
        assert isinstance(outcome, Applied), outcome

    async def call(journal: AsyncJournal, caller: int) -> None:
        for name in callers.names(caller, *["add"] * 5, "gated", "pass", "twice"):
            under_way[caller] = asyncio.create_task(write(journal, name))
            try:
                await under_way[caller]
            except (StoreError, asyncio.CancelledError) as error:
                assert caller < 2 or isinstance(error, Exception), "another's cancellation"
                callers.tell(name, error)
            else:
                callers.tell(name)

    async def main() -> None:
        asyncio.get_running_loop().add_signal_handler(
            signal.SIGINT, lambda: under_way[callers.rng.randrange(2)].cancel()
        )
        async with AsyncJournal(callers.location, **callers.options()) as journal:
            await asyncio.gather(*(call(journal, caller) for caller in range(CALLERS)))

    asyncio.run(main())


def workers(callers: Callers) -> None:
    """Offers are overdue as soon as they open. Two workers and later commands race to fire them."""

    def write(name: str) -> None:
        journal.submit(f"offer/{name}", "open", {"counter": f"{callers.tag}sum-all"}, at=LONG_AGO)
        with suppress(StoreError):
            if name.endswith("poked"):
                journal.submit(f"offer/{name}", "open", {"counter": ""})
            elif name.endswith("ticked"):
                journal.tick()

    with (
        Journal(callers.location, **callers.options()) as journal,
        Journal(callers.location) as other,
    ):
        for each in (journal, other):
            threading.Thread(target=each.work, daemon=True).start()
        callers.in_threads(write, "left", "poked", "ticked")


def applications(callers: Callers) -> None:
    """A row of the application's own goes with each command, and some are rolled back."""

    def write(name: str) -> None:
        if name.endswith("add"):
            journal.submit(*_command(callers, name), actor="ana", key=name)
            return
        is_committing = False
        try:
            with closing(connect(callers.location)) as connection:
                connection.execute("BEGIN" if "://" in callers.location else "BEGIN IMMEDIATE")
                with journal.using(connection):
                    connection.execute(f"INSERT INTO claims VALUES ('{name}')")
                    journal.submit(f"counter/{name}", "add", key=name)
                if name.endswith("abandoned"):
                    raise Abandoned
                is_committing = True
                connection.execute("COMMIT")
        except driver(callers.location).Error as error:
            raise StoreError("it may or may not be stored" if is_committing else "no") from error

    with Journal(callers.location, **callers.options()) as journal:
        callers.in_threads(write, "claimed", "claimed", "abandoned", "add")


def driver(location: str) -> Any:
    if "://" not in location:
        return sqlite3
    import psycopg

    return psycopg


def connect(location: str) -> Any:
    """As an application does. A URL ends with its schema."""
    if "://" not in location:
        return sqlite3.connect(location, isolation_level=None, timeout=60)
    url, _, schema = location.partition("&schema=")
    return driver(location).connect(url, autocommit=True, options=f"-c search_path={schema}")


LOADS = {each.__name__: each for each in (threads, tasks, workers, applications)}
