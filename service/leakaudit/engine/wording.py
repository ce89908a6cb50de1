"""Figures in words, for a reader who is no statistician."""

from collections.abc import Sequence

from leakaudit.core.results import Estimate
from leakaudit.core.schema import Access

MAX_NAMES = 8
HOLDER: dict[Access, str] = {
    "labels": "Someone with only the model's answers",
    "scores": "Someone with the model's scores",
    "file": "Someone with this model's file",
}


def percent(rate: float) -> str:
    return f"{round(100 * rate, 1) + 0:.1f}%"


def limit(rate: float) -> str:
    return f"{100 * rate:g}%"


def span(estimate: Estimate) -> str:
    return f"{percent(estimate.value)} ({percent(estimate.low)} to {percent(estimate.high)})"


def in_a_hundred(rate: float) -> str:
    if 0 < rate <= 0.005:
        return f"1 in {round(1 / rate):,}"
    return f"{round(100 * rate)} in 100"


def listed(names: Sequence[str]) -> str:
    shown = list(names[:MAX_NAMES])
    if len(names) > MAX_NAMES:
        shown.append(f"{len(names) - MAX_NAMES} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def quoted(names: Sequence[str]) -> str:
    return listed([f"'{name}'" for name in names])
