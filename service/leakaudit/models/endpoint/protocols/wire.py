"""What the protocols share: rows as JSON values, and finding a field in a reply."""

import typing
from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from leakaudit.core.errors import EndpointError
from leakaudit.core.wording import quoted
from leakaudit.models.endpoint.spec import Endpoint
from leakaudit.tables.names import are_positions

Form: TypeAlias = Callable[[pd.DataFrame], Any]
"""One way to write rows as the body of a request."""


class Protocol(typing.Protocol):
    def forms(self, endpoint: Endpoint, rows: pd.DataFrame) -> list[Form]:
        """The forms that its servers take, best first. The first that is accepted is kept."""
        ...

    def answers(self, endpoint: Endpoint, reply: Any) -> Any:
        """The part of a reply that has an entry for each row."""
        ...


def protocol_of(endpoint: Endpoint) -> Protocol:
    return import_module(f"{__package__}.{endpoint.protocol}")


def by_layout(
    endpoint: Endpoint, rows: pd.DataFrame, *, named: list[Form], positional: list[Form]
) -> list[Form]:
    """Names come first, because a server that reads them cannot mix the columns up."""
    if endpoint.layout is not None:
        return named if endpoint.layout == "named" else positional
    return positional + named if are_positions(list(rows.columns)) else named + positional


def cells(column: pd.Series) -> list[Any]:
    """Python's own values; None and NaN are both sent as null."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return column.tolist()
    values: list[Any] = np.where(column.isna(), np.array(None), column.to_numpy(object)).tolist()
    if column.dtype.kind == "M":
        return [value and value.isoformat() for value in values]
    return values


def lists(rows: pd.DataFrame) -> list[Any]:
    if len(set(rows.dtypes)) == 1 and rows.dtypes.iloc[0] in (np.float64, np.float32, np.int64):
        return list(rows.to_numpy().tolist())  # far quicker for wide tables, such as images
    return list(zip(*(cells(column) for _, column in rows.items()), strict=True))


def records(rows: pd.DataFrame) -> list[dict[str, Any]]:
    names = list(rows.columns)
    return [dict(zip(names, row, strict=True)) for row in lists(rows)]


def field(reply: Any, path: str) -> Any:
    """The value at a dotted path; a step into a list is taken in each of its entries."""
    for step in path.split("."):
        holders = reply if isinstance(reply, list) else [reply]
        for holder in holders:
            if not isinstance(holder, dict) or step not in holder:
                raise unclear_reply(f"has no field {step!r}", holder)
        reply = [holder[step] for holder in holders] if holders is reply else reply[step]
    return reply


def unclear_reply(problem: str, found: Any) -> EndpointError:
    fields = f" Its fields are {quoted(found)}." if isinstance(found, dict) else ""
    return EndpointError(
        "bad_reply",
        f"The endpoint's reply {problem}.{fields} Check `endpoint.protocol`, or say where the "
        "answers are in `endpoint.reply_field`.",
    )
