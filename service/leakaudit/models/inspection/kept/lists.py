"""Estimators whose lists are known: complete ones of categories and words, and boosters' cuts.

Knowing a list says more than a search of fields can: a value that it lacks was never trained on.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from leakaudit.core.arrays import Array, Floats
from leakaudit.models.inspection.boosting import catboost, lightgbm, xgboost
from leakaudit.models.inspection.kept.columns import Column, Found, rarity
from leakaudit.models.inspection.reading import maker
from leakaudit.models.structure import is_a, is_encoder

LACKING = -4.0
"""Evidence from a value that a complete list lacks. Finite, as each fold has a list of its own."""
RECOGNISED = 0.05
"""A list that holds under this share of a column was learnt from other people, or other forms."""

Lookup = Callable[[Any, Any], Iterator[Found]]


def lookup(estimator: Any) -> Lookup | None:
    """What looks rows up in the estimator's lists, if it is fitted and of a kind with any."""
    fields = getattr(estimator, "__dict__", {})
    if is_encoder(estimator) and "categories_" in fields:
        return _encoder
    if is_a(estimator, "CountVectorizer") and "vocabulary_" in fields:
        return _vocabulary
    match maker(estimator):
        case "lightgbm" if is_a(estimator, "Booster"):
            return _lightgbm
        case "xgboost" if is_a(estimator, "Booster"):
            return _xgboost
        case "catboost" if estimator.is_fitted():
            return _catboost
    return None


def _encoder(encoder: Any, rows: Any) -> Iterator[Found]:
    for (_, column), kept in zip(pd.DataFrame(rows).items(), encoder.categories_, strict=True):
        yield _listed(column, kept)


def _lightgbm(booster: Any, rows: Any) -> Iterator[Found]:
    if booster.pandas_categorical:
        columns = rows.select_dtypes("category").items()
        for (_, column), kept in zip(columns, booster.pandas_categorical, strict=True):
            yield _listed(column, kept)
    yield from _cuts(lightgbm.cuts(booster), rows)


def _xgboost(booster: Any, rows: Any) -> Iterator[Found]:
    if isinstance(rows, pd.DataFrame):
        # Its rows come with the model's own categories.
        for _, column in rows.select_dtypes("category").items():
            yield _listed(column, column.cat.categories)
    yield from _cuts(xgboost.cuts(booster), rows)


def _catboost(model: Any, rows: Any) -> Iterator[Found]:
    """It keeps a hash of each category, and of each combination of them that a split uses."""
    yield from _cuts(model.get_borders(), rows)
    if categorical := model.get_cat_feature_indices():
        table = pd.DataFrame(rows)
        splits = {
            split.partition("} ")[0] for each in catboost.splits(model, rows) for split in each
        }
        names = {place: re.escape(model.feature_names_[place]) for place in categorical}
        combinations = {(place,) for place in categorical} | {
            tuple(place for place in names if re.search(rf"(^\{{|, ){names[place]}(, |$)", split))
            for split in splits
        }
        rarest, worst = np.zeros(len(table)), (0.0, 0, "")
        for places in filter(None, combinations):
            rarities = rarity(_sharers(table.iloc[:, list(places)]))
            rarest = np.maximum(rarest, rarities)
            name = " with ".join(model.feature_names_[place] for place in places)
            # A combination is at least as rare as its columns, so it is blamed only if far rarer.
            worst = max(worst, (rarities.sum() / 2 ** len(places), -len(places), name))
        members = round(rarest.sum() / 2)  # about half of the rows
        yield Found(unmatched=members, column=worst[2])


def _cuts(cuts: Mapping[int, Any], rows: Any) -> Iterator[Found]:
    """A split's threshold is a training value, or the middle of two."""
    if sparse.issparse(rows):
        return
    table = pd.DataFrame(rows)
    for place, kept in cuts.items():
        if len(kept) and len((column := Column(table.iloc[:, place])).numbers):
            yield Found(cuts=column.evidence(column.behind(np.unique(kept), 1)[0]))


def _listed(column: "pd.Series[Any]", kept: Any) -> Found:
    # A categorical column shows a value that the model does not know as missing.
    keeps_missing = pd.isna(kept).any() and column.dtype != "category"
    listed = column.isin(kept) & column.notna()
    held = np.where(column.isna(), keeps_missing, listed)
    evidence: Floats = np.where(held, rarity(_sharers(column.to_frame())), LACKING)
    matched = column[listed].nunique()
    recognised = listed.mean() >= RECOGNISED or 2 * matched >= len(kept)
    return Found(evidence, 0 if recognised else len(kept) - matched, matched)


def _vocabulary(vectorizer: Any, texts: Any) -> Iterator[Found]:
    used = (vectorizer.transform(texts) != 0).astype(float)
    rarities = rarity(np.asarray(used.sum(axis=0)).ravel())
    evidence = used.multiply(rarities[None, :]).tocsr().max(axis=1).toarray().ravel()
    pruned = vectorizer.max_features or vectorizer.min_df != 1 or vectorizer.max_df != 1
    if not pruned and not vectorizer.fixed_vocabulary_:
        words, known = vectorizer.build_analyzer(), set(vectorizer.vocabulary_)
        evidence[[not known.issuperset(words(text)) for text in texts]] = LACKING
    yield Found(evidence)


def _sharers(columns: pd.DataFrame) -> Array:
    """How many rows have each row's values."""
    keys = [cells for _, cells in columns.items()]
    groups = columns.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
    return np.bincount(groups)[groups]
