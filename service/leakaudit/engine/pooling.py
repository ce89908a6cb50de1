"""Shuffling the two fitted tables into one pool."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from leakaudit.core import attribute
from leakaudit.core.arrays import Bools, Floats, Ints
from leakaudit.core.attribute import Attribute
from leakaudit.core.errors import TableError
from leakaudit.core.pool import fingerprint, shuffle
from leakaudit.core.results import Notice
from leakaudit.engine.request import Options
from leakaudit.tables import Fitted
from leakaudit.tables.names import are_positions

MIN_ROWS = 10
MIN_PEOPLE = 4


@dataclass(frozen=True)
class Pooled:
    """Both tables in the pool's order, with membership still attached."""

    rows: pd.DataFrame
    labels: pd.Series | None
    saved: pd.DataFrame | None
    members: Bools
    row_numbers: Ints
    contents: Ints
    """A hash of each row's inputs and label."""
    people: Ints | None
    attributes: tuple[Attribute, ...]
    unread: frozenset[str]
    """Attributes that are not among the model's inputs."""
    ignored: list[str]
    censored: list[str]
    """Columns whose values were blanked, or rows dropped, because of what the model knows."""
    by_position: bool
    """The tables name their columns and the model does not, so their order was taken on trust."""
    warnings: list[Notice]
    obstacles: list[Notice]

    @property
    def input_attributes(self) -> tuple[Attribute, ...]:
        return tuple(each for each in self.attributes if each.name not in self.unread)

    @cached_property
    def targets(self) -> Floats | None:
        """The labels as a regressor's."""
        labels = self.labels
        if labels is None:
            return None
        numbers = labels if is_numeric_dtype(labels) else pd.to_numeric(labels, errors="coerce")
        values = numbers.to_numpy(float, na_value=np.nan)
        bad = np.flatnonzero(~np.isfinite(values))
        if len(bad):
            first = bad[np.lexsort([self.row_numbers[bad], ~self.members[bad]])[0]]
            raise TableError(
                "label_not_numeric",
                f"The model is a regressor, but the label {labels.name!r} is not a finite number "
                f"in {len(bad):,} rows, first in row {self.row_numbers[first]} (from 0) of the "
                f"{'candidates' if self.members[first] else 'holdout'}. Check `label`.",
            )
        return values


def pool_tables(fitted: Fitted, options: Options) -> Pooled:
    _check_sizes(fitted.members)
    rows, others = fitted.rows, fitted.others
    contents = fingerprint(rows if rows.shape[1] else others)
    if fitted.labels is not None:
        contents = fingerprint(fitted.labels.to_frame(), after=contents)
    keys = [contents, fingerprint(others)]
    persons = None if options.group is None else _persons(others[options.group])
    order = shuffle(
        keys if persons is None else [persons, *keys],
        fitted.members,
        options.seed,
        by_person=persons is not None,
    )
    rows, others = (frame.take(order).reset_index(drop=True) for frame in (rows, others))
    groups, inputs = options.sensitive_groups, fitted.feature_of
    # The model may read only some of a one-hot group, as when it drops a reference level.
    read = {group.name: [name for name in group.columns if name in inputs] for group in groups}
    return Pooled(
        rows=rows,
        labels=None if fitted.labels is None else fitted.labels.take(order).reset_index(drop=True),
        saved=others[options.predictions] if options.predictions else None,
        members=fitted.members[order],
        row_numbers=fitted.row_numbers[order],
        contents=contents[order],
        people=None if persons is None else pd.factorize(persons[order])[0],
        attributes=tuple(
            attribute.describe(
                group.name, others[read[group.name] or group.columns].rename(columns=inputs)
            )
            for group in groups
        ),
        unread=frozenset(name for name, columns in read.items() if not columns),
        ignored=fitted.ignored,
        censored=fitted.censored,
        by_position=fitted.by_position and not are_positions(list(rows.columns)),
        warnings=fitted.warnings,
        obstacles=fitted.obstacles,
    )


def _persons(column: pd.Series) -> Ints:
    if empty := int(column.isna().sum()):
        raise TableError(
            "group_missing",
            f"The `group` column {column.name!r} is empty in {empty:,} rows. Say who each row is "
            "about, or leave `group` out.",
        )
    if column.nunique() < MIN_PEOPLE:
        raise TableError(
            "too_few_people",
            f"The `group` column {column.name!r} has under {MIN_PEOPLE} values. It should name the "
            "person whom each row is about.",
        )
    # Not `fingerprint`, whose float32 would merge long ids.
    return pd.util.hash_array(column.astype(str).str.removesuffix(".0").to_numpy(object))


def _check_sizes(members: Bools) -> None:
    for table, size in (("candidates", np.sum(members)), ("holdout", np.sum(~members))):
        if size < MIN_ROWS:
            raise TableError(
                "too_few_rows",
                f"The {table} table has {size} usable rows. An audit needs at least {MIN_ROWS} a "
                "side, and about 2,000 to pass a model.",
            )
