"""Predictions saved in the two tables, in place of a model."""

import re
from collections.abc import Sequence

import pandas as pd
from pandas.api.types import is_numeric_dtype

from leakaudit.core.arrays import Array
from leakaudit.core.errors import RequestError, TableError
from leakaudit.core.model import Description, Model
from leakaudit.tables.features import is_id

_OUTPUT = re.compile(
    r"(?i)(.*[ _.-])?(pred(icted|ictions?)?|prob(a|ability)?|logit|y_?hat)([ _.-].*)?"
)
_CLASS_ENDING = re.compile(r"([ _.:=-][^ _.:=-]*|\d+)$")


class SavedPredictions(Model):
    description = Description(format="saved_predictions", access="scores")

    def predict(self, rows: pd.DataFrame) -> Array:
        raise RequestError("no_model", "Saved predictions cannot answer for new rows.")


def bystanders(table: pd.DataFrame, predictions: Sequence[str]) -> list[str]:
    """Ids, and further columns of the model's output. Taken for inputs, they would let the blind
    adversary see the model, and its leak would then be blamed on the tables."""
    stems = {_CLASS_ENDING.sub("", name) for name in predictions} - {"", *predictions}
    return [
        name
        for name in table.columns
        if is_id(table[name]) or _OUTPUT.fullmatch(name) or _CLASS_ENDING.sub("", name) in stems
    ]


def saved_answers(columns: pd.DataFrame) -> Array:
    """The columns as a model would have answered: labels, numbers or class probabilities."""
    for name, column in columns.items():
        if empty := int(column.isna().sum()):
            raise TableError(
                "predictions_missing",
                f"The prediction column {name!r} is empty in {empty:,} rows. Save a prediction "
                "for every row of both tables.",
            )
        if columns.shape[1] > 1 and not is_numeric_dtype(column):
            raise TableError(
                "predictions_not_numbers",
                f"The prediction column {name!r} holds text. Name one column of predicted labels, "
                "or one column of probabilities for each class.",
            )
    return columns.to_numpy(float if is_numeric_dtype(columns.iloc[:, 0]) else str)
