"""What a file says about a model, beyond the object that it holds."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module

from leakaudit.core.errors import ModelError
from leakaudit.core.results import Notice

WAYS_OUT = "export it to ONNX, serve it behind an endpoint, or save its predictions in the tables"

LIBRARIES = {
    "sklearn": "scikit-learn",
    "skops": "skops",
    "imblearn": "imbalanced-learn",
    "xgboost": "xgboost",
    "lightgbm": "lightgbm",
    "catboost": "catboost",
    "onnx": "onnx",
    "onnxruntime": "onnxruntime",
}
"""Modules that open models, and the names that they are installed under."""


def require(module: str) -> None:
    try:
        import_module(module)
    except (ImportError, OSError):
        raise ModelError(
            "library_missing",
            f"The model needs {LIBRARIES.get(module, module)}, which is not installed or cannot be "
            "loaded. Install leakaudit with its `all` extra.",
        ) from None


def installed(module: str) -> str:
    return str(sys.modules[module].__version__)


def release_of(module: str) -> str:
    return f"{LIBRARIES.get(module, module)} {installed(module)}"


@dataclass(frozen=True)
class Origin:
    format: str = "python"
    saved_with: Mapping[str, str] = field(default_factory=dict)
    """The version of each module that wrote the file, where it says."""
    names: tuple[str, ...] | None = None
    """Input columns listed beside the model."""

    @property
    def gap(self) -> str:
        """A sentence that names each difference between the saving and the installed version."""
        gaps = [
            f"{LIBRARIES[module]} {version}, and {installed(module)} is installed"
            for module, version in self.saved_with.items()
            if module in sys.modules and version != installed(module)
        ]
        return f"The model was saved with {'; '.join(gaps)}." if gaps else ""

    @property
    def advice(self) -> str:
        """What to add to a failure that the gap may explain."""
        return self.gap and f" {self.gap} Audit it under the version that saved it, or {WAYS_OUT}."

    @property
    def warnings(self) -> tuple[Notice, ...]:
        doubt = "Its answers here may differ from those in production."
        return (Notice("version_gap", f"{self.gap} {doubt}"),) if self.gap else ()
