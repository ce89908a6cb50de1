"""Options that settle what a model's file leaves open."""

from leakaudit.core.schema import Strict


class FileOptions(Strict):
    key: str | None = None
    """In a dict bundle, the key of the model."""
