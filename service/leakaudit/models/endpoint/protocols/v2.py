"""The Open Inference Protocol of MLServer, KServe and Triton, at /v2/models/NAME/infer."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from leakaudit.models.endpoint.protocols.wire import Form, by_layout, cells, field, unclear_reply
from leakaudit.models.endpoint.spec import Endpoint

_DATATYPES = {"b": "BOOL", "i": "INT64", "u": "INT64", "f": "FP64"}


def forms(endpoint: Endpoint, rows: pd.DataFrame) -> list[Form]:
    tensors: list[Form] = [
        partial(_tensor, endpoint.request_field or "input-0", datatype)
        for datatype in ("FP64", "FP32")
        if all(dtype.kind in _DATATYPES for dtype in rows.dtypes)
    ]
    inputs = by_layout(endpoint, rows, named=[_columns], positional=tensors) or [_columns]
    if endpoint.request_field and tensors:
        inputs = tensors
    # Unless asked for probabilities, MLServer answers with labels.
    outputs = [endpoint.reply_field] if endpoint.reply_field else ["predict_proba", None]
    return [partial(_body, form, output) for output in outputs for form in inputs]


def answers(endpoint: Endpoint, reply: Any) -> Any:
    outputs = field(reply, "outputs")
    try:
        named = {str(output.get("name")): output for output in outputs}
        wanted = endpoint.reply_field or "predict_proba"
        if wanted not in named and (endpoint.reply_field or len(outputs) != 1):
            raise unclear_reply(f"has no output {wanted!r}", named)
        output = named.get(wanted, outputs[0])
        data, shape = output["data"], output["shape"]
        if data and isinstance(data[0], list):
            return data
        return np.array(data, object).reshape(shape[0], -1).tolist()
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError):
        raise unclear_reply("has no output whose `data` fills its `shape`", reply) from None


def _body(form: Form, output: str | None, rows: pd.DataFrame) -> Any:
    return form(rows) | ({"outputs": [{"name": output}]} if output else {})


def _columns(rows: pd.DataFrame) -> Any:
    inputs = [_column(str(name), column) for name, column in rows.items()]
    return {"parameters": {"content_type": "pd"}, "inputs": inputs}


def _column(name: str, column: pd.Series) -> Any:
    dtype = column.dtype
    kind = dtype.categories.dtype.kind if isinstance(dtype, pd.CategoricalDtype) else dtype.kind
    tensor = {"name": name, "shape": [len(column), 1], "data": cells(column)}
    if kind in _DATATYPES:
        return tensor | {"datatype": "FP64" if column.hasnans else _DATATYPES[kind]}
    return tensor | {"datatype": "BYTES", "parameters": {"content_type": "str"}}


def _tensor(name: str, datatype: str, rows: pd.DataFrame) -> Any:
    data = rows.to_numpy(float, na_value=np.nan).ravel().tolist()
    return {"inputs": [{"name": name, "shape": rows.shape, "datatype": datatype, "data": data}]}
