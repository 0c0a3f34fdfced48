"""Erasing the people whose deletion in Clerk never arrived as a webhook."""

from __future__ import annotations

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple, TypedDict

from inner_os import InnerOSError, Journal
from inner_os.journal.erasure import delete_key, finish_erasures
from inner_os.journal.inputs import actor_or_default
from inner_os.journal.journal import engine_of
from inner_os.journal.notes import keep_note, kept_notes
from inner_os.web.clerk import Clerk, SweepFailed

STREAM = "notes:sweeps"
ACTOR = "sweep"
INTERVAL = timedelta(weeks=1)
RETRY_SECONDS = 3600
# Among fewer users than this, most of them leaving is nothing strange.
FEWEST_TO_DOUBT = 5

_CLERK_ID = re.compile(r"user_[0-9A-Za-z_-]+")
_log = logging.getLogger("inner_os.web")


class _Counts(TypedDict):
    checked: int
    erased: int


class Swept(NamedTuple):
    checked: int
    gone: list[str]


def sweep(
    journal: Journal, clerk: Clerk, *, actor: str | None, dry_run: bool = False, force: bool = False
) -> Swept:
    """Every answer is in before the first erasure, so a failure to get one erases nobody."""
    if dry_run:
        return _missing(journal, clerk, force)
    engine, actor = engine_of(journal), actor_or_default(actor)
    try:
        checked, gone = _missing(journal, clerk, force)
        return Swept(checked, [user for user in gone if delete_key(engine, user, actor, None)])
    finally:
        # Also for an earlier, incomplete erasure, whose person is no longer there to be found.
        finish_erasures(engine)


def _missing(journal: Journal, clerk: Clerk, force: bool) -> Swept:
    users = [person for person in journal.people() if _CLERK_ID.fullmatch(person)]
    gone = clerk.gone(users)
    if len(users) >= FEWEST_TO_DOUBT and len(gone) * 2 > len(users) and not force:
        raise SweepFailed(
            f"Clerk does not know {len(gone)} of {len(users)} users, which is how another "
            "instance's key looks (if they really are gone, run `inner-os sweep --force`)"
        )
    return Swept(len(users), gone)


def sweep_if_due(journal: Journal, clerk: Clerk) -> None:
    """The last one's time is in the journal, so restarts and other servers keep one schedule."""
    earlier = kept_notes(journal, STREAM, {"swept": _Counts})
    if earlier and engine_of(journal).now() - earlier[-1].at < INTERVAL:
        finish_erasures(engine_of(journal))
        return
    swept = sweep(journal, clerk, actor=ACTOR)
    counts = {"checked": swept.checked, "erased": len(swept.gone)}
    keep_note(journal, STREAM, "swept", counts, actor=ACTOR)
    _log.info("the weekly sweep checked %(checked)d and erased %(erased)d", counts)


@contextmanager
def weekly(journal: Journal, clerk: Clerk) -> Iterator[None]:
    stopped = threading.Event()

    def keep_sweeping() -> None:
        while not stopped.is_set():
            try:
                sweep_if_due(journal, clerk)
            except Exception as error:
                _log.error(
                    "the weekly sweep failed, and will be tried again in an hour: %s",
                    error,
                    exc_info=not isinstance(error, InnerOSError),
                )
            stopped.wait(RETRY_SECONDS)

    # A daemon, so that a slow answer from Clerk cannot keep the server from stopping.
    threading.Thread(target=keep_sweeping, name="sweep", daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
