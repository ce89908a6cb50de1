"""Measure how much a model gives away about the people it was trained on."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from leakaudit.core.collusion import ColludingTrainer
    from leakaudit.core.errors import AuditError
    from leakaudit.library import Report, audit
    from leakaudit.models.endpoint.spec import Endpoint

__version__ = "0.2.0"
__all__ = ["AuditError", "ColludingTrainer", "Endpoint", "Report", "audit"]

_HOMES = {
    "AuditError": "core.errors",
    "ColludingTrainer": "core.collusion",
    "Endpoint": "models.endpoint.spec",
    "Report": "library",
    "audit": "library",
}


def __getattr__(name: str) -> object:
    """Public names load on first use, so that `leakaudit --help` imports no pandas."""
    if name not in _HOMES:
        raise AttributeError(f"module 'leakaudit' has no attribute {name!r}")
    return getattr(import_module(f"leakaudit.{_HOMES[name]}"), name)
