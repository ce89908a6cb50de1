"""Models behind a prediction server."""

from collections.abc import Sequence

from leakaudit.core.model import Model
from leakaudit.models.endpoint.allow import check_allowed
from leakaudit.models.endpoint.spec import Endpoint

__all__ = ["Endpoint", "check_allowed", "open_endpoint"]


def open_endpoint(endpoint: Endpoint, *, allow: Sequence[str]) -> Model:
    """A model that asks the endpoint. Nothing is sent until it is asked to predict."""
    check_allowed(endpoint, allow)
    from leakaudit.models.endpoint.remote import RemoteModel  # httpx is slow to import

    return RemoteModel(endpoint)
