"""MLflow's scoring server, at /invocations."""

from typing import Any

import pandas as pd

from leakaudit.models.endpoint.protocols.wire import Form, field, lists
from leakaudit.models.endpoint.spec import Endpoint


def forms(endpoint: Endpoint, rows: pd.DataFrame) -> list[Form]:
    return [_tensor if endpoint.layout == "positional" else _frame]


def answers(endpoint: Endpoint, reply: Any) -> Any:
    if isinstance(reply, list) and endpoint.reply_field is None:  # before MLflow 2
        return reply
    return field(reply, endpoint.reply_field or "predictions")


def _frame(rows: pd.DataFrame) -> Any:
    return {"dataframe_split": {"columns": list(rows.columns), "data": lists(rows)}}


def _tensor(rows: pd.DataFrame) -> Any:
    return {"inputs": lists(rows)}
