"""A connection that sends several statements in one round trip.

psycopg's own pipeline sends each as it is made, so a lock among them would be held while Python
makes the rest. It also reports Ctrl-C as a lost connection.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Generator, Sequence
from functools import cached_property, lru_cache
from itertools import count
from typing import Any

import psycopg
from psycopg.adapt import PyFormat, Transformer
from psycopg.pq import ExecStatus, Format
from psycopg.pq.abc import PGresult
from psycopg.waiting import Wait

# SQL with a "?" for each parameter.
Statement = tuple[str, Sequence[Any]]
_Shape = tuple[str, tuple[int, ...] | None]
_PREPARE_AFTER, _MOST_SHAPES = 1, 300


@lru_cache(maxsize=256)
def _numbered(statement: str) -> bytes:
    numbers = count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", statement).encode()


class Connection(psycopg.Connection[Any]):
    # Not behind a pooler, which lends a session for one transaction at a time.
    prepares = False

    @cached_property
    def _kept(self) -> tuple[Any, Counter[_Shape], dict[_Shape, bytes]]:
        """The converter of values, how often each statement has run, and the prepared ones."""
        return Transformer(self), Counter(), {}

    def script(self, statements: str) -> list[Any]:
        """Run several statements that have no parameters, and give the rows of the last."""
        cursor = self.execute(statements)
        while cursor.nextset():
            pass
        return [] if cursor.rownumber is None else cursor.fetchall()

    def exchange(self, statements: Sequence[Statement]) -> list[list[Any]]:
        """The rows of each. After one fails, the rest do not run."""
        values, _, prepared = self._kept
        try:
            expected = self._send(statements)
            results = self.wait(self._results())
            self.pgconn.exit_pipeline_mode()
            for shape, result in zip(expected, results, strict=False):
                if shape and result.status == ExecStatus.COMMAND_OK:
                    prepared[shape] = b"s%d" % len(prepared)
        except BaseException:
            # Nobody knows how far it got.
            self.close()
            raise
        found = []
        for shape, result in zip(expected, results, strict=False):
            if result.status == ExecStatus.FATAL_ERROR:
                raise psycopg.errors.error_from_result(result)
            if shape:
                continue
            if result.status == ExecStatus.TUPLES_OK:
                values.set_pgresult(result)
                found.append(values.load_rows(0, result.ntuples, tuple))
            else:
                found.append([])
        return found

    def tidy(self) -> None:
        """Between transactions, keep the server's memory for prepared statements bounded."""
        _, uses, prepared = self._kept
        if len(uses) > _MOST_SHAPES:
            prepared.clear()
            self.script("DEALLOCATE ALL")
            uses.clear()

    def _send(self, statements: Sequence[Statement]) -> list[_Shape | None]:
        """For each result to come, the statement that it prepares, if it does."""
        (values, uses, prepared), server = self._kept, self.pgconn
        expected: list[_Shape | None] = []
        new: dict[_Shape, bytes] = {}
        server.enter_pipeline_mode()
        for statement, parameters in statements:
            given = values.dump_sequence(parameters, [PyFormat.AUTO] * len(parameters))
            shape = statement, values.types
            name = prepared.get(shape) or new.get(shape)
            # One without parameters may quote a name that has a "?" in it.
            text = b"" if name else _numbered(statement) if parameters else statement.encode()
            if name is None and self.prepares and len(uses) <= _MOST_SHAPES:
                uses[shape] += 1
                if uses[shape] > _PREPARE_AFTER:
                    name = new[shape] = b"s%d" % (len(prepared) + len(new))
                    server.send_prepare(name, text, values.types)
                    expected.append(shape)
            if name:
                server.send_query_prepared(name, given, values.formats, Format.BINARY)
            else:
                server.send_query_params(text, given, values.types, values.formats, Format.BINARY)
            expected.append(None)
        server.pipeline_sync()
        return expected

    def _results(self) -> Generator[Wait, Any, list[PGresult]]:
        server, results = self.pgconn, list[PGresult]()
        while server.flush():
            yield Wait.RW
            server.consume_input()
        while True:
            while server.is_busy():
                yield Wait.R
                server.consume_input()
            if (result := server.get_result()) is None:
                if self.closed:
                    raise psycopg.OperationalError(server.error_message.decode(errors="replace"))
            elif result.status == ExecStatus.PIPELINE_SYNC:
                return results
            else:
                results.append(result)
