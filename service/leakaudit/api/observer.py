"""Around every request: its id, common headers, a log line, a metric and a last-resort reply."""

import re
import time
import uuid
from dataclasses import dataclass
from http import HTTPMethod

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from leakaudit.api.metrics import REQUEST_SECONDS
from leakaudit.api.problems import problem, reply
from leakaudit.jobs.logs import about, log
from leakaudit.store.errors import Unexpected

PROBES = ("/healthz", "/readyz", "/metrics")


@dataclass(frozen=True)
class Observer:
    app: ASGIApp
    root_path: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        scope["root_path"] = self.root_path  # uvicorn's own option needs a proxy that strips it
        offered = Headers(scope=scope).get("x-request-id", "")
        request_id = offered if re.fullmatch(r"[\w.=:-]{1,128}", offered) else uuid.uuid4().hex
        started, status = time.perf_counter(), 0

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = MutableHeaders(scope=message)
                headers["X-Request-ID"] = request_id
                headers.setdefault("X-Content-Type-Options", "nosniff")
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        with about(request_id=request_id):
            try:
                await self.app(scope, receive, send_with_headers)
            except Exception:
                log.exception("Unexpected error")
                if not status:
                    fault = Unexpected()
                    await reply(problem(fault.code, fault.detail))(
                        scope, receive, send_with_headers
                    )
            _record(scope, status, time.perf_counter() - started)


def _record(scope: Scope, status: int, seconds: float) -> None:
    # The route's pattern, not the path: callers choose paths, and may put anything in them.
    route = getattr(scope.get("route"), "path", "other")
    method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
    REQUEST_SECONDS.labels(method, route, status).observe(seconds)
    facts = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
    if project := scope.get("state", {}).get("project"):
        facts |= {"project": project, **(scope["path_params"] if status < 400 else {})}
    (log.debug if route in PROBES else log.info)("Request", extra=facts)
