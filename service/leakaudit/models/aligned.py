"""A model as adversaries see it: checked floats, with one column for each of the pool's classes."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from leakaudit.core.arrays import Array, Bools, Floats
from leakaudit.core.errors import ModelError
from leakaudit.core.matches import Matches
from leakaudit.core.model import Description, Model
from leakaudit.core.results import Skipped
from leakaudit.models.outputs import Classes
from leakaudit.tables import match_classes

if TYPE_CHECKING:
    from leakaudit.core.equations import Equations

RANGE_SLACK = 1e-5
ROUNDING = 0.00501  # servers and exports often round to two decimals
MAX_SUM_SLACK = 0.15


def flatten(answers: Array) -> Array:
    return answers[:, 0] if answers.ndim == 2 and answers.shape[1] == 1 else answers


class Aligned(Model):
    def __init__(
        self, model: Model, classes: Classes | None, *, labels_only: bool, hard: bool
    ) -> None:
        """`labels_only` is how the model answers, `hard` how the release does."""
        self._model, self._classes = model, classes
        self._labels_only, self._hard = labels_only, hard
        self._lock = threading.Lock()
        self.queries = 0

    @property
    def description(self) -> Description:
        return self._model.description

    def predict(self, rows: pd.DataFrame) -> Floats:
        with self._lock:
            self.queries += len(rows)
        return self.as_released(self.convert(flatten(self._model.predict(rows))))

    def convert(self, answers: Array) -> Floats:
        if self._classes is None:
            return self._numbers(answers)
        if self._labels_only:
            chosen = match_classes(answers, self._classes.answers)
            if (chosen < 0).any():
                raise self._fault("labels that are not among its classes", "Set `classes`.")
            return self._one_hot(chosen)
        return self._probabilities(answers)

    def as_released(self, predictions: Floats) -> Floats:
        return self._one_hot(predictions.argmax(axis=1)) if self._hard else predictions

    def retrain(
        self, rows: pd.DataFrame, labels: Array, inside: Bools, seed: int
    ) -> Floats | Skipped:
        answers = self._model.retrain(rows, labels, inside, seed)
        if isinstance(answers, Skipped):
            return answers
        return self._numbers(answers) if self._classes is None else self._padded(answers)

    def equations(self, rows: pd.DataFrame, labels: Array) -> "Equations | Skipped":
        return self._model.equations(rows, labels)

    def stored_rows(self, rows: pd.DataFrame) -> Matches | Skipped:
        return self._model.stored_rows(rows)

    def slopes(self, rows: pd.DataFrame, columns: Sequence[str]) -> Floats | Skipped:
        slopes = self._model.slopes(rows, columns)
        if isinstance(slopes, Skipped) or self._classes is None:
            return slopes
        return self._padded(slopes.T).T

    def _numbers(self, answers: Array) -> Floats:
        if answers.ndim != 1 or answers.dtype.kind not in "fiub":
            raise self._fault(
                "something other than one number for each row",
                "Only regressors with one output are supported; for a classifier, set `task`.",
            )
        if not np.isfinite(answers).all():
            raise self._fault("NaN or infinite numbers", "Check the tables for missing values.")
        return answers.astype(float, copy=False)

    def _probabilities(self, answers: Array) -> Floats:
        assert self._classes is not None
        if answers.dtype.kind not in "fiu":
            raise self._fault("text where probabilities were expected", "")
        answers = answers.astype(float, copy=False)
        if answers.ndim == 1:
            answers = np.column_stack([1 - answers, answers])
        inside = answers.min() >= -RANGE_SLACK and answers.max() <= 1 + RANGE_SLACK
        slack = min(ROUNDING * answers.shape[1], MAX_SUM_SLACK)
        if not inside or np.abs(answers.sum(axis=1) - 1).max() > slack:
            raise self._fault(
                "scores that are not probabilities: they leave [0, 1] or do not add up to 1",
                "Have it answer with probabilities. For a file that gives logits, set "
                "`model_file.output`; for a regressor, set `task`.",
            )
        if answers.shape[1] != self._classes.known:
            raise self._fault("a changing number of columns", "")
        return self._padded(answers)

    def _padded(self, columns: Floats) -> Floats:
        assert self._classes is not None
        missing = len(self._classes.names) - columns.shape[1]
        return np.pad(columns, [(0, 0), (0, missing)]) if missing else columns

    def _one_hot(self, chosen: Array) -> Floats:
        assert self._classes is not None
        return np.asarray(chosen[:, None] == np.arange(len(self._classes.names)), float)

    def _fault(self, what: str, advice: str) -> ModelError:
        gaps = [notice.message for notice in self.description.warnings if "version" in notice.code]
        sentences = [f"The model answered with {what}.", *gaps, advice]
        return ModelError("bad_predictions", " ".join(sentences).strip())
