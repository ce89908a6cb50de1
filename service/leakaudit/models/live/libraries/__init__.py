"""What is particular to each model library. Each module is imported when a model needs it."""

from importlib import import_module
from typing import Any, Protocol, cast

from leakaudit.core.model import Inputs
from leakaudit.models.structure import library

_BOOSTING = ("xgboost", "lightgbm", "catboost")


class Adapter(Protocol):
    def inputs(self, fitted: Any) -> Inputs:
        """What the library's estimator states about its input."""

    def settings(self, fitted: Any | None, params: dict[str, Any], seed: int) -> dict[str, Any]:
        """Constructor arguments that repeat the training on one thread, with no validation set."""

    def was_loaded(self, fitted: Any) -> bool:
        """Whether it came from a native file, which does not keep the whole recipe."""


def adapter(thing: Any) -> Adapter | None:
    module = library(thing)
    return cast(Adapter, import_module(f"{__name__}.{module}")) if module in _BOOSTING else None


def was_loaded(thing: Any) -> bool:
    found = adapter(thing)
    return found is not None and found.was_loaded(thing)
