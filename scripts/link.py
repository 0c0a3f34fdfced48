"""Links to a PostgreSQL server on loopback: one that holds every byte back, and one that breaks."""

from __future__ import annotations

import multiprocessing
import random
import select
import socket
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from urllib.parse import urlencode

import psycopg
from psycopg.conninfo import conninfo_to_dict


@contextmanager
def delayed(url: str, round_trip: float) -> Iterator[str]:
    """The URL of the same database, so many seconds further away."""
    with _linked(url, _carry, round_trip / 2) as linked:
        yield linked


@contextmanager
def breakable(url: str) -> Iterator[tuple[str, Callable[[int, float], None]]]:
    """The URL of the same database, and a function that cuts every connection made by it.

    That lets so many more messages by, and then a share of the next. New connections work.
    """
    ours, theirs = multiprocessing.Pipe()

    def cut(messages: int, share: float) -> None:
        ours.send((messages, share))
        if not ours.poll(60):
            raise TimeoutError("nothing came over the link, so it was not cut")
        ours.recv()

    with ours, theirs, _linked(url, _carry_and_cut, theirs) as linked:
        yield linked, cut


@contextmanager
def _linked(url: str, carry: Callable[..., None], setting: object) -> Iterator[str]:
    with psycopg.connect(url) as connection:
        host, port = connection.info.host, connection.info.port
    with socket.create_server(("127.0.0.1", 0)) as door:
        carrier = multiprocessing.Process(target=carry, args=(door, host, port, setting))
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


def _carry_and_cut(door: socket.socket, host: str, port: int, orders: Connection) -> None:
    other: dict[socket.socket, socket.socket] = {}
    left, share = -1, 1.0
    while True:
        if (end := random.choice(select.select([door, *other], [], [])[0])) is door:
            client, server = _prompt(door.accept()[0]), _connected(host, port)
            other |= {client: server, server: client}
            continue
        if orders.poll():
            left, share = orders.recv()
        data = b""
        with suppress(OSError):
            data = end.recv(65536)
            other[end].sendall(data if left else data[: int(len(data) * share)])
        for each in [*other] if left == 0 else [] if data else [end, other[end]]:
            del other[each]
            each.close()
        if left == 0:
            orders.send("cut")
        left -= 1
