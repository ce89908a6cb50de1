"""Models fitted to the optimum of a smooth loss, where the training rows' gradients cancel."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax

from leakaudit.core.arrays import Array, Floats
from leakaudit.core.equations import Equations, Moments, System
from leakaudit.models.inspection.reading import Unreadable, affordable, class_weight, confirm, dense
from leakaudit.models.structure import is_a

KINDS = (
    "LinearRegression",
    "_BaseRidge",
    "_BaseRidgeCV",
    "ElasticNet",
    "LinearModelCV",
    "LogisticRegression",
    "BayesianRidge",
    "LinearSVC",
    "_GeneralizedLinearRegressor",
)
SELF_TUNED = ("_BaseRidgeCV", "LinearModelCV", "LogisticRegressionCV", "BayesianRidge")
"""They choose their own penalty, and state it as a fitted field."""


@dataclass(frozen=True)
class _Optimum:
    """Σ residual × features = −(ridge × coefficient + lasso × its sign)."""

    residuals: Floats
    ridge: Floats | float
    lasso: float = 0.0
    slack: float = 0.0
    """How far from that the optimiser may have stopped."""
    intercept_ridge: float = 0.0
    per_row: bool = False
    """The loss is a mean, so each training row brings its own share of the penalty."""


def read(model: Any, rows: Any, labels: Array, fitted: int | None) -> Equations:
    features = rows.tocsc() if sparse.issparse(rows) else dense(rows)
    coefficients = np.atleast_2d(dense(model.coef_)).T
    raw = features @ coefficients + model.intercept_
    if not is_a(model, "_GeneralizedLinearRegressor"):
        confirm(raw, getattr(model, "decision_function", model.predict)(rows))
    optimum = _optimum(model, rows, raw, labels, fitted or len(labels) / 2)
    residuals = optimum.residuals * _class_weights(model, labels)[:, None]

    totals = -(optimum.ridge * coefficients + optimum.lasso * np.sign(coefficients))
    noise = np.full(totals.shape, optimum.slack**2)
    if optimum.lasso or getattr(model, "positive", False):
        noise[coefficients == 0] = np.inf
    used = np.flatnonzero(np.isfinite(noise).any(axis=1))
    columns, weakened = affordable(features[:, used] if len(used) < len(noise) else features)
    used = used[: columns.shape[1]]
    totals, noise = totals[used], noise[used]
    if model.fit_intercept:
        intercepts = np.broadcast_to(model.intercept_, raw.shape[1])
        columns = np.column_stack([columns, np.ones(len(labels), np.float32)])
        totals = np.vstack([totals, -optimum.intercept_ridge * intercepts])
        noise = np.vstack([noise, np.full(raw.shape[1], optimum.slack**2)])
    if optimum.per_row:
        columns = (columns * residuals - totals.T).astype(np.float32)
        residuals, totals = np.ones_like(residuals), np.zeros_like(totals)
    block = Moments.of(columns, residuals, totals, noise)
    return Equations((System(moments=(block,), fitted=fitted or 0),), weakened=weakened)


def _optimum(model: Any, rows: Any, raw: Floats, labels: Array, fitted: float) -> _Optimum:
    # Optimisers stop when the largest gradient is under their tolerance; most are well under.
    iterative = is_a(model, "LogisticRegression", "LinearSVC", "_GeneralizedLinearRegressor")
    slack = model.tol * fitted / 4 if iterative else 0.0
    if is_a(model, "ClassifierMixin"):
        binary = raw.shape[1] == 1
        targets = labels[:, None] == (1 if binary else np.arange(raw.shape[1]))
        signs = 2.0 * targets - 1
    if is_a(model, "LogisticRegression"):
        strength, mix = _logistic_penalty(model)
        liblinear = getattr(model, "solver_", model.solver) == "liblinear"
        bias = strength * (1 - mix) / _intercept_scale(model) ** 2 if liblinear else 0.0
        residuals = (expit(raw) if binary else softmax(raw, axis=1)) - targets
        return _Optimum(residuals, strength * (1 - mix), strength * mix, slack, bias)
    if is_a(model, "LinearSVC"):
        if (model.loss, model.penalty, model.multi_class) != ("squared_hinge", "l2", "ovr"):
            raise Unreadable("Its loss has corners, so its optimum states no equations.")
        residuals = -2 * signs * np.maximum(1 - signs * raw, 0)
        return _Optimum(
            residuals, 1 / model.C, 0, slack, 1 / model.C / _intercept_scale(model) ** 2
        )
    alpha = np.ravel(0.0 if is_a(model, "LinearRegression") else _setting(model, "alpha"))
    if is_a(model, "_GeneralizedLinearRegressor"):
        confirm(model._base_loss.link.inverse(raw[:, 0]), model.predict(rows))
        gradients = model._base_loss.gradient(labels.astype(float), np.ascontiguousarray(raw[:, 0]))
        return _Optimum(gradients[:, None], alpha, slack=slack, per_row=True)
    residuals = raw - (signs if is_a(model, "ClassifierMixin") else labels[:, None])
    if is_a(model, "ElasticNet", "LinearModelCV"):
        mix = 1.0 if is_a(model, "LassoCV") else _setting(model, "l1_ratio")
        return _Optimum(residuals, alpha * (1 - mix), float(alpha[0]) * mix, per_row=True)
    return _Optimum(residuals, model.lambda_ / alpha if is_a(model, "BayesianRidge") else alpha)


def _logistic_penalty(model: Any) -> tuple[float, float]:
    """Its strength, and the share of it that is L1."""
    # scikit-learn 1.10 dropped `penalty`, and prefers `alpha` to its inverse, `C`.
    penalty = getattr(model, "penalty", "")
    if penalty is None:
        return 0.0, 0.0
    inverse = vars(model).get("C_" if is_a(model, *SELF_TUNED) else "C", "deprecated")
    strength = _setting(model, "alpha") if isinstance(inverse, str) else 1 / inverse
    mix = np.ravel(_setting(model, "l1_ratio"))[0]
    return np.ravel(strength)[0], {"l1": 1.0, "l2": 0.0}.get(penalty, mix or 0.0)


def _setting(model: Any, name: str) -> Any:
    return getattr(model, f"{name}_" if is_a(model, *SELF_TUNED) else name)


def _intercept_scale(model: Any) -> float:
    """liblinear fits the intercept as the coefficient of a column with this value."""
    return 1.0 if model.intercept_scaling == "deprecated" else float(model.intercept_scaling)


def _class_weights(model: Any, labels: Array) -> Floats:
    stated = class_weight(model)
    if stated is None:
        return np.ones(len(labels))
    if isinstance(stated, dict):
        weights = np.array([stated.get(name, 1.0) for name in model.classes_])
    else:
        weights = len(labels) / len(model.classes_) / np.maximum(np.bincount(labels), 1)
    return weights.take(labels, mode="clip")
