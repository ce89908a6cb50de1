"""The case to be audited: the pool, with what the model's answers mean."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from leakaudit.core.arrays import Array, Floats
from leakaudit.core.errors import LimitError, TableError
from leakaudit.core.judge import Truth
from leakaudit.core.limits import Limits
from leakaudit.core.model import Description, Model
from leakaudit.core.pool import Pool
from leakaudit.core.results import Notice
from leakaudit.core.schema import Access, Task, Value
from leakaudit.engine.pooling import Pooled
from leakaudit.engine.request import Options
from leakaudit.models import outputs
from leakaudit.models.aligned import Aligned


@dataclass(frozen=True)
class Case:
    options: Options
    tables: Pooled
    pool: Pool
    truth: Truth
    model: Aligned
    predictions: Floats | None
    """None in a dry run, which asks the model nothing."""
    scores: Floats | None
    """The same before a labels-only release rounds them."""
    given: Access
    release: Access
    hard: bool
    """A classifier that is released with labels alone, or has nothing more to give."""
    warnings: list[Notice]

    @property
    def description(self) -> Description:
        return self.model.description

    @property
    def task(self) -> Task:
        return "regression" if self.pool.classes is None else "classification"

    @property
    def training_size(self) -> int | None:
        stated = None if self.description.resampled else self.description.training_size
        return self.options.training_size or stated


def build_case(
    model: Model,
    tables: Pooled,
    answers: Array | None,
    options: Options,
    declared: list[Value] | None,
    limits: Limits,
) -> Case:
    description, labels = model.description, tables.labels
    stated = description.classes
    task = settle_task(description, labels, answers, options, declared)
    classes = None
    if task == "classification":
        if labels is not None:
            check_class_count(labels, limits)
            if options.predictions and not declared and _probabilities(answers):
                declared = outputs.classes_in_names(options.predictions, labels)
        classes = outputs.settle_classes(answers, labels, stated=stated, declared=declared)
    labels_only = classes is not None and answers is not None and not _probabilities(answers)
    given = "labels" if labels_only and description.access != "file" else description.access
    release = options.release or given
    hard = classes is not None and (labels_only or release == "labels")
    aligned = Aligned(model, classes, labels_only=labels_only, hard=hard)
    scores = None if answers is None else aligned.convert(answers)
    predictions = None if scores is None else aligned.as_released(scores)
    if classes and scores is not None and labels is not None and classes.order_in_doubt:
        outputs.check_order(scores, classes)
    pool = Pool(
        tables.rows,
        classes.codes if classes else targets(tables),
        tuple(map(_class_name, classes.names)) if classes else None,
        tables.people,
    )
    warnings = [*description.warnings, *tables.warnings, *(classes.warnings if classes else ())]
    if labels_only:
        message = "The model answers with labels alone, so no adversary could use scores."
        warnings.append(Notice("labels_only", message))
    truth = Truth.of(tables.members, pool)
    return Case(
        options, tables, pool, truth, aligned, predictions, scores, given, release, hard, warnings
    )


def settle_task(
    description: Description,
    labels: pd.Series | None,
    answers: Array | None,
    options: Options,
    declared: list[Value] | None,
) -> Task:
    if task := options.task or description.task:
        return task
    if declared or description.classes:
        return "classification"
    return outputs.infer_task(answers, labels)


def _probabilities(answers: Array | None) -> bool:
    return answers is not None and not outputs.gives_labels(answers)


def _class_name(value: Value) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def check_class_count(labels: pd.Series, limits: Limits) -> None:
    if (count := labels.nunique()) > limits.max_classes:
        raise LimitError(
            "too_many_classes",
            f"The label {labels.name!r} has {count:,} values, over the limit max_classes of "
            f"{limits.max_classes:,}. Check `label`, or set `task` to regression.",
        )


def targets(tables: Pooled) -> Floats | None:
    labels = tables.labels
    if labels is None:
        return None
    numbers = labels if is_numeric_dtype(labels) else pd.to_numeric(labels, errors="coerce")
    values = numbers.to_numpy(float, na_value=np.nan)
    bad = np.flatnonzero(~np.isfinite(values))
    if len(bad):
        first = bad[np.lexsort([tables.row_numbers[bad], ~tables.members[bad]])[0]]
        raise TableError(
            "label_not_numeric",
            f"The model is a regressor, but the label {labels.name!r} is not a finite number in "
            f"{len(bad):,} rows, first in row {tables.row_numbers[first]} (from 0) of the "
            f"{'candidates' if tables.members[first] else 'holdout'}. Check `label`.",
        )
    return values
