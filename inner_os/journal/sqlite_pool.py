"""Connections to SQLite: `eventsourcing`'s datastore, with a pool that never waits.

The stock pool's semaphore and conditions cost a tenth of a durable command, and the write lock
already does their work.
"""

from __future__ import annotations

import sqlite3
from contextlib import suppress

from eventsourcing.sqlite import SQLiteConnection, SQLiteConnectionPool, SQLiteDatastore

from inner_os.errors import StoreError
from inner_os.journal.lock import WAIT_SECONDS

_MOST_IDLE = 4


def connect(uri: str) -> sqlite3.Connection:
    return sqlite3.connect(
        uri, uri=True, isolation_level=None, check_same_thread=False, timeout=WAIT_SECONDS
    )


class _Pool(SQLiteConnectionPool):
    """A deque's `pop` and `append` are atomic, so threads need no lock to share it."""

    def _create_connection(self) -> SQLiteConnection:
        # The stock one caches a single statement, and turns any file it is given into WAL.
        connection = connect(self.db_name)
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA secure_delete = ON")
        return SQLiteConnection(connection, max_age=None)

    def get_connection(self, *_: object, **__: object) -> SQLiteConnection:
        try:
            return self._pool.pop()
        except IndexError:
            if self._closed:
                raise StoreError("the journal is closed") from None
            return self._create_connection()

    def put_connection(self, conn: SQLiteConnection) -> None:
        conn.rollback()
        if len(self._pool) >= _MOST_IDLE:
            conn.close()
            return
        self._pool.append(conn)
        if self._closed:
            self.close()

    def close(self) -> None:
        # The stock one also closes those in use, under the threads that are running on them.
        self._closed = True
        with suppress(IndexError):
            while self._pool:
                self._pool.pop().close()


class Datastore(SQLiteDatastore):
    pool: _Pool

    def __init__(self, uri: str) -> None:
        super().__init__(uri, originator_id_type="text")
        self.pool = _Pool(db_name=uri)
