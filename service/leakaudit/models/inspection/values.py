"""Estimators that keep single training values: categories, words and quantiles.

Each column of one gives every row some evidence of membership, and evidence adds up.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from leakaudit.core.arrays import Array, Bools, Floats
from leakaudit.models.inspection.reading import Unreadable, dense, is_a, library

LACKING = -4.0
"""Evidence from a value that a complete list lacks. Finite, as each fold has a list of its own."""
COMMON = 10
"""That a list holds a value shared by more audited rows than this says nothing of any one."""
REACH = 6
"""Audited values on each side of a quantile that are tried as the two it lies between."""
HASHED_SHARE = 0.01
"""The part of the rows with rare categories from which CatBoost's hashes would matter."""

Lookup = Callable[[Any, Any], Iterator[Floats]]


def lookup(estimator: Any) -> Lookup | None:
    """What looks rows up in the estimator's values, if it is fitted and of a kind with any."""
    fields = getattr(estimator, "__dict__", {})
    if is_a(estimator, "_BaseEncoder") and "categories_" in fields:
        return _encoder
    if is_a(estimator, "CountVectorizer") and "vocabulary_" in fields:
        return _vocabulary
    if is_a(estimator, "QuantileTransformer") and "quantiles_" in fields:
        return _quantiles
    match library(estimator):
        case "lightgbm" if fields.get("pandas_categorical"):
            return _lightgbm
        case "xgboost" if is_a(estimator, "Booster") and "c" in (estimator.feature_types or ()):
            return _xgboost
        case "catboost" if estimator.is_fitted() and estimator.get_cat_feature_indices():
            return _catboost
    return None


def _encoder(encoder: Any, rows: Any) -> Iterator[Floats]:
    for (_, column), kept in zip(pd.DataFrame(rows).items(), encoder.categories_, strict=True):
        yield _listed(column, kept)


def _lightgbm(booster: Any, rows: Any) -> Iterator[Floats]:
    columns = rows.select_dtypes("category").items()
    for (_, column), kept in zip(columns, booster.pandas_categorical, strict=True):
        yield _listed(column, kept)


def _xgboost(booster: Any, rows: Any) -> Iterator[Floats]:
    # Its rows come with the model's own categories.
    for _, column in pd.DataFrame(rows).select_dtypes("category").items():
        yield _listed(column, column.cat.categories)


def _catboost(model: Any, rows: Any) -> Iterator[Floats]:
    for _, column in pd.DataFrame(rows).iloc[:, model.get_cat_feature_indices()].items():
        if _rarity(_sharers(column)).mean() > HASHED_SHARE:
            raise Unreadable("Its rare categories are kept as hashes.")
    yield from ()


def _listed(column: "pd.Series[Any]", kept: Any) -> Floats:
    # A categorical column shows a value that the model does not know as missing.
    keeps_missing = pd.isna(kept).any() and column.dtype != "category"
    held = np.where(column.isna(), keeps_missing, column.isin(kept))
    return np.where(held, _rarity(_sharers(column)), LACKING)


def _vocabulary(vectorizer: Any, texts: Any) -> Iterator[Floats]:
    used = (vectorizer.transform(texts) != 0).astype(float)
    rarity = _rarity(np.asarray(used.sum(axis=0)).ravel())
    evidence = used.multiply(rarity[None, :]).tocsr().max(axis=1).toarray().ravel()
    pruned = vectorizer.max_features or vectorizer.min_df != 1 or vectorizer.max_df != 1
    if not pruned and not vectorizer.fixed_vocabulary_:
        words, known = vectorizer.build_analyzer(), set(vectorizer.vocabulary_)
        evidence[[not known.issuperset(words(text)) for text in texts]] = LACKING
    yield evidence


def _quantiles(transformer: Any, rows: Any) -> Iterator[Floats]:
    for column, kept in zip(dense(rows).T, transformer.quantiles_.T, strict=True):
        values, places, sharers = np.unique(column, return_inverse=True, return_counts=True)
        yield (_behind(kept, values) * _rarity(sharers))[places]


def _behind(quantiles: Floats, values: Floats) -> Bools:
    """Which of the sorted `values` are a quantile, or one of the two it was interpolated from."""
    near = np.searchsorted(values, quantiles)[:, None] + np.arange(-REACH, REACH)
    near = near.clip(0, len(values) - 1)
    gaps = np.abs(values[near] - quantiles[:, None])
    same = (gaps <= 1e-7 * np.abs(quantiles)[:, None]) & (gaps == gaps.min(axis=1, keepdims=True))
    # With k steps between the quantiles, each is a whole number of k-ths along its interval.
    below, above = gaps[:, :REACH, None], gaps[:, None, REACH:]
    with np.errstate(invalid="ignore"):
        along = (len(quantiles) - 1) * below / (below + above)
    pairs = (np.abs(along - along.round()) < 1e-6) & ~same.any(axis=1)[:, None, None]
    found = np.zeros(len(values), bool)
    found[near[same | np.hstack([pairs.any(axis=2), pairs.any(axis=1)])]] = True
    return found


def _sharers(column: "pd.Series[Any]") -> Array:
    codes = pd.factorize(column, use_na_sentinel=False)[0]
    return np.bincount(codes)[codes]


def _rarity(sharers: Array) -> Floats:
    """From even odds, how far one of these rows being a member moves each towards certainty."""
    return np.where(sharers > COMMON, 0, 1 / (2.0 ** sharers.clip(1, COMMON) - 1))
