"""Requests to an OpenAI-compatible server. It never retries: the ladder counts every request."""

from __future__ import annotations

import json
import re
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any, NamedTuple

import httpx

from inner_os import stopwatch
from inner_os.judgment.faults import Declined, Denied, Failed, Unreadable
from inner_os.judgment.schemas import strict_form
from inner_os.judgment.server import TOKEN_FIELDS, Server
from inner_os.machine.values import Fields
from inner_os.text import show

MAX_REPLY_BYTES = 256 * 1024
# After a cut-off. A reasoning model may have spent the whole limit before its first word.
MORE_TOKENS = 4
PAUSE = 0.25
MAX_PAUSE = 5
# A shorter key is a local server's placeholder ("none"), and may well be a word in an answer.
_SHORTEST_SECRET = 8
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_TRANSIENT = (408, 409, 429)
_NOT_UNDERSTOOD = (400, 422)
_NOT_IMPLEMENTED = (500, 501)
_LIMIT, _SCHEMA, _STRICT = "limit", "schema", "strict"
_TOO_MANY = re.compile("too large|exceed|at most|maximum|less than", re.IGNORECASE)
_MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class Reply(NamedTuple):
    text: str
    finish_reason: str


class Client:
    """The requests of one judgment."""

    def __init__(self, server: Server, schema: Fields) -> None:
        self._server = server
        self._schema, self._strict = schema, strict_form(schema)
        self._tokens, self._token_field = server.tokens, server.token_field
        wanted = {_LIMIT, _SCHEMA, _STRICT} if server.takes_schema else {_LIMIT}
        # Not every model takes these, so each has its own to drop.
        self._options = {model: set(wanted) for model in server.models}

    def ask(self, model: str, messages: list[Fields]) -> Reply:
        response, body = self._post({"model": model, "messages": messages, **self._fields(model)})
        if response.is_success:
            return self._reply(body)
        status = response.status_code
        message = f"the server answered {status}{self._complaint(body)}"
        if self._adapted(model, status, body):
            raise Failed(message)
        wait = _retry_after(response)
        if (status in _TRANSIENT or response.is_server_error) and wait <= MAX_PAUSE:
            raise Failed(message, wait)
        raise Denied(message)

    def _adapted(self, model: str, status: int, body: str) -> bool:
        """Rename or leave out what an error names, or all that is optional if it does not say."""
        if status not in _NOT_UNDERSTOOD + _NOT_IMPLEMENTED:
            return False
        options = self._options[model]
        blames_limit = _LIMIT in options and self._token_field in body
        is_misnamed = blames_limit and not _TOO_MANY.search(body)
        if is_misnamed and self._token_field == self._server.token_field:
            # For every model, or a stronger one would spend the last request on finding this out.
            (self._token_field,) = set(TOKEN_FIELDS) - {self._token_field}
            return True
        blamed = {_LIMIT} if blames_limit else set()
        if self._strict and options >= {_SCHEMA, _STRICT} and re.search(r"\bstrict\b", body):
            blamed.add(_STRICT)
        elif _SCHEMA in options and re.search("response_format|json_schema", body):
            blamed.add(_SCHEMA)
        if not blamed and status in _NOT_UNDERSTOOD:
            blamed = options - {_STRICT}
        options -= blamed
        return bool(blamed)

    def _fields(self, model: str) -> Fields:
        options = self._options[model]
        fields: Fields = {self._token_field: self._tokens} if _LIMIT in options else {}
        if _SCHEMA in options:
            named: Fields = {"name": "answer", "schema": self._schema}
            if self._strict and _STRICT in options:
                named |= {"schema": self._strict, "strict": True}
            fields["response_format"] = {"type": "json_schema", "json_schema": named}
        return fields

    def _post(self, request: Fields) -> tuple[httpx.Response, str]:
        server = self._server
        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        if server.key:
            headers["Authorization"] = f"Bearer {server.key}"
        deadline = stopwatch.seconds() + server.timeout
        body = bytearray()
        try:
            url = httpx.URL(f"{server.url}/chat/completions")
            with httpx.stream(
                "POST",
                url,
                content=json.dumps(request),
                headers=headers,
                timeout=server.timeout,
                # A proxy has no way to this machine's own server.
                trust_env=url.host not in _LOOPBACK,
                # Loading the certificates is slow, and plain HTTP has no use for them.
                verify=url.scheme == "https",
            ) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        raise Unreadable(f"it is over the limit of {MAX_REPLY_BYTES // 1024} KiB")
                    # The library's limit is on each read, which a trickle would never reach.
                    if stopwatch.seconds() > deadline:
                        raise httpx.ReadTimeout("")
        except httpx.TimeoutException:
            raise Failed(f"no reply came in {server.timeout:g} s") from None
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, ImportError) as error:
            # The last three come from proxy and certificate settings.
            raise Failed(f"the request failed: {self._quoted(error)}", PAUSE) from None
        return response, body.decode("utf-8-sig", errors="replace")

    def _reply(self, body: str) -> Reply:
        try:
            choice = json.loads(body)["choices"][0]
            content: Any = choice["message"].get("content") or ""
            refusal = choice["message"].get("refusal")
            if not isinstance(content, str):
                refusal = refusal or "".join(part.get("refusal") or "" for part in content)
                content = "".join(part["text"] for part in content if part["type"] == "text")
        except _MISSHAPEN:
            complaint = self._complaint(body)
            raise Failed(f"the server's answer is not a chat completion{complaint}") from None
        if refusal:
            raise Declined(f"the model refused: {self._quoted(refusal)}")
        reply = Reply(content, str(choice.get("finish_reason") or "stop"))
        if reply.finish_reason.lower() in ("length", "max_tokens"):
            self._tokens *= MORE_TOKENS
        is_secret = len(self._server.key) >= _SHORTEST_SECRET
        return Reply(*map(self._without_key, reply)) if is_secret else reply

    def _complaint(self, body: str) -> str:
        try:
            error = json.loads(body)["error"]
            message = error["message"] if isinstance(error, dict) else error
        except _MISSHAPEN:
            return ""
        return f": {self._quoted(message)}"

    def _quoted(self, message: object) -> str:
        return show(self._without_key(str(message)), limit=200)

    def _without_key(self, text: str) -> str:
        key = self._server.key
        return re.sub("".join(map(_spellings, key)), "***", text) if key else text


def _spellings(character: str) -> str:
    """A reply is JSON that is yet to be read, and encoders escape more than they must."""
    backslash = r"\\?" if character in '"/\\' else ""
    return rf"(?:\\u(?i:{ord(character):04x})|{backslash}{re.escape(character)})"


def _retry_after(response: httpx.Response) -> float:
    headers = response.headers
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) * unit)
    if (then := _http_date(headers.get("retry-after"))) is None:
        return PAUSE
    # By the server's own clock, if it says what that shows.
    return max(0.0, then - (_http_date(headers.get("date")) or time.time()))


def _http_date(text: str | None) -> float | None:
    try:
        parts = parsedate_tz(text)
        return mktime_tz(parts) if parts else None
    except (ValueError, OverflowError):
        return None
