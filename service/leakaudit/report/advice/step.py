"""One piece of advice."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    title: str
    detail: str
