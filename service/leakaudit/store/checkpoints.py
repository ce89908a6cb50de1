"""An audit's finished work, as plain arrays."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import quote

import numpy as np

from leakaudit import __version__
from leakaudit.core.arrays import Array
from leakaudit.store.blobs import Blobs


@dataclass(frozen=True)
class StoredCheckpoints:
    blobs: Blobs
    audit_id: str

    def load(self, key: str) -> Mapping[str, Array] | None:
        try:
            content = self.blobs.read(self._place(key))
        except FileNotFoundError:
            return None
        return dict(np.load(io.BytesIO(content), allow_pickle=False))

    def save(self, key: str, arrays: Mapping[str, Array]) -> None:
        content = io.BytesIO()
        np.savez(content, allow_pickle=False, **arrays)
        self.blobs.write(self._place(key), content.getvalue())

    def _place(self, key: str) -> str:
        # During an upgrade, one version must not build on another's work.
        return f"work/{self.audit_id}/{__version__}-{quote(key, safe='')}.npz"
