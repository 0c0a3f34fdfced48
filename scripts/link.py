"""A link to a PostgreSQL server on loopback that holds every byte back, as a network does."""

from __future__ import annotations

import multiprocessing
import select
import socket
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlencode

import psycopg
from psycopg.conninfo import conninfo_to_dict


@contextmanager
def delayed(url: str, round_trip: float) -> Iterator[str]:
    """The URL of the same database, so many seconds further away."""
    with psycopg.connect(url) as connection:
        host, port = connection.info.host, connection.info.port
    with socket.create_server(("127.0.0.1", 0)) as door:
        carrier = multiprocessing.Process(target=_carry, args=(door, host, port, round_trip / 2))
        carrier.start()
        here = {"host": "127.0.0.1", "port": door.getsockname()[1]}
        try:
            yield f"postgresql://?{urlencode(conninfo_to_dict(url) | here)}"
        finally:
            carrier.kill()
            carrier.join()


def _connected(host: str, port: int) -> socket.socket:
    if not host.startswith("/"):
        return _prompt(socket.create_connection((host, port)))
    server = socket.socket(socket.AF_UNIX)
    server.connect(f"{host}/.s.PGSQL.{port}")
    return server


def _prompt(end: socket.socket) -> socket.socket:
    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return end


def _carry(door: socket.socket, host: str, port: int, delay: float) -> None:
    other: dict[socket.socket, socket.socket] = {}
    on_the_way: deque[tuple[float, socket.socket, bytes]] = deque()
    while True:
        # Not `poll`, which waits in whole milliseconds.
        pause = max(on_the_way[0][0] - time.monotonic(), 0) if on_the_way else None
        for end in select.select([door, *other], [], [], pause)[0]:
            if end is door:
                client, server = _prompt(door.accept()[0]), _connected(host, port)
                other |= {client: server, server: client}
                continue
            data = b""
            with suppress(OSError):
                data = end.recv(65536)
            on_the_way.append((time.monotonic() + delay, other[end], data))
            if not data:
                del other[end]
        while on_the_way and on_the_way[0][0] <= time.monotonic():
            _, end, data = on_the_way.popleft()
            with suppress(OSError):
                end.sendall(data) if data else end.shutdown(socket.SHUT_WR)
