"""TensorFlow Serving's and KServe's first protocol, at /v1/models/NAME:predict."""

from typing import Any

import pandas as pd

from leakaudit.models.endpoint.protocols.wire import Form, by_layout, field, lists, records
from leakaudit.models.endpoint.spec import Endpoint


def forms(endpoint: Endpoint, rows: pd.DataFrame) -> list[Form]:
    return by_layout(endpoint, rows, named=[_scalars, _lists_of_one], positional=[_positional])


def answers(endpoint: Endpoint, reply: Any) -> Any:
    return field(reply, endpoint.reply_field or "predictions")


def _scalars(rows: pd.DataFrame) -> Any:
    return {"instances": records(rows)}


def _lists_of_one(rows: pd.DataFrame) -> Any:
    """KServe's scikit-learn server makes a DataFrame of each instance."""
    return {"instances": [{name: [cell] for name, cell in row.items()} for row in records(rows)]}


def _positional(rows: pd.DataFrame) -> Any:
    return {"instances": lists(rows)}
