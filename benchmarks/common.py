"""What the benchmarks share."""

import os
import sys
import time
from pathlib import Path

import pandas as pd


def public_table(name):
    folder = os.environ.get("LEAKAUDIT_TEST_DATA")
    if not folder:
        sys.exit("Set LEAKAUDIT_TEST_DATA to the folder of public tables.")
    return pd.read_csv(Path(folder) / f"{name}.csv.gz")


def timed(work):
    """The result of `work()` and its wall time in seconds."""
    start = time.perf_counter()
    result = work()
    return result, time.perf_counter() - start


def markdown_table(rows):
    """A list of dicts with the same keys, as a Markdown table."""

    def line(cells):
        texts = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
        return f"| {' | '.join(texts)} |"

    return "\n".join(
        [line(rows[0]), "|---" * len(rows[0]) + "|", *(line(r.values()) for r in rows)]
    )


def pipeline_for(table, label, estimator):
    """`estimator` behind the usual preprocessing, fitted on `table`."""
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    features = table.drop(columns=label)
    numbers = list(features.select_dtypes("number"))
    encode = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
        (
            OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            [name for name in features if name not in numbers],
        ),
    )
    return make_pipeline(encode, estimator).fit(features, table[label])
