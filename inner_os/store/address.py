"""A postgresql:// URL: what to connect to, and how to name it without its password."""

from __future__ import annotations

import re
from typing import NamedTuple
from urllib.parse import unquote

from inner_os.errors import BadInput
from inner_os.text import UNPRINTABLE

# An unescaped "@", "/" or "?" in a password fails to match. libpq would take the rest of that
# password for a host or a database, and quote it in its error.
_URL = (
    r"(?P<scheme>postgres(?:ql)?://)(?:(?P<user>[^:@/?]*)(?::[^@/?]*)?@)?"
    r"(?P<place>[^@?]*)(?:\?(?P<query>[^@]*))?"
)
# A list of what is safe, since a misspelt "password" is as secret as the real one.
_SHOWN = ("host", "hostaddr", "port", "dbname", "user", "service", "schema")
_LONGEST_NAME = 63


class Address(NamedTuple):
    """`url` is for libpq, which does not know our `schema` parameter. `name` is for people."""

    url: str
    schema: str | None
    name: str

    def __repr__(self) -> str:
        return f"<Address {self.name}>"


def is_postgres(location: str) -> bool:
    return location.startswith(("postgresql:/", "postgres:/"))


def malformed() -> BadInput:
    return BadInput(
        "the PostgreSQL URL cannot be read (it is not shown, as it may hold a password); write "
        "postgresql://USER:PASSWORD@HOST:PORT/DATABASE?schema=NAME, check its parameters' names, "
        "and percent-encode any @ / ? & or % in a value"
    )


def parse_address(url: str) -> Address:
    parts = re.fullmatch(_URL, url)
    if parts is None or UNPRINTABLE.search(url):
        raise malformed()
    # With its "@host" left out, a password stands where the port should.
    if re.search(r":(?!\d*(,|$))", re.sub(r"\[.*?\]", "", parts["place"].partition("/")[0])):
        raise malformed()
    pairs = [(pair.partition("=")[0], pair) for pair in (parts["query"] or "").split("&") if pair]
    schemas = [unquote(pair.partition("=")[2]) for key, pair in pairs if key == "schema"]
    schema = schemas[-1] if schemas else None
    if schema is not None and not (
        0 < len(schema.encode()) <= _LONGEST_NAME and schema.isprintable()
    ):
        raise BadInput(f"a schema's name is printable text of 1 to {_LONGEST_NAME} bytes")
    user = f"{parts['user']}@" if parts["user"] else ""
    shown = [pair for key, pair in pairs if key in _SHOWN]
    passed_on = [pair for key, pair in pairs if key != "schema"]
    return Address(
        _with_query(url.partition("?")[0], passed_on),
        schema,
        _with_query(f"{parts['scheme']}{user}{parts['place']}", shown),
    )


def _with_query(start: str, pairs: list[str]) -> str:
    return f"{start}?{'&'.join(pairs)}" if pairs else start
