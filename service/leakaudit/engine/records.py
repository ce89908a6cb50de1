"""Each row's scores, in the order of its file."""

import numpy as np
import pandas as pd

from leakaudit.engine.attacks import Findings
from leakaudit.engine.case import Case
from leakaudit.engine.individuals import Individuals


def tabulate(case: Case, findings: Findings, closer: Individuals | None) -> pd.DataFrame:
    members, numbers = case.truth.members, case.tables.row_numbers
    order = np.argsort(numbers + ~members * (numbers.max() + 1))
    columns = {
        "set": pd.Categorical.from_codes(
            (~members[order]).astype(np.int8), pd.Index(["candidates", "holdout"])
        ),
        "row": numbers[order],
        **{finding.name: finding.scores.values[order] for finding in findings.membership},
    }
    if closer:
        exposed = np.zeros(len(members), bool)
        exposed[closer.exposed] = True
        columns |= {"p_value": closer.p_values[order], "exposed": exposed[order]}
    return pd.DataFrame(columns, copy=False)


def as_csv(records: pd.DataFrame) -> bytes:
    import pyarrow as pa
    from pyarrow import csv

    sink = pa.BufferOutputStream()
    plain = csv.WriteOptions(quoting_style="none", quoting_header="none")
    csv.write_csv(pa.Table.from_pandas(records, preserve_index=False), sink, plain)
    return bytes(sink.getvalue())
