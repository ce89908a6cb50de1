"""What the readers of every model family share."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from leakaudit.core.arrays import Floats
from leakaudit.core.equations import MAX_BYTES, Tally
from leakaudit.models.structure import is_a

PROBE = 32
"""Rows on which a reading is checked against the model."""
AMPLE = 4
"""Exact equations for each row beyond which more trees settle nothing more."""
CHEAP = 3_000_000
"""Rows times trees below which there is no reason to stop early."""


class Unreadable(Exception):
    """The model states nothing of the kind asked for; the message says why."""


def maker(estimator: Any) -> str:
    """The package that defines the estimator's class, or the booster class it extends."""
    packages = [kind.__module__.partition(".")[0] for kind in type(estimator).__mro__]
    return next((p for p in packages if p in ("lightgbm", "xgboost", "catboost")), packages[0])


def class_weight(model: Any) -> Any:
    return model.class_weight if is_a(model, "ClassifierMixin") else None


def dense(rows: Any, dtype: type = np.float64) -> Floats:
    return np.asarray(rows.astype(dtype).toarray() if sparse.issparse(rows) else rows, dtype)


def single(rows: Any) -> Any:
    """`rows` as scikit-learn's trees take them."""
    return rows.astype(np.float32).tocsr() if sparse.issparse(rows) else dense(rows, np.float32)


def head(rows: Any, count: int) -> Any:
    return rows.tocsr()[:count] if sparse.issparse(rows) else rows[:count]


def confirm(replayed: Floats, predicted: Floats) -> None:
    """Refuse a reading of the model's fields that does not give the model's own answers."""
    scale = np.abs(predicted).max() + 1e-12
    if not np.allclose(replayed.reshape(predicted.shape), predicted, rtol=0, atol=1e-4 * scale):
        raise Unreadable(
            "The values read from the model do not reproduce its predictions, so its equations "
            "would be wrong."
        )


def affordable(features: Any, copies: int = 1) -> tuple[Floats, str | None]:
    """The leading columns that fit in memory as a dense array, and what was lost if any was."""
    rows, width = features.shape
    most = max(MAX_BYTES // (4 * rows * copies), 1)
    weakened = (
        f"Only {most:,} of the model's {width:,} inputs fit in memory for so many rows. "
        "Audit it with a smaller holdout."
    )
    features = features.tocsc() if sparse.issparse(features) else np.asarray(features)
    return np.require(
        dense(features[:, :most], np.float32), requirements=["O", "W"]
    ), weakened if most < width else None


def collect(
    tallies: Iterable[Tally], trees: int, room: int = MAX_BYTES
) -> tuple[tuple[Tally, ...], str | None]:
    """As many tallies as are of use and fit in `room` bytes, and what was lost if any was."""
    kept: list[Tally] = []
    exact = 0
    for tally in tallies:
        kept.append(tally)
        rows = len(tally.cells)
        exact += tally.totals.size if tally.rates.min() == 1 else 0
        if exact > AMPLE * rows and len(kept) * rows > CHEAP:
            break
        room -= tally.nbytes
        if room < 0 and len(kept) < trees:
            return tuple(kept), (
                f"Only {len(kept):,} of the model's {trees:,} trees fit in memory for so many "
                "rows. Audit it with a smaller holdout."
            )
    return tuple(kept), None
