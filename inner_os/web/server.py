"""Listening on a port until told to stop."""

from __future__ import annotations

import logging
import signal
import socket
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress

import uvicorn

from inner_os import BadInput, Journal
from inner_os.web import clerk, sweeps, timers
from inner_os.web.app import application
from inner_os.web.gate import host_name

GRACE_SECONDS = 10


def serve(
    journal: Journal,
    host: str,
    port: int,
    hosts: Sequence[str],
    shell_options: Sequence[str],
    announce: Callable[[str], None],
) -> None:
    """`announce` gets the address once every setting is accepted and connections are taken."""
    app = application(journal, [host, *hosts], shell_options)
    sweeper = sweeps.weekly(journal, clerk.Clerk()) if clerk.is_configured() else nullcontext()
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("inner_os.web").setLevel(logging.INFO)
    # uvicorn raises the signal again once it has stopped, which would skip closing the journal.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    worker = timers.firing(journal, GRACE_SECONDS)
    with suppress(KeyboardInterrupt), _listen(host, port) as listener, sweeper, worker:
        announce(f"http://{host_name(host)}:{listener.getsockname()[1]}")
        uvicorn.Server(
            uvicorn.Config(
                app,
                lifespan="off",
                ws="none",
                log_config=None,
                # A query may name a person, and a log would keep that past their erasure.
                access_log=False,
                server_header=False,
                timeout_graceful_shutdown=GRACE_SECONDS,
            )
        ).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host.strip("[]"), port), family=family, backlog=1024)
    except OSError as error:
        why = str(error.strerror).partition(" (while")[0]
        raise BadInput(f"cannot listen on {host}, port {port}: {why}") from None
    # asyncio sets this only on sockets of its own making. Without it a reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
