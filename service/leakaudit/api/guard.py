"""What comes before any /v1 route: the key, and only then a body of limited size."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.types import Message

from leakaudit.api.parts import parts_of
from leakaudit.api.problems import declared
from leakaudit.core.errors import AuditError, LimitError
from leakaudit.store.errors import explaining_outages

bearer = HTTPBearer(
    scheme_name="ApiKey",
    description="The service's LEAKAUDIT_API_KEY, or a key from `leakaudit keys create`.",
    auto_error=False,
)


async def offered_key(request: Request) -> str:
    credentials = await bearer(request)
    if credentials is None:
        raise AuditError("unauthorized", "Send a key in the header `Authorization: Bearer KEY`.")
    return credentials.credentials


class GuardedRoute(APIRoute):
    """FastAPI reads a body before it runs dependencies, so the key cannot be checked in one."""

    limit = "max_request_bytes"

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            store = (await parts_of(request)).store
            with explaining_outages():
                key = await offered_key(request)
                request.state.project = await run_in_threadpool(store.projects.owner_of, key)
                if request.state.project is None:
                    raise AuditError(
                        "unauthorized",
                        "That key is unknown or revoked. The operator makes one with "
                        "`leakaudit keys create`.",
                    )
                return await handle(self._capped(request, getattr(store.settings, self.limit)))

        return guarded

    def _capped(self, request: Request, most: int) -> Request:
        """Starlette's own body limit would answer in plain text, and name no setting."""

        def check(size: int) -> None:
            if size > most:
                raise LimitError(
                    "limit_exceeded",
                    f"The body is past the limit of {most:,} bytes ({self.limit}). "
                    "Send less, or ask the operator to raise it.",
                )

        received = 0

        async def receive() -> Message:
            nonlocal received
            message = await request.receive()
            received += len(message.get("body", b""))
            check(received)
            return message

        check(int(request.headers.get("content-length", 0)))
        return Request(request.scope, receive)


class UploadRoute(GuardedRoute):
    limit = "max_upload_bytes"


def guarded_router(resource: str, route: type[GuardedRoute] = GuardedRoute) -> APIRouter:
    return APIRouter(
        prefix=f"/v1/{resource}",
        tags=[resource],
        route_class=route,
        dependencies=[Depends(bearer)],
        responses=declared(401, 422, 500, 503),
    )
