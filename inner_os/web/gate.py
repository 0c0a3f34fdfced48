"""What every request must pass before a route sees it: its host, origin, token and size."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from contextlib import AsyncExitStack

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from inner_os import BadInput, InnerOSError, Journal
from inner_os.text import show
from inner_os.web import tokens
from inner_os.web.failures import Forbidden, TooLarge, Unauthorized, failure
from inner_os.web.turns import Turns

# Room for the journal's 1 MiB of arguments, and for what JSON adds to them.
MAX_BODY = 2 << 20
LOOPBACK = ("localhost", "127.0.0.1", "[::1]")

_HOST = re.compile(r"([a-z0-9_.-]+|\[[0-9a-f:.]+\])(:[0-9]{1,5})?")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def host_name(given: str) -> str:
    """A name or an address as a Host header has it, without the port."""
    bare_ipv6 = given.count(":") > 1 and "[" not in given
    if found := _HOST.fullmatch(f"[{given.lower()}]" if bare_ipv6 else given.lower()):
        return found[1]
    raise BadInput(f"{show(given)} is not a host name such as approvals.example.org")


class Gate:
    """A path needs a token unless it is listed in `public`, so a new route is closed by default."""

    def __init__(
        self, app: ASGIApp, journal: Journal, hosts: Iterable[str], public: Collection[str]
    ) -> None:
        self._app = app
        self._journal = journal
        self._hosts = {*LOOPBACK, *map(host_name, hosts)}
        self._public = public
        self._turns = Turns()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request = Request(scope, receive)
        turn = AsyncExitStack()
        try:
            self._check_host(request.headers)
            _check_origin(request)
            if scope["path"] not in self._public:
                request.state.token = await run_in_threadpool(self._token, request.headers)
            unread = [{"type": "http.request", "body": await _limited_body(request)}]
            if request.method == "POST":
                await turn.enter_async_context(self._turns.take())
        except InnerOSError as error:
            await failure(error)(scope, receive, send_protected)
            return
        except ClientDisconnect:
            return

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        async with turn:
            await self._app(scope, receive_again, send_protected)

    def _check_host(self, headers: Headers) -> None:
        # A page whose own name is made to resolve to this address would count as the same origin.
        host = headers.get("host", "")
        if not (found := _HOST.fullmatch(host.lower())) or found[1] not in self._hosts:
            raise Forbidden(f"this server does not answer as {show(host)}; see --allow-host")

    def _token(self, headers: Headers) -> tokens.Token:
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise Unauthorized('send "Authorization: Bearer TOKEN"; `inner-os token add` makes one')
        if token := tokens.recognise(self._journal, secret.strip()):
            return token
        raise Unauthorized("the token is unknown, has expired, or has been revoked")


def _check_origin(request: Request) -> None:
    headers = request.headers
    own = [f"{scheme}://{headers['host'].lower()}" for scheme in ("http", "https")]
    foreign = headers.get("origin", own[0]).lower() not in own
    # Browsers send no Origin for an image or a script, but they do send this.
    elsewhere = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    follows_link = request.scope["path"] == "/" and headers.get("sec-fetch-dest") == "document"
    if foreign or (elsewhere and not follows_link):
        raise Forbidden("requests from another site's pages are refused")


async def _limited_body(request: Request) -> bytes:
    too_large = TooLarge(f"the body is over the limit of {MAX_BODY >> 20} MiB")
    if int(request.headers.get("content-length", 0)) > MAX_BODY:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY:
            raise too_large
    return bytes(body)
