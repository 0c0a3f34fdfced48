"""The routes and the console's files, put together behind the gate."""

from collections.abc import Iterable, Sequence
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from inner_os import InnerOSError, Journal
from inner_os.web import reads, schemas, scopes, webhook, writes
from inner_os.web.failures import failure, reply
from inner_os.web.gate import Gate

HEALTH, WEBHOOK = "/api/health", "/api/webhooks/clerk"

_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_ERRORS: dict[int | str, dict[str, Any]] = {
    "default": {"model": schemas.Error, "description": "An error"}
}


def application(
    journal: Journal, hosts: Iterable[str] = (), shell_options: Sequence[str] = ()
) -> ASGIApp:
    """`hosts` are the names to answer as, beside the loopback ones."""
    verifier = webhook.configured_verifier()
    app = FastAPI(
        title="Inner OS",
        version=version("inner-os"),
        responses=_ERRORS,
        # These two pages would load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    for kind in (InnerOSError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, lambda _, error: failure(error))
    # The gate checks the token. This only tells OpenAPI's readers to send one.
    bearer = [Depends(HTTPBearer(auto_error=False))]

    async def within_scope(request: Request) -> None:
        await scopes.check(journal, request)

    bearer.append(Depends(within_scope))
    changes = writes.routes(journal, shell_options), writes.timer_routes(journal)
    for router in (reads.routes(journal), *changes):
        app.include_router(router, prefix="/api", dependencies=bearer)

    @app.get(HEALTH, tags=["no token"])
    def health() -> Response:
        """`{"ok": true}` while the journal can be read."""
        journal.witnesses()
        return reply({"ok": True})

    @app.post(WEBHOOK, tags=["no token"])
    async def clerk_webhook(request: Request) -> Response:
        """A delivery signed by Clerk. `user.deleted` erases the person: `{"erased": true}`."""
        delivery = journal, verifier, request.headers, await request.body()
        return reply({"erased": await webhook.receive(*delivery)})

    console = _console()
    for path in console:
        app.add_route(path, lambda request: Response(**console[request.scope["path"]]))
    return Gate(app, journal, hosts, public={HEALTH, WEBHOOK, *console})


def _console() -> dict[str, dict[str, Any]]:
    """Its files by path. They hold no data, and must load before anyone can sign in."""
    return {
        f"/{file.name}".removesuffix("index.html"): {
            "content": file.read_bytes(),
            "media_type": media_type,
        }
        for file in files(__package__).iterdir()
        if (media_type := _MEDIA_TYPES.get(file.name.rpartition(".")[2]))
    }
