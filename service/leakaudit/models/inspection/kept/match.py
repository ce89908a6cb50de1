"""Accounting for every part of a model: what it keeps is matched with the rows, or counted."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from leakaudit.core.arrays import Bools, Floats
from leakaudit.core.matches import Matches
from leakaudit.models.inspection.kept import fields, lists
from leakaudit.models.inspection.kept.columns import Found
from leakaudit.models.inspection.kept.contents import Contents, is_single
from leakaudit.models.inspection.kept.copies import Records
from leakaudit.models.inspection.kept.nesting import WRAPPERS, Feed, inside, walk
from leakaudit.models.inspection.kept.rows import closeness, kept_rows, predicts_from_rows
from leakaudit.models.inspection.reading import maker
from leakaudit.models.inspection.wrappers import parts
from leakaudit.models.structure import is_a

TREES = ("Tree", "TreePredictor", "Booster", "CatBoost")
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

NO_TABLE = fields.Table(None)


class Bundle(SimpleNamespace):
    """Whatever else a model's file holds."""


def match(model: Any, rows: Any, beside: Mapping[str, Any]) -> Matches:
    everything = list(walk((Bundle(**beside), None), (model, lambda: rows)))
    search = _Search(model, rows, {id(part) for part, _ in everything})
    evidence, cuts = np.zeros((2, rows.shape[0]))
    matched: Counter[int] = Counter()
    shown: Counter[str] = Counter()
    copies, copier = np.zeros(rows.shape[0], bool), ""
    doubts = []
    for part, feed in everything:
        for name, found in search.examine(part, feed):
            evidence += found.evidence
            cuts += found.cuts
            matched[id(part)] += found.matched
            shown[_named(part, name)] += int(np.sum(found.evidence + found.cuts > 0))
            if found.unmatched > (0 if is_a(part, *TREES) else fields.FEW):
                keeper = (
                    f"the rare values of {found.column}" if found.column else _named(part, name)
                )
                doubts.append((part, keeper, found.unmatched))
        for name, copied in search.copies(part):
            copies, copier = copies | copied, _named(part, name)

    keepers: Counter[str] = Counter()
    for part, name, count in doubts:
        # An encoder keeps a statistic beside each category, and the category has been judged.
        count -= sum(matched[id(each)] for each in inside(part))
        # Trees each tell something new, while the copies of a step in other folds repeat it.
        keepers[name] = keepers[name] + count if is_a(part, *TREES) else max(keepers[name], count)
    keeper, unmatched = max(keepers.items(), key=lambda each: each[1], default=("", 0))
    return Matches(
        evidence + np.max(search.closeness or [np.zeros(1)], axis=0),
        cuts,
        copies,
        whole_rows=bool(search.closeness),
        final_model=bool(search.closeness) and predicts_from_rows(model),
        unmatched=unmatched,
        unmatched_in=keeper,
        copies_in=copier,
        most_in=max(+shown, key=shown.__getitem__, default=""),
    )


def _named(part: Any, field: str) -> str:
    return f"{type(part).__name__}.{field}".rstrip(".")


class _Search:
    def __init__(self, model: Any, rows: Any, parts_found: set[int]) -> None:
        self.closeness: list[Floats] = []
        self._count = rows.shape[0]
        self._elsewhere = parts_found
        self._final = {id(each) for part in parts(model) for each in inside(part.estimator)}
        self._raw = fields.Table(rows)
        self._records = Records(rows)
        self._transformed = cache(lambda: Records(parts(model)[0].inputs(rows)))
        self._table = lru_cache(1)(lambda feed: fields.Table(feed()))

    def examine(self, part: Any, feed: Feed | None) -> Iterator[tuple[str, Found]]:
        """What each of a part's fields shows; the name is empty for the part as a whole."""
        if (kept := kept_rows(part)) is not None:
            yield "", self._rows(kept, feed)
            return
        trees, final = is_a(part, *TREES), id(part) in self._final
        look_up, known = lists.lookup(part), None
        if look_up and feed:
            with suppress(Exception):  # Then it is searched like any unknown part.
                known = Found.together(look_up(part, feed()))
        if known:
            yield "", known
        if trees and final:
            if look_up and not known:
                yield from self._search(part, None)
        elif trees or not (known or _summarises(part, final)):
            yield from self._search(part, feed)
        elif not known:
            yield from self._measure(part)

    def copies(self, part: Any) -> Iterator[tuple[str, Bools]]:
        """The fields that hold whole audited rows, as they came or as the final model gets them."""
        if is_a(part, *TREES, *CUTTERS) or kept_rows(part) is not None:
            return
        for name, field in _state(part).items():
            if is_a(part, *IMPERSONAL) and name in ("coef_", "sigma_", "coefs_paths_"):
                continue  # Nearly every model has them, and they are not worth indexing the rows.
            if name == "cv_results_":
                continue  # A grid of small whole numbers is somebody's row by chance.
            for table in Contents(field, self._elsewhere).tables:
                copied = None
                with suppress(TypeError, ValueError):  # cells that are no values
                    copied = self._records.copied(table)
                    if copied is None and is_a(part, "Bundle", *WRAPPERS):
                        copied = self._transformed().copied(table)
                if copied is not None:
                    yield name, copied

    def _rows(self, kept: Any, feed: Feed | None) -> Found:
        if feed:
            with suppress(Exception):  # What the other parts show still counts.
                self.closeness.append(closeness(kept, feed()))
                return Found()
        return Found(unmatched=kept.shape[0])

    def _search(self, part: Any, feed: Feed | None) -> Iterator[tuple[str, Found]]:
        """Where the way to a part is unknown, it may still hold the rows' values as they came."""
        state = _state(part)
        table, width = self._raw, getattr(part, "n_features_in_", None)
        if feed and state:
            with suppress(Exception):
                table = self._table(feed)
                width = width or len(table.names)
        in_known_units = table is not self._raw and is_a(part, *CUTTERS)
        for name, field in state.items():
            found = fields.search(field, table, width, self._count, self._elsewhere)
            yield name, found._replace(unmatched=0) if in_known_units else found

    def _measure(self, part: Any) -> Iterator[tuple[str, Found]]:
        width = getattr(part, "n_features_in_", None)
        # People hang notes of their own on a pipeline.
        table = self._raw if is_a(part, "Pipeline") else NO_TABLE
        per_row = PER_ROW * self._count
        for name, field in _state(part).items():
            found = fields.search(field, table, width, self._count, self._elsewhere)
            yield name, found if found.unmatched > per_row else found._replace(unmatched=0)


def _summarises(part: Any, final: bool) -> bool:
    """Whether its fields are settings and sums, as far as its library has put them there."""
    known = maker(part) in ("sklearn", "imblearn", "lightgbm", "xgboost")
    keeps_values = is_a(part, *CUTTERS) or lists.lookup(part)
    return known and not keeps_values and (final or is_a(part, *WRAPPERS, *IMPERSONAL))


def _state(part: Any) -> dict[str, Any]:
    """The fields that may hold values. Compiled objects show theirs only when pickled."""
    state = part.__getstate__() if is_a(part, *TREES) else getattr(part, "__dict__", None)
    if state is None:
        return {"": part.__reduce_ex__(4)}
    return {
        name: field
        for name, field in state.items()
        if not is_single(field) and name != "feature_names_in_"
    }
