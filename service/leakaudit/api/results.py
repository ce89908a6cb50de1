"""Routes for what a finished audit leaves: its report and its per-row scores."""

from typing import Annotated, Any

from fastapi import Depends, Response
from fastapi.responses import HTMLResponse, PlainTextResponse, StreamingResponse

from leakaudit.api.guard import guarded_router
from leakaudit.api.parts import Project, Service
from leakaudit.api.problems import declared
from leakaudit.engine.report import Report
from leakaudit.report import CONTENT_SECURITY_POLICY, render_html, render_markdown
from leakaudit.store.audits import RECORDS, REPORT

results = guarded_router("audits")


def _stored_report(audit_id: str, parts: Service, project: Project) -> bytes:
    audits = parts.store.audits
    return b"".join(audits.result(audits.get(project, audit_id), REPORT))


StoredReport = Annotated[bytes, Depends(_stored_report)]


def _text(media_type: str) -> dict[str, Any]:
    content = {media_type: {"schema": {"type": "string"}}}
    return {
        "response_class": Response,
        "responses": {200: {"content": content}, **declared(404, 409)},
    }


@results.get("/{audit_id}/report", response_model=Report, responses=declared(404, 409))
def get_report(stored: StoredReport) -> Response:
    """The verdict, its reasons and every figure."""
    return Response(stored, media_type="application/json")


@results.get("/{audit_id}/report.html", **_text("text/html"))
def get_report_html(stored: StoredReport) -> Response:
    """The report as one self-contained page, for a reviewer."""
    page = render_html(Report.model_validate_json(stored))
    return HTMLResponse(page, headers={"Content-Security-Policy": CONTENT_SECURITY_POLICY})


@results.get("/{audit_id}/report.md", **_text("text/markdown"))
def get_report_markdown(stored: StoredReport) -> Response:
    """The report in short, for a pull request."""
    summary = render_markdown(Report.model_validate_json(stored))
    return PlainTextResponse(summary, media_type="text/markdown")


@results.get("/{audit_id}/records", **_text("text/csv"))
def get_records(audit_id: str, parts: Service, project: Project) -> Response:
    """Each row's `set`, its `row` in its file from 0, and a score from each membership adversary.

    Higher scores mean member. `p_value` and `exposed` say which candidates can be singled out.
    """
    audit = parts.store.audits.get(project, audit_id)
    return StreamingResponse(
        parts.store.audits.result(audit, RECORDS),
        media_type="text/csv",
        headers={"Content-Disposition": f'attachment; filename="{audit.id}.csv"'},
    )
