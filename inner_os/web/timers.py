"""The worker that a server runs beside its routes."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from inner_os import InnerOSError, Journal
from inner_os.journal.journal import engine_of
from inner_os.journal.telemetry import logger
from inner_os.store.protocol import ReadOnly

RETRY_SECONDS = 10


@contextmanager
def firing(journal: Journal, grace: float) -> Iterator[None]:
    """On the way out, the batch in hand has `grace` seconds to finish."""
    stop = threading.Event()

    def keep_firing() -> None:
        while not stop.is_set():
            try:
                journal.work(stop)
            except Exception:
                # The server would go on looking healthy, with no timer firing.
                logger().exception("the worker failed, and will start again")
                stop.wait(RETRY_SECONDS)
            else:
                return

    if _is_read_only(journal):
        yield
        return
    # A daemon, so that a database that hangs cannot keep the server from stopping.
    thread = threading.Thread(target=keep_firing, name="worker", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(grace)


def _is_read_only(journal: Journal) -> bool:
    try:
        with engine_of(journal).write():
            return False
    except InnerOSError as error:
        return isinstance(error, ReadOnly)
