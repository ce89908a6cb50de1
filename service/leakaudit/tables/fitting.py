"""Fitting the candidates and the holdout to a model's inputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from leakaudit.core.arrays import Bools, Ints
from leakaudit.core.errors import RequestError, TableError
from leakaudit.core.model import Inputs
from leakaudit.core.results import Notice
from leakaudit.core.wording import quoted
from leakaudit.tables.convert import TABLES
from leakaudit.tables.features import choose_features
from leakaudit.tables.inputs import join_feature
from leakaudit.tables.joining import join_freely
from leakaudit.tables.names import Names
from leakaudit.tables.reading import NOTICES

MAX_SHARE_LEFT_OUT = 0.5
MAX_EXCESS_REFUSED = 0.05


@dataclass(frozen=True)
class Fitted:
    rows: pd.DataFrame
    """The candidates and then the holdout, with the model's names, order and types."""
    members: Bools
    row_numbers: Ints
    """From 0, in each file. Rows that the model or the audit cannot take are left out."""
    labels: pd.Series | None
    others: pd.DataFrame
    """Further columns that were asked for, under the names asked."""
    feature_of: dict[str, str]
    """The column of `rows` for each name in `others` that is a feature."""
    ignored: list[str]
    warnings: list[Notice]
    obstacles: list[Notice]
    """Findings that must block a pass."""
    censored: list[str]
    """Columns of `rows` where values that the model does not know were blanked or left out."""
    by_position: bool
    """Neither the model nor the request names the inputs, so they were fed in table order."""


def fit_tables(
    candidates: pd.DataFrame,
    holdout: pd.DataFrame,
    *,
    stated: Inputs,
    features: Sequence[str] | None,
    label: str | None,
    others: Sequence[str] = (),
    not_features: Sequence[str] = (),
) -> Fitted:
    """`not_features` are left out of the default features, as the label is."""
    pair = _Pair(candidates, holdout)
    labels = pair.labels(label)
    aside = [pair.names[0].find(name) for name in (*not_features, label) if name is not None]
    chosen = choose_features(candidates, holdout, stated, features, set(filter(None, aside)))
    pair.warnings += chosen.notices
    sources = pair.find(chosen.columns, "an input of the model")
    if any(len(set(side)) < len(sources) for side in zip(*sources, strict=True)):
        raise RequestError(
            "wrong_features",
            "Two of the model's inputs match one column. Spell each as the tables do.",
        )
    if label is not None and pair.names[0].find(label) in [source[0] for source in sources]:
        raise RequestError(
            "label_is_feature",
            f"The label {label!r} is one of the model's inputs. Set `label` to the column that the "
            "model predicts, and keep that column out of `features`.",
        )
    rows, censored, refused = {}, [], {}
    for position, (name, source) in enumerate(zip(chosen.inputs, sources, strict=True)):
        column = stated.columns.get(name if stated.names else str(position))
        joined = join_feature(name, pair.take(source), column)
        rows[name] = joined.values
        pair.warnings += joined.notices
        pair.obstacles += joined.obstacles
        if joined.refused is not None and joined.refused.any():
            refused[name] = joined.refused
            pair.leave_out(joined.refused, f"the model refuses their value of {name!r}")
        if joined.censored:
            censored.append(name)

    input_of = {source[0]: name for name, source in zip(chosen.inputs, sources, strict=True)}
    extra, feature_of = {}, {}
    for name in others:
        [source] = pair.find([name], "named in the request")
        if source[0] in input_of:
            feature_of[name] = input_of[source[0]]
            extra[name] = rows[feature_of[name]]
        else:
            extra[name] = join_freely(name, pair.take(source)).values

    kept = pair.kept
    return Fitted(
        rows=pair.frame(rows),
        members=pair.members[kept],
        row_numbers=np.concatenate([np.arange(len(candidates)), np.arange(len(holdout))])[kept],
        labels=None if labels is None else labels[kept].reset_index(drop=True).rename(label),
        others=pair.frame(extra),
        feature_of=feature_of,
        ignored=pair.unused(),
        warnings=pair.warnings,
        obstacles=pair.obstacles + _telling_refusals(refused, pair.members),
        censored=censored,
        by_position=not stated.names and not features,
    )


def _telling_refusals(refused: dict[str, Bools], members: Bools) -> list[Notice]:
    """Refusing a row is an answer too, and no adversary sees the rows that were left out."""
    if not refused:
        return []
    rows = np.any(list(refused.values()), axis=0)
    inside, outside = rows[members].mean(), rows[~members].mean()
    if outside - inside <= MAX_EXCESS_REFUSED:
        return []
    message = (
        f"The model refuses {outside:.0%} of the holdout but {inside:.0%} of the candidates for "
        f"their values of {quoted(refused)}, so a refusal itself tells who was not in "
        "training, and the audit cannot count that. Retrain it to accept unknown values, as with "
        "an encoder's `handle_unknown`, or group the rare ones."
    )
    return [Notice("holdout_refused", message)]


class _Pair:
    """The two tables, with the columns used and the rows kept so far."""

    def __init__(self, candidates: pd.DataFrame, holdout: pd.DataFrame) -> None:
        self.warnings = [
            Notice(notice.code, f"In the {name} table: {notice.message}")
            for name, table in zip(TABLES, (candidates, holdout), strict=True)
            for notice in table.attrs.get(NOTICES, ())
        ]
        self.obstacles: list[Notice] = []
        self.tables = [
            pd.DataFrame(table).reset_index(drop=True) for table in (candidates, holdout)
        ]
        self.names = [Names(table.columns) for table in self.tables]
        self.members = np.repeat([True, False], [len(candidates), len(holdout)])
        self.kept = np.ones(len(self.members), bool)
        self._used: list[tuple[str, ...]] = []

    def find(self, names: Sequence[str], role: str) -> list[tuple[str, ...]]:
        """What each table calls each of `names`."""
        found = [
            present.require(names, table=table, role=role)
            for present, table in zip(self.names, TABLES, strict=True)
        ]
        sources = list(zip(*found, strict=True))
        self._used += sources
        return sources

    def take(self, source: tuple[str, ...]) -> list[pd.Series]:
        return [table[name] for table, name in zip(self.tables, source, strict=True)]

    def labels(self, label: str | None) -> pd.Series | None:
        cause = "No `label` was named"
        if label is not None:
            [own] = self.names[0].require([label], table="candidates", role="the label")
            other = self.names[1].find(label)
            if other is not None and self.tables[1][other].notna().any():
                joined = join_freely(label, self.take(*self.find([label], "the label")))
                self.warnings += joined.notices
                self.leave_out(joined.values.isna().to_numpy(), f"their {label!r} is empty")
                return joined.values
            cause = f"The holdout has no {own!r}"
        message = (
            f"{cause}, so most adversaries cannot run, which may understate the leak. "
            "Put the label in both tables and name it in `label`."
        )
        self.obstacles.append(Notice("no_labels", message))
        return None

    def leave_out(self, rows: Bools, reason: str) -> None:
        if not rows.any():
            return
        self.kept &= ~rows
        sides = self.members, ~self.members
        candidates, holdout = (int(rows[side].sum()) for side in sides)
        counts = f"{candidates:,} candidates and {holdout:,} holdout rows"
        if min(self.kept[side].mean() for side in sides) < 1 - MAX_SHARE_LEFT_OUT:
            raise TableError(
                "too_few_usable_rows",
                f"{counts} cannot be used, because {reason}. That is most of a table: correct the "
                "column, or remove those rows.",
            )
        self.warnings.append(Notice("rows_left_out", f"{counts} were left out, because {reason}."))

    def frame(self, columns: dict[str, pd.Series]) -> pd.DataFrame:
        frame = pd.DataFrame(columns, index=pd.RangeIndex(len(self.kept)))
        return frame if self.kept.all() else frame[self.kept].reset_index(drop=True)

    def unused(self) -> list[str]:
        used = [{source[side] for source in self._used} for side in (0, 1)]
        own = [name for name in self.names[0].columns if name not in used[0]]
        return own + [
            name
            for name in self.names[1].columns
            if name not in used[1] and self.names[0].find(name) is None
        ]
