"""Estimators that keep whole training rows."""

from typing import Any

import numpy as np
from scipy import sparse

from leakaudit.core.arrays import Array, Floats
from leakaudit.models.inspection.reading import dense
from leakaudit.models.inspection.wrappers import parts
from leakaudit.models.structure import is_a

FIELDS = {
    "NeighborsBase": "_fit_X",
    "KNNImputer": "_fit_X",
    "BaseLibSVM": "support_vectors_",
    "GaussianProcessRegressor": "X_train_",
    "GaussianProcessClassifier": "base_estimator_",
    "KernelRidge": "X_fit_",
    "KernelPCA": "X_fit_",
    "BaseLabelPropagation": "X_",
    "Nystroem": "components_",
}
DIRECTIONS = 16
TOLERANCE = 1e-5
"""Rows this close, in standard deviations of each column, differ by rounding alone."""


def kept_rows(estimator: Any) -> Any | None:
    """The training rows that one estimator holds, if it is of a kind that does."""
    field = next((field for name, field in FIELDS.items() if is_a(estimator, name)), None)
    if field is None or "precomputed" in (
        getattr(estimator, "metric", None),
        getattr(estimator, "kernel", None),
    ):
        return None
    if not hasattr(estimator, field) and not hasattr(estimator, "n_features_in_"):
        return None  # An unfitted template.
    kept = getattr(estimator, field)
    if field == "base_estimator_":
        return getattr(kept, "estimators_", [kept])[0].X_train_
    return kept if kept.shape[0] else None


def predicts_from_rows(estimator: Any) -> bool:
    """Whether it predicts from kept rows, itself or as a committee of models that do."""
    finals = [part.estimator for part in parts(estimator)]
    return all(
        all(map(predicts_from_rows, final.estimators_))
        if len(getattr(final, "estimators_", ()))
        else kept_rows(final) is not None
        for final in finals
    )


def closeness(kept: Any, rows: Any) -> Floats:
    """Kept copies of each row over its copies in the pool, which may be in either set."""
    from scipy.spatial import KDTree

    kept, rows = (_matrix(each) for each in (kept, rows))
    squares = kept.multiply(kept) if sparse.issparse(kept) else kept**2
    mean, square = (np.asarray(each.mean(axis=0)).ravel() for each in (kept, squares))
    # Single precision rounds in proportion to a column's size, however little it varies.
    scale = np.sqrt(np.maximum(square - mean**2, 1e-3 * square))
    # A few random directions tell rows apart, and keep the search fast for wide tables.
    directions = np.random.default_rng(0).normal(size=(len(scale), DIRECTIONS))
    directions /= np.sqrt(directions.size) * np.where(scale > 0, scale, 1)[:, None]
    points, copies = np.unique(kept @ directions, axis=0, return_counts=True)
    tree, rows = KDTree(points), rows @ directions
    distance, nearest = tree.query(rows, distance_upper_bound=TOLERANCE)
    matched = np.isfinite(distance)
    claims = np.bincount(nearest[matched], minlength=len(points))
    found = np.zeros(len(rows))
    found[matched] = np.minimum(copies[nearest[matched]] / claims[nearest[matched]], 1)
    if 2 * np.count_nonzero(claims) < len(points):
        # Steps such as target encoding and randomised PCA treat a row a little differently in
        # training, so its stored copy may be merely near.
        found[~matched] = -tree.query(rows[~matched], eps=2)[0]
    return found


def _matrix(rows: Any) -> Array:
    if sparse.issparse(rows):
        return sparse.csr_array(rows, dtype=float)  # type: ignore[no-any-return]
    return np.nan_to_num(dense(rows), nan=-np.pi)
