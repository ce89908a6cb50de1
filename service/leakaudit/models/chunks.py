"""Cutting a table into pieces that are predicted one at a time."""

import pandas as pd

_MOST_ROWS = 2**14
_MOST_CELLS = 2**22


def chunks(rows: pd.DataFrame) -> list[pd.DataFrame]:
    """The cuts depend on the table alone, since BLAS rounds by a row's place in its batch."""
    size = min(_MOST_ROWS, max(1, _MOST_CELLS // max(1, rows.shape[1])))
    return [rows.iloc[start : start + size] for start in range(0, max(1, len(rows)), size)]
