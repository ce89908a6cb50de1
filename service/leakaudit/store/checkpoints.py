"""An audit's finished work, as plain arrays."""

import hashlib
import io
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

import numpy as np

from leakaudit.core.arrays import Array
from leakaudit.store.blobs import Blobs, work_folder


def code_digest() -> str:
    """Tells apart any two installations that might read a table or order its rows differently."""
    digest = hashlib.sha256()
    for library in ("numpy", "pandas", "pyarrow", "scikit-learn"):
        digest.update(version(library).encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


@dataclass(frozen=True)
class StoredCheckpoints:
    blobs: Blobs
    audit_id: str
    code: str
    """During an upgrade, other code's predictions could be matched to the wrong rows."""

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
        return f"{work_folder(self.audit_id)}/{self.code}-{quote(key, safe='')}.npz"
