"""Every error as a problem document. Only here do errors meet HTTP statuses."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from leakaudit.api.schemas import FieldError, Problem
from leakaudit.core.errors import AuditError, LimitError
from leakaudit.jobs.logs import log_storage_error
from leakaudit.store.errors import Conflict, NotFound, QueueFull, StorageError

MEDIA_TYPE = "application/problem+json"
MOST_FIELD_ERRORS = 20

STATUS_OF_KIND: Mapping[type[AuditError], int] = {
    NotFound: 404,
    Conflict: 409,
    LimitError: 413,
    QueueFull: 429,
}
STATUS_OF_CODE = {
    "invalid_upload": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "file_missing": 409,
    "limit_exceeded": 413,
    "internal_error": 500,
    "audit_abandoned": 500,
    "unavailable": 503,
    "not_ready": 503,
    "storage_full": 507,
}
HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "10"},
    503: {"Retry-After": "2"},
}
MEANINGS = {
    400: "The body cannot be parsed.",
    401: "The key is missing, wrong or revoked.",
    403: "This key may not read that.",
    404: "The project has nothing with that id.",
    409: "Not possible in the present state.",
    413: "Past a limit, which `detail` names.",
    422: "The request, or an input that it names, cannot be used.",
    429: "The project has too many audits waiting.",
    500: "A fault in leakaudit.",
    503: "The service cannot work just now. Try again.",
    507: "The service's disk is full.",
}


def declared(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's error replies, for the spec."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": MEANINGS[status], "content": content} for status in statuses}


def problem(
    code: str, detail: str, status: int | None = None, errors: Sequence[FieldError] = ()
) -> Problem:
    return Problem(
        type=f"urn:leakaudit:problem:{code}",
        title=code.replace("_", " ").capitalize(),
        status=status or STATUS_OF_CODE.get(code, 422),
        code=code,
        detail=detail,
        errors=list(errors),
    )


def reply(document: Problem, headers: Mapping[str, str] | None = None) -> Response:
    return Response(
        document.model_dump_json(),
        document.status,
        headers or HEADERS.get(document.status),
        MEDIA_TYPE,
    )


def install(app: FastAPI) -> None:
    @app.exception_handler(AuditError)
    async def refused(_: Request, error: AuditError) -> Response:
        if isinstance(error, StorageError):
            log_storage_error(error)
        return reply(problem(error.code, error.detail, STATUS_OF_KIND.get(type(error))))

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        fields = [_field_error(each) for each in error.errors()[:MOST_FIELD_ERRORS]]
        detail = "; ".join(f"{each.field}: {each.message}" for each in fields)
        if isinstance(error.body, bytes):
            detail = "Send the request as JSON, with `Content-Type: application/json`"
        return reply(problem("invalid_request", f"{detail}.", errors=fields))

    @app.exception_handler(HTTPException)
    async def unroutable(request: Request, error: HTTPException) -> Response:
        if isinstance(error.__cause__, AuditError):  # FastAPI wraps what reading a body raises
            return await refused(request, error.__cause__)
        code = HTTPStatus(error.status_code).name.lower()
        detail = f"{error.detail.rstrip('.')}. The page /docs describes every call."
        return reply(problem(code, detail, error.status_code), error.headers)

    @app.exception_handler(ClientDisconnect)
    async def cut_short(*_: object) -> Response:
        return reply(problem("invalid_upload", "The connection closed before the body ended."))


def _field_error(error: Mapping[str, Any]) -> FieldError:
    """Only the place and the rule. The input may be a secret."""
    if error["type"] == "json_invalid":
        return FieldError(field="body", message=f"not valid JSON at character {error['loc'][-1]}")
    place, *path = map(str, error["loc"])
    field = (".".join(path) or place).encode(errors="replace").decode()
    message = "no such field" if error["type"] == "extra_forbidden" else error["msg"]
    return FieldError(field=field, message=message.removeprefix("Value error, ").rstrip("."))
