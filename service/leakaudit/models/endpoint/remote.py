"""An endpoint as a `Model`."""

import asyncio
import concurrent.futures
import logging
import threading

import numpy as np
import pandas as pd

from leakaudit.core.arrays import Array
from leakaudit.core.errors import Cancelled, EndpointError
from leakaudit.core.model import Description, Model
from leakaudit.core.wording import quoted
from leakaudit.models.endpoint.batches import Batches
from leakaudit.models.endpoint.spec import Endpoint

THREAD_NAME = "leakaudit-endpoint"

# At debug level httpcore logs a reply's headers, where a server may repeat the URL or a key.
logging.getLogger("httpcore.http11").addFilter(lambda record: record.threadName != THREAD_NAME)


class RemoteModel(Model):
    """Requests run on an event loop of its own, where one in flight can be broken off."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._budget = endpoint.max_queries
        self._asked = 0
        self._batches = Batches(endpoint)
        self._calls: set[concurrent.futures.Future[Array]] = set()
        self._lock = threading.Lock()
        self._closed = False
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._serve, name=THREAD_NAME, daemon=True).start()

    @property
    def description(self) -> Description:
        """Its classes may be known only once the endpoint has answered."""
        return Description(
            format="endpoint", access="scores", classes=self._batches.answers.classes
        )

    def predict(self, rows: pd.DataFrame) -> Array:
        if not len(rows):
            return np.empty(0)
        _check_finite(rows)
        with self._lock:
            if self._closed:
                raise Cancelled
            self._spend(len(rows))
            call = asyncio.run_coroutine_threadsafe(self._batches.ask(rows), self._loop)
            self._calls.add(call)
        try:
            return call.result()
        except concurrent.futures.CancelledError:
            raise Cancelled from None
        finally:
            call.cancel()  # on Ctrl-C
            with self._lock:
                self._calls.discard(call)

    def close(self) -> None:
        with self._lock:
            if not self._closed:
                self._closed = True
                for call in self._calls:
                    call.cancel()
                self._loop.call_soon_threadsafe(self._loop.stop)

    def _spend(self, rows: int) -> None:
        if self._budget is not None and self._asked + rows > self._budget:
            raise EndpointError(
                "query_budget",
                f"The audit needs at least {self._asked + rows:,} queries, but "
                f"`endpoint.max_queries` is {self._budget:,}. Raise it, or use fewer rows, "
                "sensitive columns or adversaries.",
            )
        self._asked += rows

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.get_loop().run_forever()
            runner.run(self._wind_down())

    async def _wind_down(self) -> None:
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._batches.connection.close()


def _check_finite(rows: pd.DataFrame) -> None:
    floats = rows.loc[:, [dtype.kind == "f" for dtype in rows.dtypes]]
    infinite = np.isinf(floats.to_numpy(float, na_value=np.nan)).any(axis=0)
    if infinite.any():
        raise EndpointError(
            "unsendable_value",
            f"{quoted(floats.columns[infinite])} hold infinite numbers, which JSON cannot "
            "carry. Replace them with what the model is sent in service.",
        )
