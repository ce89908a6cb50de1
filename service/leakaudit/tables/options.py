"""Options that settle what a table's file leaves open."""

from leakaudit.core.schema import Strict


class ReadOptions(Strict):
    separator: str | None = None
