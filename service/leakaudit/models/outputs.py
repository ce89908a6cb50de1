"""What a model's answers mean: which task it does, and which class each answer stands for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from leakaudit.core.arrays import Array, Floats, Ints
from leakaudit.core.errors import ModelError, TableError
from leakaudit.core.results import Notice
from leakaudit.core.schema import Task, Value
from leakaudit.tables import distinct_classes, match_classes

MAX_INFERRED_CLASSES = 100
MAX_UNKNOWN_LABELS = 0.2
BETTER_ORDER = 0.1


@dataclass(frozen=True)
class Classes:
    names: tuple[Value, ...]
    """The model's classes in its order, then any that only the tables have."""
    known: int
    """How many of them the model can answer."""
    answers: tuple[Value, ...]
    """What the model calls them, where it answers with a label."""
    codes: Ints | None
    """Each row's label as a position in `names`."""
    order_in_doubt: bool = False
    """The order was assumed or came from the request, and not from the model."""
    warnings: tuple[Notice, ...] = ()


def gives_labels(answers: Array) -> bool:
    """Whether a classifier's answers are labels, and not one or more probabilities."""
    return answers.ndim == 1 and (answers.dtype.kind != "f" or bool((answers % 1 == 0).all()))


def infer_task(answers: Array | None, labels: pd.Series | None) -> Task:
    if answers is not None and (answers.ndim == 2 or answers.dtype.kind not in "fiu"):
        return "classification"
    if labels is None:
        chances = answers is None or ((answers >= 0) & (answers <= 1)).all()
        return "classification" if chances else "regression"
    distinct = labels.nunique()
    if not is_numeric_dtype(labels) or distinct <= 2:
        return "classification"
    few = distinct <= min(MAX_INFERRED_CLASSES, len(labels) / 4)
    whole = gives_labels(labels.to_numpy(float)) and (answers is None or gives_labels(answers))
    return "classification" if few and whole else "regression"


def settle_classes(
    answers: Array | None,
    labels: pd.Series | None,
    *,
    stated: Sequence[Value] | None,
    declared: Sequence[Value] | None,
) -> Classes:
    """`stated` are the model's own classes, `declared` the request's names for its columns."""
    hard = answers is not None and gives_labels(answers)
    width = None if answers is None or hard else 2 if answers.ndim == 1 else answers.shape[1]
    if stated and declared:
        width = len(stated)
    names = list(declared or stated or ())
    if names and width not in (None, len(names)):
        raise ModelError(
            "class_count",
            f"The model answers with {width} classes, but {len(names)} are named. Set `classes` "
            "to the class of each output column, in order.",
        )
    if labels is None:
        if not names:  # a dry run has no answers to go by, and takes them for two classes
            names = (
                distinct_classes(answers) if hard and answers is not None else [*range(width or 2)]
            )
        return Classes(tuple(names), len(names), tuple(stated or names), None)

    found = distinct_classes(labels)
    assumed = False
    if not names:
        names, assumed = _unnamed(found, width), width is not None
    elif not declared and _positions_for(names, found):
        names, assumed = found, True
    spoken = list(stated or names)
    if hard and not stated:
        assert answers is not None
        heard = distinct_classes(answers)
        if _positions_for(heard, names, complete=False):
            spoken, assumed = list(range(len(names))), not declared
        elif not declared:
            _check_overlap(answers, names)
            names = spoken = names + _strangers(heard, names)

    strangers = _strangers(found, names)
    codes = match_classes(labels, names + strangers)
    warnings = []
    if assumed:
        warnings.append(
            Notice(
                "class_order_assumed",
                "The model does not name the tables' classes, so its outputs were taken in the "
                "labels' sorted order. Set `classes` if that is wrong.",
            )
        )
    if strangers:
        warnings.append(_unknown_labels(codes >= len(names), names))
    in_doubt = assumed or bool(declared)
    return Classes((*names, *strangers), len(names), (*spoken,), codes, in_doubt, (*warnings,))


def classes_in_names(columns: Sequence[str], labels: pd.Series) -> list[Value] | None:
    """The classes that prediction columns such as `p_yes` and `p_no` name, where they all do."""
    found = distinct_classes(labels)
    classes = []
    for column in columns:
        endings = [column, *(column[gap.end() :] for gap in re.finditer(r"[_.: =-]", column))]
        matches = match_classes(np.array(endings), found)
        if (matches < 0).all():
            return None
        classes.append(found[matches[matches >= 0][0]])
    if len(columns) == 1 and len(found) == 2:
        return [*_strangers(found, classes), *classes]
    return classes if len(set(classes)) == len(columns) > 1 else None


def check_order(probabilities: Floats, classes: Classes) -> None:
    """Stop if the outputs fit the labels much better in another order."""
    assert classes.codes is not None
    size = classes.known
    counts = np.bincount(classes.codes, minlength=size)[:size]
    sums = [np.bincount(classes.codes, column, size)[:size] for column in probabilities.T[:size]]
    weights = np.minimum(counts, 50)
    fit = np.array(sums) / np.maximum(counts, 1) * weights / weights.sum()
    needed = fit.trace() + max(BETTER_ORDER, 2 / np.sqrt(counts.sum()))
    if fit.max(axis=0).sum() <= needed:
        return
    from scipy.optimize import linear_sum_assignment

    columns, best = linear_sum_assignment(fit, maximize=True)
    if fit[columns, best].sum() > needed:
        raise ModelError(
            "class_order",
            "The model's outputs fit the labels much better in another order than the one used. "
            f"If its columns really are {_as_setting([classes.names[i] for i in best])}, set "
            "`classes` to that.",
        )


def _unnamed(found: list[Value], width: int | None) -> list[Value]:
    if width in (None, len(found)):
        return found
    assert width is not None
    if not _strangers(found, list(range(width))):
        return list(range(width))
    raise ModelError(
        "class_count",
        f"The model answers with {width} columns, but the label has {len(found):,} values. Check "
        "`label`, or set `classes` to the class of each output column, in order.",
    )


def _positions_for(answers: list[Value], classes: list[Value], *, complete: bool = True) -> bool:
    """Whether `answers` can only be 0, 1, … standing for `classes`, as after a label encoder."""
    return (
        (len(answers) == len(classes) or not complete)
        and not _strangers(answers, list(range(len(classes))))
        and bool(_strangers(answers, classes))
    )


def _strangers(values: list[Value], classes: list[Value]) -> list[Value]:
    matches = match_classes(pd.Series(values, dtype=object), classes)
    return [value for value, match in zip(values, matches, strict=True) if match < 0]


def _check_overlap(answers: Array, classes: list[Value]) -> None:
    if (match_classes(answers, classes) < 0).mean() > MAX_UNKNOWN_LABELS:
        raise TableError(
            "labels_do_not_match",
            "The model answers with labels that the label column does not hold. Check `label`, "
            "and that the tables spell the classes as the model does.",
        )


def _unknown_labels(unknown: Array, classes: list[Value]) -> Notice:
    sentence = f"{unknown.sum():,} of {len(unknown):,} rows have a label that is not among "
    if unknown.mean() > MAX_UNKNOWN_LABELS / 2:
        raise TableError(
            "labels_do_not_match",
            f"{sentence}the model's classes, {_as_setting(classes)}. Check `label` and its "
            "spelling in both tables, or set `classes` to the tables' name for each class, in "
            "that order.",
        )
    return Notice("unknown_labels", f"{sentence}the model's classes; they count as mispredicted.")


def _as_setting(classes: Sequence[Value]) -> str:
    """As a list, ready to paste into `classes`."""
    return repr(list(classes[:30]))[:-1] + (", …]" if len(classes) > 30 else "]")
