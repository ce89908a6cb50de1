"""Whether the model is being fed otherwise than in training, which would hide any leak.

A way of feeding it is telling if it helps the candidates clearly more than the holdout, or cuts
the holdout's loss by much. For a model that is fed rightly, none does either.
"""

from contextlib import suppress
from itertools import combinations

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype, is_string_dtype

from leakaudit.core.arrays import Array, Floats, Ints
from leakaudit.core.errors import ModelError
from leakaudit.core.evidence import Evidence
from leakaudit.core.judge import intervals
from leakaudit.core.judge.truth import Truth

ROWS_A_SIDE = 1000
HEATS = ((96, 24), (384, 3))
"""Candidates that each order is tried on, and how many orders go through."""
MAX_ORDERS = 400
MAX_HEAT_CELLS = 2**22
MAX_ROUNDS = 6
PROMISING = 2.0
"""Standard errors by which the best order must help for the search to go on from it."""
MUCH = 0.03
CLEARLY = intervals.z_score(1e-4)


def telling_order(evidence: Evidence, truth: Truth) -> list[str] | None:
    """A telling order of the columns, reached by swaps. Other rows pick it than judge it."""
    rows = evidence.pool.rows
    picking, judging = np.split(truth.candidates, [min(HEATS[-1][0], len(truth.candidates) // 2)])
    chosen = _sample(judging, truth)
    order: Ints = np.arange(rows.shape[1])
    for _ in range(MAX_ROUNDS):
        orders, promise = _neighbours(evidence, order), np.zeros(0)
        for count, through in HEATS if len(orders) else ():
            losses = _losses(evidence, picking[:count], np.vstack([order, orders]))
            gains = losses[0] - losses[1:]
            promise = gains.mean(axis=1) / (gains.std(axis=1) + 1e-9) * np.sqrt(gains.shape[1])
            orders = orders[np.argsort(-promise, kind="stable")[:through]]
        for finalist in orders:
            fed = rows.iloc[chosen, finalist].set_axis(rows.columns, axis=1)
            if _tells(evidence, truth, chosen, fed):
                return list(rows.columns[finalist])
        if promise.max(initial=0) < PROMISING:
            break
        order = orders[0]
    return None


def telling_dates(evidence: Evidence, truth: Truth) -> list[str]:
    """Columns of text that it is telling to feed as dates, which a CSV file cannot mark."""
    chosen, stated = _sample(truth.candidates, truth), evidence.model.description.inputs.columns
    rows, dates = evidence.pool.rows.iloc[chosen], {}
    for name, column in rows.items():
        if name not in stated and is_string_dtype(column.dtype):
            with suppress(TypeError, ValueError):
                dates[str(name)] = pd.to_datetime(column, format="ISO8601")
    return list(dates) if dates and _tells(evidence, truth, chosen, rows.assign(**dates)) else []


def _neighbours(evidence: Evidence, order: Ints) -> Ints:
    """Sorted, reversed, and with two swapped, the nearest first; never text for a number."""
    rows, width = evidence.pool.rows, len(order) + evidence.predictions[0].size
    most = min(MAX_ORDERS, MAX_HEAT_CELLS // (HEATS[0][0] * width))
    pairs = sorted(combinations(range(len(order))[:most], 2), key=lambda two: two[1] - two[0])
    found = [rows.columns.argsort(), order[::-1]]
    for one, other in pairs[:most]:
        found.append(order.copy())
        found[-1][[one, other]] = order[[other, one]]
    orders = np.array(found)
    numeric = np.array([is_numeric_dtype(dtype) for dtype in rows.dtypes])
    return np.asarray(orders[(numeric[orders] == numeric).all(1) & (orders != order).any(1)])


def _losses(evidence: Evidence, chosen: Ints, orders: Ints) -> Floats:
    """(orders, rows), in one call where the model takes them all."""
    evidence.proceed()
    rows, labels = evidence.pool.rows.iloc[chosen], evidence.labels[chosen]
    cells = rows.to_numpy()
    fed = pd.DataFrame(np.concatenate([cells[:, order] for order in orders]), columns=rows.columns)
    try:
        answers = evidence.model.predict(fed.infer_objects())
    except ModelError:  # it cannot take some column in another's place, so that order is wrong
        if len(orders) == 1:
            return _loss(np.zeros_like(evidence.predictions[chosen]), labels)[None]
        return np.concatenate([_losses(evidence, chosen, order[None]) for order in orders])
    return np.array([_loss(part, labels) for part in np.split(answers, len(orders))])


def _sample(candidates: Ints, truth: Truth) -> Ints:
    return np.sort(np.append(candidates[:ROWS_A_SIDE], truth.holdout[:ROWS_A_SIDE]))


def _tells(evidence: Evidence, truth: Truth, chosen: Ints, fed: pd.DataFrame) -> bool:
    labels, part = evidence.labels[chosen], truth.take(chosen)
    usual = _loss(evidence.predictions[chosen], labels)
    try:
        gain = usual - _loss(evidence.model.predict(fed), labels)
    except ModelError:
        return False
    favour = intervals.difference(gain, part, rates=False).at(CLEARLY).low
    saving = intervals.mean(gain, part.holdout, part).at(CLEARLY).low
    return favour > 1e-9 or saving > MUCH * usual[part.holdout].mean()


def _loss(predictions: Floats, labels: Array) -> Floats:
    """Squared error once the answers are shifted and scaled to fit.

    Class weights and robust losses bias a model's answers, and a wrong order might undo that.
    """
    targets = labels[:, None]
    if predictions.ndim == 2:
        targets = targets == np.arange(predictions.shape[1])
    answers = predictions.reshape(len(labels), -1)
    answers, targets = answers - answers.mean(axis=0), targets - targets.mean(axis=0)
    slope = max(np.vdot(answers, targets), 0) / (np.vdot(answers, answers) or 1)
    return np.asarray(np.square(targets - slope * answers).sum(axis=1))
