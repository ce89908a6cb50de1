"""Accounting for every part of a model: what it keeps is matched with the rows, or counted."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from leakaudit.core.arrays import Floats
from leakaudit.core.matches import Matches
from leakaudit.models.inspection.kept import fields, lists
from leakaudit.models.inspection.kept.columns import COMMON, Found
from leakaudit.models.inspection.kept.nesting import Feed, inside, is_wrapper, walk
from leakaudit.models.inspection.kept.rows import closeness, kept_rows, predicts_from_rows
from leakaudit.models.inspection.reading import is_a, library
from leakaudit.models.inspection.wrappers import parts

TREES = ("BaseDecisionTree", "TreePredictor", "Booster", "CatBoost")
"""As the final model these are left to `equations`. Anywhere else, nothing reads their leaves."""
IMPERSONAL = (
    *("StandardScaler", "LinearModel", "LinearClassifierMixin", "TfidfTransformer"),
    *("BaseRandomProjection", "RBFSampler", "SkewedChi2Sampler", "PolynomialCountSketch"),
)
"""They keep a few sums over all the rows for each column, or random numbers."""
CUTTERS = (
    *("KBinsDiscretizer", "_BinMapper", "SplineTransformer", "QuantileTransformer"),
    "IsotonicRegression",
)
"""Their numbers are in their input's units, so one that matches no row stands for none."""
PER_ROW = 0.25
"""A field with so many entries for each audited row is no summary, whoever keeps it."""


def match(model: Any, rows: Any, beside: Mapping[str, Any]) -> Matches:
    """`beside` is whatever else the model's file holds, by name."""
    everything = list(walk(model, lambda: rows))
    if beside:
        everything += walk(type("bundle", (SimpleNamespace,), {})(**beside), None)
    search = _Search(model, rows, {id(part) for part, _ in everything})
    evidence, cuts = np.zeros((2, rows.shape[0]))
    matched: Counter[int] = Counter()
    doubts = []
    for part, feed in {id(part): (part, feed) for part, feed in everything[::-1]}.values():
        unmatched: Counter[str] = Counter()
        for name, found in search.examine(part, feed):
            evidence += found.evidence
            cuts += found.cuts
            matched[id(part)] += found.matched
            unmatched[f"{type(part).__name__}.{name}".rstrip(".")] = found.unmatched
        if unmatched.total() > COMMON:
            doubts.append((part, *unmatched.most_common(1)[0]))

    keepers: Counter[str] = Counter()
    for part, name, count in doubts:
        # An encoder keeps a statistic beside each category, and the category has been judged.
        count -= sum(matched[id(each)] for each in inside(part))
        keepers[name] += count if count > COMMON else 0
    return Matches(
        evidence + np.max(search.closeness or [0], axis=0),
        cuts,
        whole_rows=bool(search.closeness),
        final_model=bool(search.closeness) and predicts_from_rows(model),
        unmatched=keepers.total(),
        keeper=max(keepers, key=keepers.__getitem__, default=""),
    )


class _Search:
    def __init__(self, model: Any, rows: Any, parts_seen: set[int]) -> None:
        self.closeness: list[Floats] = []
        self._count = rows.shape[0]
        self._elsewhere = parts_seen
        self._final = {id(each) for part in parts(model) for each in inside(part.estimator)}
        self._table = cache(lambda feed: fields.Table(feed() if feed else rows))

    def examine(self, part: Any, feed: Feed | None) -> Iterator[tuple[str, Found]]:
        """What each of a part's fields shows; the name is empty for the part as a whole."""
        unread_trees = is_a(part, *TREES) and id(part) not in self._final
        if (kept := kept_rows(part)) is not None:
            try:
                self.closeness.append(closeness(kept, feed()))  # type: ignore[misc]
            except Exception:
                yield "", Found(unmatched=kept.shape[0])
            return
        if look_up := lists.lookup(part):
            with suppress(Exception):  # Then it is searched like any unknown part.
                yield "", Found.together(look_up(part, feed()))  # type: ignore[misc]
                if not unread_trees:
                    return
        elif is_a(part, *TREES) and not unread_trees:
            return
        yield from self._fields(part, feed)

    def _fields(self, part: Any, feed: Feed | None) -> Iterator[tuple[str, Found]]:
        # A booster's trees are in no field until it is pickled.
        state = part.__getstate__() if is_a(part, *TREES) else getattr(part, "__dict__", {})
        if not getattr(part, "__dict__", None):
            state = {"": part.__reduce_ex__(4)}
        width = getattr(part, "n_features_in_", None)
        table = None
        for name, field in state.items():
            if field is None or isinstance(field, int | float) or name == "feature_names_in_":
                continue
            if self._summarises(part):
                size = fields.size(field, width, self._count, self._elsewhere)
                yield name, Found(unmatched=size if size > PER_ROW * self._count else 0)
                continue
            if table is None:
                try:
                    table = self._table(feed)
                except Exception:
                    table, feed = self._table(None), None
            found = fields.search(
                field, table, width or (feed and len(table.names)), self._count, self._elsewhere
            )
            yield name, found._replace(unmatched=0) if feed and is_a(part, *CUTTERS) else found

    def _summarises(self, part: Any) -> bool:
        known = library(part) in ("sklearn", "imblearn", "lightgbm", "xgboost")
        if not known or is_a(part, *CUTTERS, *TREES) or lists.lookup(part):
            return False
        return id(part) in self._final or is_wrapper(part) or is_a(part, *IMPERSONAL)
