"""Which of a table's columns feed which of a model's inputs."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import pandas as pd

from leakaudit.core.errors import RequestError, TableError
from leakaudit.core.model import Inputs
from leakaudit.core.results import Notice
from leakaudit.core.wording import quoted
from leakaudit.tables.names import UNNAMED, Names

_ID = re.compile(r"(?i:(.*[ _.-])?(id|uuid|index))|.*[a-z](Id|ID)")


@dataclass(frozen=True)
class Features:
    inputs: list[str]
    """The names that the model is given, in its order."""
    columns: list[str]
    """The name to look for in the tables, for each input."""
    notices: list[Notice] = field(default_factory=list)


def choose_features(
    candidates: pd.DataFrame,
    holdout: pd.DataFrame,
    stated: Inputs,
    asked: Sequence[str] | None,
    set_aside: Collection[str],
) -> Features:
    """`set_aside` are columns of the candidates that are no feature by default."""
    if asked is not None:
        return _as_asked(list(asked), stated)
    rest = [name for name in candidates.columns if name not in set_aside]
    if stated.names is None:
        return _every_column(rest, candidates, holdout, stated.width)
    names, present = list(stated.names), Names(candidates.columns)
    unnamed = len(rest) == len(names) and all(map(str.isdecimal, rest))
    if unnamed and any(present.find(name) is None for name in names):
        message = "The columns have no names, so they were taken to be in the model's order."
        return Features(names, rest, [Notice("columns_by_position", message)])
    _check_not_one_hot(names, present)
    return Features(names, names)


def is_id(column: pd.Series) -> bool:
    return bool(_ID.fullmatch(str(column.name))) and column.is_unique


def _check_not_one_hot(names: list[str], present: Names) -> None:
    """`pandas.get_dummies` makes `plan_pro` of `plan`, and is no part of the saved model."""
    for name in (name for name in names if present.find(name) is None):
        for stem in (name[:place] for place, sign in enumerate(name) if sign == "_"):
            if stem not in names and (raw := present.find(stem)) is not None:
                raise TableError(
                    "missing_column",
                    f"The candidates table has no column {name!r} (an input of the model), but it "
                    f"has {raw!r}: the model seems to take one-hot columns, as from "
                    "`pandas.get_dummies`. Encode both tables as for training, or give a Pipeline "
                    "that includes the encoder.",
                )


def _as_asked(asked: list[str], stated: Inputs) -> Features:
    if len(set(asked)) < len(asked):
        raise RequestError("wrong_features", "`features` names a column twice. Name each once.")
    same = list(map(Names(asked).find, stated.names or ()))
    if stated.names and None not in same:  # any others are ones that the model drops
        return Features(list(stated.names), [name for name in same if name is not None])
    width = stated.width if stated.names is None else len(stated.names)
    if width not in (None, len(asked)):
        raise RequestError(
            "wrong_features",
            f"`features` names {len(asked)} columns, but the model takes {width}"
            + (f": {quoted(stated.names)}. Leave it out." if stated.names else ". Name them all."),
        )
    if stated.names is None:
        return Features(asked, asked)
    # The tables call some inputs by other names, so only the order can pair them.
    if any(name not in (None, given) for name, given in zip(same, asked, strict=True)):
        raise RequestError(
            "wrong_features", f"List `features` in the model's order: {quoted(stated.names)}."
        )
    return Features(list(stated.names), asked)


def _every_column(
    names: list[str], candidates: pd.DataFrame, holdout: pd.DataFrame, width: int | None
) -> Features:
    if width != len(names):
        names = [name for name in names if not name.startswith(UNNAMED)]
    if width is not None and len(names) > width:
        shared = Names(holdout.columns)
        names = [
            name for name in names if shared.find(name) is not None and not is_id(candidates[name])
        ]
    if width not in (None, len(names)) or not (names or width is None):
        raise TableError(
            "wrong_column_count",
            f"The model takes {width} columns and does not name them, but the tables offer "
            f"{len(names)}: {quoted(names)}. List its inputs, in its order, in `features`, and "
            "name the `label`.",
        )
    return Features(names, names)
