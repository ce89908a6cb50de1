"""Prometheus metrics. Those about audits come from the database, so workers need no port."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from prometheus_client import Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily

from leakaudit.store import Store
from leakaudit.store.records import Status

OVERDUE_SECONDS = 60  # a worker takes up an erasure within seconds
REQUEST_SECONDS = Histogram(
    "leakaudit_http_request_seconds", "Time to reply.", ["method", "route", "status"]
)


@dataclass(frozen=True)
class Stored:
    store: Store

    def collect(self) -> Iterator[Metric]:
        tally = self.store.audits.tally()
        audits = GaugeMetricFamily("leakaudit_audits", "Stored audits.", labels=["status"])
        for status in get_args(Status):
            audits.add_metric([status], tally[status].audits if status in tally else 0)
        yield audits
        wait = time.time() - tally["queued"].oldest if "queued" in tally else 0
        yield GaugeMetricFamily("leakaudit_queue_wait_seconds", "The longest present wait.", wait)
        workers = len(self.store.workers.alive())
        yield GaugeMetricFamily("leakaudit_workers", "Workers with a heartbeat.", workers)
        size = self.store.uploads.total_size()
        yield GaugeMetricFamily("leakaudit_upload_bytes", "Stored models and tables.", size)
        overdue = len(self.store.eraser.due(time.time() - OVERDUE_SECONDS))
        yield GaugeMetricFamily("leakaudit_overdue_erasures", "Deletions not yet done.", overdue)


def exposition(store: Store) -> bytes:
    return generate_latest() + generate_latest(Stored(store))
