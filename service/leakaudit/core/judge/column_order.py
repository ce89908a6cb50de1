"""Whether a model that names no columns is being fed them in the wrong order."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from leakaudit.core import signals
from leakaudit.core.arrays import Array, Floats
from leakaudit.core.errors import ModelError
from leakaudit.core.evidence import Evidence
from leakaudit.core.judge.intervals import difference, z_score
from leakaudit.core.judge.truth import Truth

ROWS_A_SIDE = 1000
MAX_SWAPS = 120
MAX_WIDTH = 200
CLEARLY = z_score(0.002 / MAX_SWAPS)


def telling_order(evidence: Evidence, truth: Truth) -> str | None:
    """A rearrangement, in words, that helps the candidates clearly more than the holdout.

    For a model that leaks nothing, any rearrangement does the same to both.
    """
    chosen = np.sort(np.append(truth.candidates[:ROWS_A_SIDE], truth.holdout[:ROWS_A_SIDE]))
    part = truth.take(chosen)
    rows, labels = evidence.pool.rows.iloc[chosen], evidence.labels[chosen]
    usual = _fit(evidence.predictions[chosen], labels)
    names = list(rows.columns)
    for order, words in _rearrangements(names, evidence.rng("column order")):
        evidence.proceed()
        try:
            predictions = evidence.model.predict(rows[order].set_axis(names, axis=1))
        except ModelError:  # it cannot take these columns there, which speaks for the present order
            continue
        gain = _fit(predictions, labels) - usual
        if difference(gain, part, rates=False).at(CLEARLY).low > 1e-9:
            return words
    return None


def _fit(predictions: Floats, labels: Array) -> Floats:
    if predictions.ndim == 1:
        return -signals.error(predictions, labels)
    return signals.label_probability(predictions, labels)


def _rearrangements(names: list[str], rng: np.random.Generator) -> Iterator[tuple[list[str], str]]:
    yield sorted(names), "with the columns in alphabetical order"
    yield names[::-1], "with the columns in reverse order"
    pairs = list(combinations(names[:MAX_WIDTH], 2))
    for one, other in (pairs[index] for index in rng.permutation(len(pairs))[:MAX_SWAPS]):
        swap = {one: other, other: one}
        yield [swap.get(name, name) for name in names], f"with '{one}' and '{other}' swapped"
