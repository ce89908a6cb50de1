"""Any server that takes and gives JSON lists, such as BentoML or a FastAPI app."""

from functools import partial
from typing import Any

import pandas as pd

from leakaudit.models.endpoint.protocols.wire import Form, by_layout, field, lists, records
from leakaudit.models.endpoint.spec import Endpoint


def forms(endpoint: Endpoint, rows: pd.DataFrame) -> list[Form]:
    named, positional = (partial(_body, endpoint, form) for form in (records, lists))
    return by_layout(endpoint, rows, named=[named], positional=[positional])


def answers(endpoint: Endpoint, reply: Any) -> Any:
    return field(reply, endpoint.reply_field) if endpoint.reply_field else reply


def _body(endpoint: Endpoint, form: Form, rows: pd.DataFrame) -> Any:
    body = form(rows)
    for step in reversed(endpoint.request_field.split(".") if endpoint.request_field else []):
        body = {step: body}
    return body
