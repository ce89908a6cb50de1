"""Model file formats, told apart by content. Each is the `FORMAT` of a module named below."""

from functools import partial
from importlib import import_module
from typing import IO, Any

from leakaudit.core.limits import Limits
from leakaudit.models.failures import explained
from leakaudit.models.formats import foreign, packing
from leakaudit.models.formats.format import Format, Loading, cut_short
from leakaudit.models.origin import WAYS_OUT, Origin, release_of, require

_MODULES = (
    "joblib",
    "pickles",
    "skops",
    "mlflow",
    "xgboost",
    "lightgbm",
    "catboost",
    "onnx",
)
FORMATS: tuple[Format, ...] = tuple(import_module(f"{__name__}.{name}").FORMAT for name in _MODULES)


def recognise(file: IO[bytes], limits: Limits, patience: int | None = None) -> Format:
    """Runs nothing from the file. A compressed one is read for at most `patience` bytes."""
    glimpse = packing.glimpse(file, limits, patience)
    found = next((format for format in FORMATS if format.matches(glimpse)), None)
    if found is None:
        raise foreign.refusal(glimpse, [format.name for format in FORMATS])
    if glimpse.tail is not None and not found.is_whole(glimpse):
        raise cut_short(found.name)
    return found


def load(file: IO[bytes], limits: Limits, *, may_run_code: bool) -> tuple[Any, Origin]:
    """Open a model. Only a sandbox child calls this."""
    format = recognise(file, limits)
    advice = f" Save it again, or {WAYS_OUT}."
    if format.module:
        require(format.module)
        here = release_of(format.module)
        advice = (
            f" It may be damaged, or too old or new: save it again with {here}, installed here."
        )
    loading = Loading(limits, may_run_code, partial(load, limits=limits, may_run_code=may_run_code))
    with explained("model_unreadable", f"The {format.name} file cannot be opened", advice):
        thing, origin = format.load(packing.unpacked(file), loading)
    return thing, Origin(format.name, origin.saved_with, origin.names)
