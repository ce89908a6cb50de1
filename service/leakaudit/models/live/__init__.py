"""Models that are Python objects: the caller's own, or a file's inside the sandbox."""

from leakaudit.models.live.model import LiveModel, open_live

__all__ = ["LiveModel", "open_live"]
