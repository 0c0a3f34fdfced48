"""Which server to ask, as the environment says."""

from __future__ import annotations

import math
import os
import re
from urllib.parse import urlsplit

from attrs import field, frozen

from inner_os.errors import BadInput
from inner_os.text import checked_name, show

DEFAULT_TIMEOUT = 60.0
MAX_TIMEOUT = 3600
DEFAULT_TOKENS = 2048
# OpenAI's reasoning models take only the first, and some other servers only the second.
TOKEN_FIELDS = ("max_completion_tokens", "max_tokens")


@frozen
class Server:
    url: str
    models: tuple[str, ...]
    key: str = field(repr=False)
    timeout: float
    takes_schema: bool
    tokens: int
    token_field: str


def model_configured() -> bool:
    """Whether a judgment would ask a model."""
    return bool(_setting("URL"))


def configured_server() -> Server | None:
    if not model_configured():
        return None
    return Server(_url(), _models(), _key(), _timeout(), _takes_schema(), _tokens(), _token_field())


def _setting(name: str) -> str:
    return os.environ.get(f"INNER_OS_LLM_{name}", "").strip()


def _url() -> str:
    url = _setting("URL").rstrip("/")
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    # It is never quoted, as a mistaken one may hold a password.
    if not sound or not url.isprintable() or re.search(r"[ ?#]", url):
        raise BadInput("INNER_OS_LLM_URL must be an address such as http://127.0.0.1:8080/v1")
    if "@" in parts.netloc:
        raise BadInput("INNER_OS_LLM_URL must hold no password; put the key in INNER_OS_LLM_KEY")
    return url


def _models() -> tuple[str, ...]:
    names = [name.strip() for name in _setting("MODELS").split(",") if name.strip()]
    if not names:
        raise BadInput("INNER_OS_LLM_MODELS must name the models, cheapest first, by commas")
    return tuple(checked_name(name, "a name in INNER_OS_LLM_MODELS") for name in names)


def _key() -> str:
    key = _setting("KEY")
    # The HTTP library would refuse it too, but would quote it.
    if not re.fullmatch(r"[ -~]*", key):
        raise BadInput("INNER_OS_LLM_KEY must be one line of ASCII")
    return key


def _timeout() -> float:
    given = _setting("TIMEOUT")
    try:
        seconds = float(given or DEFAULT_TIMEOUT)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= MAX_TIMEOUT:
        raise BadInput(
            f"INNER_OS_LLM_TIMEOUT must be seconds, above 0 and up to {MAX_TIMEOUT}, "
            f"not {show(given)}"
        )
    return seconds


def _takes_schema() -> bool:
    given = _setting("SCHEMA")
    if given not in ("", "0", "1"):
        raise BadInput(f"INNER_OS_LLM_SCHEMA must be 0 or 1, not {show(given)}")
    return given != "0"


def _tokens() -> int:
    given = _setting("MAX_TOKENS") or str(DEFAULT_TOKENS)
    if not re.fullmatch(r"[1-9][0-9]{0,6}", given):
        raise BadInput(f"INNER_OS_LLM_MAX_TOKENS must be from 1 to 9999999, not {show(given)}")
    return int(given)


def _token_field() -> str:
    given = _setting("TOKEN_FIELD") or TOKEN_FIELDS[0]
    if given not in TOKEN_FIELDS:
        choices = " or ".join(TOKEN_FIELDS)
        raise BadInput(f"INNER_OS_LLM_TOKEN_FIELD must be {choices}, not {show(given)}")
    return given
