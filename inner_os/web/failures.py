"""Every way that a request can fail, as a status and `{"error": {"code", "message"}}`."""

from __future__ import annotations

import json
import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from inner_os import BadInput, Busy, Conflict, InnerOSError, NotFound, StoreError

_log = logging.getLogger("inner_os.web")


class Unauthorized(InnerOSError):
    code = "unauthorized"


class Forbidden(InnerOSError):
    code = "forbidden"


class TooLarge(InnerOSError):
    code = "too_large"


class NotJSON(InnerOSError):
    code = "unsupported_media_type"


_STATUSES = {
    NotFound: 404,
    BadInput: 400,
    Unauthorized: 401,
    Forbidden: 403,
    Conflict: 409,
    TooLarge: 413,
    NotJSON: 415,
}


def reply(document: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json.dumps(document) + "\n", status, headers, "application/json")


def failure(error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = BadInput("; ".join(map(_complaint, error.errors()[:10])))
    if isinstance(error, HTTPException):
        code = HTTPStatus(error.status_code).name.lower()
        return _error(error.status_code, code, error.detail, error.headers)
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
            return _error(status, kind.code, str(error), challenge)
    # These may name the store's place, and the caller may have no token.
    if isinstance(error, Busy):
        _log.warning("%s", error)
        message = "the journal is busy, and nothing was stored; try again"
        return _error(503, error.code, message, {"Retry-After": "1"})
    if isinstance(error, StoreError):
        _log.error("%s", error)
        return _error(503, error.code, "the journal cannot be used now; the server's log says why")
    return _error(500, "internal", "internal error; the server's log has the details")


def _error(
    status: int, code: str, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    return reply({"error": {"code": code, "message": message}}, status, headers)


def _complaint(problem: Mapping[str, Any]) -> str:
    source, *path = problem["loc"]
    if not path:
        return f"the {source} must be a JSON object"
    return f"{json.dumps('.'.join(map(str, path))[:80])} in the {source}: {problem['msg'].lower()}"
