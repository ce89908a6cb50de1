"""The fitted models inside pipelines, searches, calibrators and committees."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leakaudit.core.arrays import Array
from leakaudit.models.structure import is_a, resamples, steps, unwrapped


@dataclass(frozen=True)
class Part:
    """A model that wraps no other, and the way from the outer model's inputs to its own."""

    estimator: Any
    steps: tuple[Any, ...] = ()
    """The fitted transformers and resamplers before it."""
    relabel: Callable[[Array], Array] = lambda labels: labels
    share: float = 1.0
    """The part of the training set that it was fitted on."""

    def inputs(self, rows: Any, visit: Callable[[Any, Any], None] | None = None) -> Any:
        """Transform `rows`, showing `visit` each step with what it receives."""
        for step in self.steps:
            if not resamples(step):
                if visit:
                    visit(step, rows)
                rows = step.transform(rows)
        return rows


def parts(estimator: Any) -> list[Part]:
    return list(_open(Part(estimator)))


def _open(part: Part) -> Iterator[Part]:
    inner = _inside(part)
    if inner is None:
        yield part
    for each in inner or ():
        yield from _open(each)


def _inside(part: Part) -> list[Part] | None:
    outer = part.estimator

    def holding(estimator: Any, then: Callable[[Array], Array] = lambda labels: labels) -> Part:
        return replace(part, estimator=estimator, relabel=lambda y: then(part.relabel(y)))

    def against_rest(position: int) -> Callable[[Array], Array]:
        return lambda labels: (labels == position).astype(np.intp)

    if is_a(outer, "Pipeline"):
        *before, last = steps(outer)
        return [replace(part, estimator=last, steps=(*part.steps, *before))]
    if (inner := unwrapped(outer)) is not outer:
        return [holding(inner)]
    if is_a(outer, "BaseThresholdClassifier"):
        return [holding(outer.estimator_)]
    if is_a(outer, "RFE"):
        return [replace(part, estimator=outer.estimator_, steps=(*part.steps, outer))]
    if is_a(outer, "CalibratedClassifierCV"):
        folds = [each.estimator for each in outer.calibrated_classifiers_]
        if is_a(outer.estimator, "FrozenEstimator"):
            return [holding(outer.estimator)]
        share = part.share * (1 - 1 / len(folds) if len(folds) > 1 else 1)
        return [replace(part, estimator=fold, share=share) for fold in folds]
    if is_a(outer, "TransformedTargetRegressor"):
        transform = outer.transformer_.transform
        return [holding(outer.regressor_, lambda y: np.ravel(transform(y.reshape(-1, 1))))]
    if is_a(outer, "_BaseVoting", "_BaseStacking"):
        return [holding(member) for member in outer.estimators_]
    if is_a(outer, "OneVsRestClassifier"):
        first = int(len(outer.estimators_) == 1)
        return [holding(each, against_rest(k)) for k, each in enumerate(outer.estimators_, first)]
    return None
