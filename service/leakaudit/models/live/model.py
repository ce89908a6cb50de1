"""The Model protocol over any predictor."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any

import joblib
import numpy as np
import pandas as pd

from leakaudit.core.arrays import Array, Bools, Floats
from leakaudit.core.errors import Cancelled, ModelError
from leakaudit.core.matches import Matches
from leakaudit.core.model import Description, Inputs, Model
from leakaudit.core.results import Notice, Skipped
from leakaudit.models import inspection
from leakaudit.models.chunks import chunks
from leakaudit.models.failures import explained
from leakaudit.models.live.bundle import Bundle, Extras
from leakaudit.models.live.estimator import Estimator, several_targets
from leakaudit.models.live.predictor import Function, Predictor
from leakaudit.models.options import FileOptions
from leakaudit.models.origin import WAYS_OUT, Origin
from leakaudit.models.structure import is_a, library
from leakaudit.tables.names import positions

if TYPE_CHECKING:
    from leakaudit.core.equations import Equations

_OWN_PREDICTORS = ("xgboost", "lightgbm", "catboost", "onnx")


def open_live(
    thing: Any, options: FileOptions | None = None, origin: Origin | None = None
) -> Model:
    """Wrap an estimator, booster, bundle or callable. The object is never changed."""
    options, origin = options or FileOptions(), origin or Origin()
    with explained("model_unreadable", "The model cannot be read", origin.advice):
        bundle = Bundle(thing, options) if isinstance(thing, Mapping | list | tuple) else None
        predictor = _predictor(bundle.model() if bundle else thing, options)
        extras = bundle.extras(predictor.description) if bundle else Extras()
        return LiveModel(predictor, origin, extras)


def _predictor(thing: Any, options: FileOptions) -> Predictor:
    if is_a(thing, "ColludingTrainer"):
        thing = thing.estimator_  # the whole model; the wrapper only trained it
    if (module := library(thing)) in _OWN_PREDICTORS:
        adopted: Predictor = import_module(f"{__package__}.libraries.{module}").adopt(
            thing, options
        )
        return adopted
    if any(hasattr(thing, name) for name in ("predict", "predict_proba", "decision_function")):
        return Estimator(thing)
    if callable(thing) and not isinstance(thing, type):
        return Function(thing)
    raise ModelError(
        "model_unsupported",
        f"A {type(thing).__name__} cannot predict. Give the fitted estimator or the whole "
        f"Pipeline; for any other model, {WAYS_OUT}.",
    )


class LiveModel(Model):
    def __init__(self, predictor: Predictor, origin: Origin, extras: Extras) -> None:
        self._predictor = predictor
        self._advice = origin.advice
        self._closed = False
        self._unused = extras.unused
        own = predictor.description
        # A bundle's label encoder renames the classes that a model with no scores answers in.
        self._renamed = dict(zip(own.classes or (), extras.classes or (), strict=False))
        inputs = _with_names(own.inputs, extras.names or origin.names)
        subject = predictor.subject
        self._description = own.model_copy(
            update={
                "format": origin.format,
                "inputs": inputs,
                "classes": extras.classes or own.classes,
                "training_size": None if subject is None else inspection.training_size(subject),
                "training_weight": None if subject is None else inspection.training_weight(subject),
                "warnings": (*own.warnings, *origin.warnings, *extras.warnings, *_unmapped(inputs)),
            }
        )

    @property
    def description(self) -> Description:
        return self._description

    def predict(self, rows: pd.DataFrame) -> Array:
        with self._guarded("prediction_failed", "The model failed to predict", rows):
            output = self._in_chunks(self._predictor.answer, rows)
            if output.ndim == 1 and self._renamed:
                output = pd.Series(output).map(self._renamed).to_numpy()
            if output.dtype.kind in "OSTU":
                output = np.array(output.tolist())
                output = output.astype(str) if output.dtype.kind in "OS" else output
        if output.ndim > 1 and self._description.task == "regression":
            raise several_targets()
        return output

    def retrain(
        self, rows: pd.DataFrame, labels: Array, inside: Bools, seed: int
    ) -> Floats | Skipped:
        if self._description.recipe is None:
            return super().retrain(rows, labels, inside, seed)
        classifies = self._description.task == "classification"
        if classifies:
            # The model never saw a class that it has no column for, so neither does a reference.
            known = len(self._description.classes or ()) or np.inf
            inside = inside & (labels >= 0) & (labels < known)
        present = np.unique(labels[inside])
        if classifies and len(present) < 2:
            return Skipped("The rows drawn for it hold fewer than two classes.")
        try:
            with self._guarded("retraining_failed", "Retraining failed", rows):
                converted = self._predictor.convert(rows[inside])
                answer = self._predictor.refit(converted, labels[inside], seed % 2**31)
                output = self._in_chunks(answer, rows)
                if not classifies:
                    return output.astype(float)
                full = np.zeros((len(rows), labels.max() + 1))
                full[:, present] = output
                return full
        except ModelError as error:
            return Skipped(error.detail)

    def equations(self, rows: pd.DataFrame, labels: Array) -> "Equations | Skipped":
        if self._predictor.subject is None:
            return super().equations(rows, labels)
        found: Equations | Skipped = self._inspect(inspection.read_equations, rows, labels)
        return found

    def stored_rows(self, rows: pd.DataFrame) -> Matches | Skipped:
        if self._predictor.subject is None:
            return super().stored_rows(rows)
        found: Matches | Skipped = self._inspect(inspection.match_stored_rows, rows, self._unused)
        return found

    def slopes(self, rows: pd.DataFrame, columns: Sequence[str]) -> Floats | Skipped:
        from leakaudit.models.inspection.linear_slopes import read_slopes

        if self._predictor.subject is None:
            return super().slopes(rows, columns)
        places = rows.columns.get_indexer(pd.Index(columns)).tolist()

        def read(subject: Any, converted: Any) -> Floats | Skipped:
            by_name = isinstance(converted, pd.DataFrame)
            return read_slopes(subject, converted, columns if by_name else places)

        found: Floats | Skipped = self._inspect(read, rows)
        return found

    def close(self) -> None:
        self._closed = True

    def _inspect(self, read: Callable[..., Any], rows: pd.DataFrame, *more: Any) -> Any:
        with self._guarded("inspection_failed", "The model's contents cannot be read", rows):
            return read(self._predictor.subject, self._predictor.convert(rows), *more)

    def _in_chunks(self, answer: Callable[[Any], Any], rows: pd.DataFrame) -> Array:
        outputs = []
        for chunk in chunks(rows):
            if self._closed:
                raise Cancelled
            output = np.asarray(answer(self._predictor.convert(chunk)))
            if output.ndim not in (1, 2) or len(output) != len(chunk):
                raise ModelError(
                    "bad_predictions",
                    f"The model answered {len(chunk)} rows with an array of shape {output.shape}. "
                    "It must give one number, label or row of probabilities for each.",
                )
            outputs.append(output[:, 0] if output.shape[1:] == (1,) else output)
        return np.concatenate(outputs)

    @contextmanager
    def _guarded(self, code: str, problem: str, rows: pd.DataFrame) -> Iterator[None]:
        # A forest with n_jobs adds its trees up in whichever order their threads finish.
        with joblib.parallel_config("sequential"), explained(code, problem, self._advice, rows):
            yield


def _with_names(inputs: Inputs, names: tuple[str, ...] | None) -> Inputs:
    """Name the columns of a model that only counts them."""
    if inputs.names or not names or inputs.width not in (None, len(names)):
        return inputs
    name_of = dict(zip(positions(len(names)), names, strict=True))
    columns = {name_of[place]: column for place, column in inputs.columns.items()}
    return Inputs(names=names, width=len(names), columns=columns)


def _unmapped(inputs: Inputs) -> tuple[Notice, ...]:
    names = [n for n, c in inputs.columns.items() if c.kind == "category" and c.categories is None]
    message = (
        f"The categories of {', '.join(names)} cannot be read from the model. Their codes follow "
        "the sorted values in the tables, which is right only if training saw the same ones."
    )
    return (Notice("categories_assumed", message),) if names else ()
