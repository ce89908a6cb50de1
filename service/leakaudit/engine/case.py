"""The case to be audited: the pool, with what the model's answers mean."""

from dataclasses import dataclass

import pandas as pd

from leakaudit.core.arrays import Array, Floats
from leakaudit.core.errors import LimitError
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
    task = settle_task(description, labels, answers, options, declared, limits)
    classes = None
    if task == "classification":
        if labels is not None and options.predictions and not declared and _probabilities(answers):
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
        classes.codes if classes else tables.targets,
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
    limits: Limits,
) -> Task:
    named: Task | None = "classification" if declared or description.classes else None
    task = options.task or description.task or named or outputs.infer_task(answers, labels)
    count = labels.nunique() if task == "classification" and labels is not None else 0
    if count > limits.max_classes:
        raise LimitError(
            "too_many_classes",
            f"The label {options.label!r} has {count:,} values, over the limit max_classes of "
            f"{limits.max_classes:,}. Check `label`, or set `task` to regression.",
        )
    return task


def _probabilities(answers: Array | None) -> bool:
    return answers is not None and not outputs.gives_labels(answers)


def _class_name(value: Value) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
