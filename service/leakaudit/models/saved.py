"""Predictions saved in the two tables, in place of a model."""

import pandas as pd
from pandas.api.types import is_numeric_dtype

from leakaudit.core.arrays import Array
from leakaudit.core.errors import RequestError, TableError
from leakaudit.core.model import Description, Model


class SavedPredictions(Model):
    description = Description(format="saved_predictions", access="scores")

    def predict(self, rows: pd.DataFrame) -> Array:
        raise RequestError("no_model", "Saved predictions cannot answer for new rows.")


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
