"""An audit on a leakaudit service, over HTTP."""

import os
import uuid
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

import httpx
import tenacity

from leakaudit.cli.commission import Commission
from leakaudit.core.errors import AuditError, RequestError
from leakaudit.engine.report import Report

TIMEOUT = httpx.Timeout(300, connect=10)
WAIT = {"Prefer": "wait=1"}  # short, so that the progress bar moves
PATIENCE_SECONDS = 60


class Unavailable(AuditError):
    """The service cannot answer just now."""


class Service:
    def __init__(self, url: str, key: str, *, trust_env: bool = True) -> None:
        self._client = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"},
            timeout=TIMEOUT,
            trust_env=trust_env,
        )

    @classmethod
    def at(cls, url: str) -> Self:
        key = os.environ.get("LEAKAUDIT_API_KEY", "").strip()
        if not key:
            raise RequestError("missing_key", "--server needs its key in LEAKAUDIT_API_KEY.")
        return cls(url, key)

    def audit(
        self, job: Commission, progress: Callable[[float, str], None]
    ) -> tuple[Report, Callable[[], bytes]]:
        """The audit stays on the service; the uploads, which are personal data, do not."""
        with ExitStack() as afterwards:
            progress(0, "Uploading")
            fields = dict(job.fields)
            for field, resource, path in (
                ("model_id", "models", job.model),
                ("candidates_id", "datasets", job.candidates),
                ("holdout_id", "datasets", job.holdout),
            ):
                if isinstance(path, Path):
                    with path.open("rb") as file:
                        stored = self._call("POST", f"v1/{resource}", files={"file": file}).json()
                    fields[field] = stored["id"]
                    afterwards.callback(self._try, "DELETE", f"v1/{resource}/{stored['id']}")
            headers = WAIT | {"Idempotency-Key": str(uuid.uuid4())}
            audit = self._call("POST", "v1/audits", json=fields, headers=headers).json()
            address = f"v1/audits/{audit['id']}"
            try:
                while audit["status"] in ("queued", "running"):
                    progress(audit["progress"]["fraction"], audit["progress"]["stage"])
                    audit = self._poll(address)
            except BaseException:
                self._try("POST", f"{address}/cancel")
                raise
        if audit["status"] != "succeeded":
            error = audit["error"] or {"code": "cancelled", "detail": "The audit was cancelled."}
            raise AuditError(error["code"], error["detail"])
        report = Report.model_validate_json(self._call("GET", f"{address}/report").content)
        return report, lambda: self._call("GET", f"{address}/records").content

    @tenacity.retry(
        retry=tenacity.retry_if_exception_type(Unavailable),
        wait=tenacity.wait_exponential(0.5, max=15),
        stop=tenacity.stop_after_delay(PATIENCE_SECONDS),
        reraise=True,
    )
    def _poll(self, address: str) -> Any:
        """An accepted audit outlives a restart of the service, so waiting for it should too."""
        return self._call("GET", address, headers=WAIT).json()

    def _call(self, method: str, path: str, **options: Any) -> httpx.Response:
        try:
            reply = self._client.request(method, path, **options)
        except httpx.TransportError as error:
            raise Unavailable(
                "service_unreachable", f"Cannot reach the service ({error}). Check --server."
            ) from None
        if reply.is_success:
            return reply
        kind = Unavailable if reply.is_server_error else AuditError
        if "problem+json" in reply.headers.get("content-type", ""):
            raise kind(reply.json()["code"], reply.json()["detail"])
        raise kind(
            "service_error",
            f"The service answered {reply.status_code} {reply.reason_phrase}. Check --server.",
        )

    def _try(self, method: str, path: str) -> None:
        with suppress(AuditError):
            self._call(method, path)
