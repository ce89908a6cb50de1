"""Routes that start, follow and end audits."""

from functools import partial
from typing import Annotated

from fastapi import Body, Header, Query, Response
from fastapi.concurrency import run_in_threadpool

from leakaudit.api.guard import guarded_router
from leakaudit.api.parts import Cursor, Limit, Parts, Project, Service
from leakaudit.api.problems import declared, problem
from leakaudit.api.schemas import Audit, AuditPage, AuditRequest, Progress
from leakaudit.api.waiting import preferred_wait
from leakaudit.engine.catalogue import AdversaryInfo, catalogue
from leakaudit.store.records import AuditRecord, Status

audits = guarded_router("audits")
adversaries = guarded_router("adversaries")

EXAMPLE = {
    "model_id": "model_0664f1c2a3b4c5d6e7f8091a2b3c4d",
    "candidates_id": "dataset_0664f1c2a3c0e19b7d55a0c2f41e86",
    "holdout_id": "dataset_0664f1c2a3d97a04c3e8b1d2957f60",
    "label": "income",
    "sensitive": ["marital_status"],
}
NewAudit = Annotated[
    AuditRequest,
    Body(
        description="The ids of the uploads, and the audit's options.",
        openapi_examples={"file": {"summary": "A model file and two tables", "value": EXAMPLE}},
    ),
]
Prefer = Annotated[
    str | None,
    Header(
        alias="Prefer",
        description="`wait=SECONDS` holds the reply until the audit ends, for at most that long. "
        "The service caps the wait, by default at 25 seconds.",
        examples=["wait=25"],
    ),
]
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        max_length=255,
        description="Sending the same request with the same key again gives the first audit.",
    ),
]


def _shown(audit: AuditRecord) -> Audit:
    error = audit.error and problem(audit.error["code"], audit.error["detail"])
    stored = {name: getattr(audit, name, None) for name in Audit.model_fields}
    return Audit.model_validate(
        stored | {"progress": Progress.model_validate(audit), "error": error}
    )


async def _awaited(
    audit_id: str, prefer: str | None, response: Response, parts: Parts, project: str
) -> AuditRecord:
    seconds = min(preferred_wait(prefer), parts.store.settings.max_wait_seconds)
    if seconds:
        response.headers["Preference-Applied"] = f"wait={seconds:g}"
    look = partial(parts.store.audits.get, project, audit_id)
    return await parts.waiters.until_ended(audit_id, look, seconds)


@audits.post(
    "",
    status_code=202,
    response_description="The audit is queued or running. `Location` says where to get it.",
    responses={
        200: {"model": Audit, "description": "The audit has ended."},
        **declared(400, 404, 409, 413, 429, 507),
    },
)
async def create_audit(
    request: NewAudit,
    response: Response,
    parts: Service,
    project: Project,
    prefer: Prefer = None,
    idempotency_key: IdempotencyKey = None,
) -> Audit:
    """Start an audit of an uploaded model, an endpoint or saved predictions."""
    audit = await run_in_threadpool(parts.intake.submit, project, request, idempotency_key)
    if prefer:
        audit = await _awaited(audit.id, prefer, response, parts, project)
    response.status_code = 202 if audit.active else 200
    response.headers["Location"] = f"{parts.store.settings.root_path}/v1/audits/{audit.id}"
    return _shown(audit)


@audits.get("")
def list_audits(
    parts: Service,
    project: Project,
    status: Annotated[Status | None, Query(description="Only audits in this state.")] = None,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> AuditPage:
    """The project's audits, newest first."""
    found = parts.store.audits.newest(project, status, before=cursor, limit=limit + 1)
    return AuditPage.of([_shown(each) for each in found], limit)


@audits.get("/{audit_id}", responses=declared(404))
async def get_audit(
    audit_id: str, response: Response, parts: Service, project: Project, prefer: Prefer = None
) -> Audit:
    """An audit's status and progress, and at the end its verdict or error."""
    return _shown(await _awaited(audit_id, prefer, response, parts, project))


@audits.post("/{audit_id}/cancel", responses=declared(404, 507))
def cancel_audit(audit_id: str, parts: Service, project: Project) -> Audit:
    """Stop an audit. One that has already ended stays as it is."""
    parts.intake.cancel(parts.store.audits.get(project, audit_id))
    return _shown(parts.store.audits.get(project, audit_id))


@audits.delete("/{audit_id}", status_code=204, responses=declared(404, 507))
def delete_audit(audit_id: str, parts: Service, project: Project) -> None:
    """Erase an audit with its report and records, stopping it if need be. Its inputs stay."""
    parts.intake.delete(parts.store.audits.get(project, audit_id))


@adversaries.get("")
def list_adversaries() -> list[AdversaryInfo]:
    """Every adversary that a request may name, with what it needs."""
    return catalogue()
