"""Which reader suits which model."""

from dataclasses import replace
from typing import Any

from leakaudit.core.arrays import Array
from leakaudit.core.equations import MAX_BYTES, Equations, Moments
from leakaudit.models.inspection import forests, linear, size, summaries
from leakaudit.models.inspection.boosting import catboost, lightgbm, replay, scikit, xgboost
from leakaudit.models.inspection.boosting.booster import Booster
from leakaudit.models.inspection.kept.nesting import inside
from leakaudit.models.inspection.kept.rows import kept_rows
from leakaudit.models.inspection.reading import Unreadable, maker
from leakaudit.models.inspection.wrappers import Part, parts
from leakaudit.models.structure import is_a

CROSS_FITTED = (
    "A target encoder gave the model other inputs in training than it gives now, so the model's "
    'equations hold only roughly. To leave the file out, use release "scores".'
)


def read(estimator: Any, rows: Any, labels: Array) -> Equations:
    found: list[Equations] = []
    unread = []
    for part in parts(estimator):
        if sum(each.nbytes for each in found) > MAX_BYTES:
            unread.append(("Its members do not all fit in memory for so many rows.", False))
            break
        try:
            found.append(_read_part(part, rows, part.relabel(labels)))
        except Unreadable as error:
            reason = f"{type(part.estimator).__name__} states no usable equations. {error}"
            unread.append((reason, kept_rows(part.estimator) is not None))
    if not found:
        raise Unreadable(unread[0][0])
    lost = [each.weakened for each in found if each.weakened]
    lost += [f"Part of the model went unread. {why}" for why, stores in unread if not stores]
    return Equations(
        tuple(system for each in found for system in each.systems),
        tuple(dict.fromkeys(note for each in found for note in each.notes)),
        lost[0] if lost else None,
    )


def _read_part(part: Part, rows: Any, labels: Array) -> Equations:
    model, fitted = part.estimator, size.of_part(part)
    scalers: list[Moments] = []

    def visit(step: Any, inputs: Any) -> None:
        same_rows = is_a(step, "StandardScaler") and size.of_step(step) == fitted
        if same_rows and (block := summaries.read_scaler(step, inputs)):
            scalers.append(block)

    rows = part.inputs(rows, visit)
    if booster := _booster(model, rows, labels):
        equations = replay.read(booster, rows, labels)
    elif is_a(model, "BaseDecisionTree", "BaseForest", "BaseBagging", "BaseWeightBoosting"):
        equations = forests.read(model, rows, labels)
    elif is_a(model, *linear.KINDS):
        equations = linear.read(model, rows, labels, fitted)
    elif is_a(model, *summaries.KINDS):
        equations = summaries.read(model, rows, labels)
    else:
        raise Unreadable("leakaudit reads trees, forests, boosting, linear models and naive Bayes.")
    (system,) = equations.systems
    moments = (*system.moments, *(scalers if system.share == 1 else ()))
    system = replace(system, moments=moments, share=system.share * part.share)
    weakened = equations.weakened or (CROSS_FITTED if any(map(_cross_fits, part.steps)) else None)
    return replace(equations, systems=(system,), weakened=weakened)


def _cross_fits(step: Any) -> bool:
    return any(
        is_a(each, "LeaveOneOutEncoder", "CatBoostEncoder")
        or (is_a(each, "TargetEncoder") and maker(each) == "sklearn")
        for each in inside(step)
    )


def _booster(model: Any, rows: Any, labels: Array) -> Booster | None:
    match maker(model):
        case "lightgbm":
            return lightgbm.read(model, labels)
        case "xgboost":
            return xgboost.read(model)
        case "catboost":
            return catboost.read(model, rows)
    if is_a(model, "BaseHistGradientBoosting"):
        return scikit.histogram(model)
    return scikit.classic(model) if is_a(model, "BaseGradientBoosting") else None
