"""Model file formats, told apart by content. A new one is a file here and a line in FORMATS."""

from functools import partial
from typing import IO, Any

from leakaudit.core.limits import Limits
from leakaudit.models.failures import explained
from leakaudit.models.formats import (
    catboost,
    foreign,
    lightgbm,
    mlflow,
    onnx,
    packing,
    pickles,
    skops,
    xgboost,
)
from leakaudit.models.formats.format import Format, Loading, cut_short
from leakaudit.models.origin import LIBRARIES, WAYS_OUT, Origin, installed, require

FORMATS: tuple[Format, ...] = (
    pickles.JOBLIB,
    pickles.PICKLE,
    skops.FORMAT,
    mlflow.FORMAT,
    xgboost.FORMAT,
    lightgbm.FORMAT,
    catboost.FORMAT,
    onnx.FORMAT,
)


def recognise(file: IO[bytes], limits: Limits, patience: int | None = None) -> Format:
    """Runs nothing from the file. A compressed one is read for at most `patience` bytes."""
    glimpse = packing.glimpse(file, limits, patience)
    found = next((format for format in FORMATS if format.matches(glimpse)), None)
    if found is None:
        raise foreign.refusal(glimpse)
    if glimpse.tail is not None and not found.is_whole(glimpse):
        raise cut_short(found.name)
    return found


def load(file: IO[bytes], limits: Limits, *, may_run_code: bool) -> tuple[Any, Origin]:
    """Open a model. Only a sandbox child calls this."""
    format = recognise(file, limits)
    advice = f" Save it again, or {WAYS_OUT}."
    if format.module:
        require(format.module)
        here = f"{LIBRARIES[format.module]} {installed(format.module)}"
        advice = (
            f" It may be damaged, or too old or new: save it again with {here}, installed here."
        )
    loading = Loading(limits, may_run_code, partial(load, limits=limits, may_run_code=may_run_code))
    with explained("model_unreadable", f"The {format.name} file cannot be opened", advice):
        thing, origin = format.load(packing.unpacked(file), loading)
    return thing, Origin(format.name, origin.saved_with, origin.names)
