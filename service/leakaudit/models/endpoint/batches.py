"""Asking about many rows: in order, in batches of a size that the server accepts."""

import asyncio

import numpy as np
import pandas as pd
import pydantic_core

from leakaudit.core.arrays import Array
from leakaudit.core.errors import EndpointError
from leakaudit.models.endpoint.answers import Answers
from leakaudit.models.endpoint.connection import Connection, Failure
from leakaudit.models.endpoint.protocols.wire import Form, protocol_of
from leakaudit.models.endpoint.spec import Endpoint

BODY_BYTES = 800_000
"""Proxies often refuse a body of over 1 MB."""
SAMPLE_ROWS = 64


class Batches:
    def __init__(self, endpoint: Endpoint) -> None:
        self.answers = Answers(endpoint.classes)
        self.connection = Connection(endpoint)
        self._endpoint = endpoint
        self._protocol = protocol_of(endpoint)
        self._settling = asyncio.Lock()
        self._form: Form | None = None
        self._size = 0

    async def ask(self, rows: pd.DataFrame) -> Array:
        done: dict[int, Array] = {}
        async with self._settling:
            form = self._form or await self._settle(rows, done)
        taken = len(done)

        async def work() -> None:
            nonlocal taken
            while taken < len(rows):
                start, taken = taken, taken + self._size
                done[start] = await self._ask_shrinking(form, rows.iloc[start:taken])

        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(self._endpoint.concurrency):
                    workers.create_task(work())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        return np.concatenate([done[start] for start in sorted(done)])

    async def _settle(self, rows: pd.DataFrame, done: dict[int, Array]) -> Form:
        """Find the form that the server takes, where there is a choice, with the first row."""
        forms = self._protocol.forms(self._endpoint, rows)
        form = forms[0]
        if len(forms) > 1:
            form, answer = await self._first_accepted(forms, rows.iloc[:1])
            # A server cannot tell the type of a column that is all null, and may answer otherwise.
            if rows.iloc[0].notna().all():
                done[0] = answer
        sample = rows.iloc[:SAMPLE_ROWS]
        fitting = BODY_BYTES * len(sample) // len(_encode(form, sample))
        self._form, self._size = form, self._endpoint.batch_size or max(fitting, 1)
        return form

    async def _first_accepted(self, forms: list[Form], row: pd.DataFrame) -> tuple[Form, Array]:
        failures = []
        for form in forms:
            try:
                return form, await self._ask_once(form, row)
            except Failure as failure:
                if not failure.blames_form:
                    raise failure.public() from None
                failures.append(failure)
        raise failures[0].public()

    async def _ask_shrinking(self, form: Form, rows: pd.DataFrame) -> Array:
        parts: list[Array] = []
        while len(rows):
            batch = rows.iloc[: self._size]
            try:
                parts.append(await self._ask_once(form, batch))
                rows = rows.iloc[len(batch) :]
            except Failure as failure:
                if failure.shrink_by is None or len(batch) == 1:
                    note = " It does so even for a single row." if failure.shrink_by else ""
                    raise failure.public(note) from None
                self._size = min(self._size, max(len(batch) // failure.shrink_by, 1))
        return np.concatenate(parts)

    async def _ask_once(self, form: Form, rows: pd.DataFrame) -> Array:
        reply = await self.connection.post(_encode(form, rows))
        return self.answers.read(self._protocol.answers(self._endpoint, reply), len(rows))


def _encode(form: Form, rows: pd.DataFrame) -> bytes:
    try:
        return pydantic_core.to_json(form(rows), inf_nan_mode="null", fallback=np.generic.item)
    except ValueError:
        raise EndpointError(
            "unsendable_value", "A feature holds something other than numbers, text and dates."
        ) from None
