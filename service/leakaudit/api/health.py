"""Routes for orchestrators and monitoring."""

from typing import Annotated

from fastapi import APIRouter, Depends, Response
from prometheus_client import CONTENT_TYPE_LATEST

from leakaudit import __version__
from leakaudit.api import metrics
from leakaudit.api.guard import offered_key
from leakaudit.api.parts import Service
from leakaudit.api.problems import declared
from leakaudit.api.schemas import Health
from leakaudit.core.errors import AuditError
from leakaudit.store.errors import explaining_outages
from leakaudit.store.projects import is_key

health = APIRouter(tags=["health"])


@health.get("/healthz")
async def get_health() -> Health:
    """Whether the process answers."""
    return Health(version=__version__)


@health.get("/readyz", responses=declared(503, 507))
def get_readiness(parts: Service) -> Health:
    """Whether the database answers, the store takes writes and, if it has one, its worker lives."""
    store = parts.store
    with explaining_outages():
        workers = store.workers.alive()
        store.blobs.write("probe", b"ready")
    if store.settings.with_worker and not workers & store.scratch.living():
        raise AuditError("not_ready", "The worker is starting. Try again shortly.")
    return Health(version=__version__)


@health.get("/metrics", include_in_schema=False)
def get_metrics(parts: Service, key: Annotated[str, Depends(offered_key)]) -> Response:
    # They count every project's work, so a project's own key will not do.
    settings = parts.store.settings
    if not (is_key(key, settings.metrics_key) or is_key(key, settings.api_key)):
        raise AuditError("forbidden", "Metrics need LEAKAUDIT_METRICS_KEY or LEAKAUDIT_API_KEY.")
    with explaining_outages():
        return Response(metrics.exposition(parts.store), media_type=CONTENT_TYPE_LATEST)
