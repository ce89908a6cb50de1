"""Bytes: in an object store, or in the data folder."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

import obstore
from obstore.store import LocalStore, ObjectStore, from_url

from leakaudit.settings import Settings
from leakaudit.store.errors import Outage
from leakaudit.store.folders import remove, sync

CHUNK = 8 * 2**20


def upload_folder(upload_id: str) -> str:
    """Holds `file`: a model or table, as it was sent."""
    return f"uploads/{upload_id}"


def work_folder(audit_id: str) -> str:
    """Holds the request and checkpoints until the audit ends. The only place for secrets."""
    return f"work/{audit_id}"


def results_folder(audit_id: str) -> str:
    return f"results/{audit_id}"


class Blobs:
    """Reading a key that is not there raises FileNotFoundError."""

    fetch_copies = True

    def __init__(self, objects: ObjectStore) -> None:
        self._objects = objects

    def read(self, key: str) -> bytes:
        return bytes(obstore.get(self._objects, key).bytes())

    def stream(self, key: str) -> Iterator[bytes]:
        # A request for each chunk, as one for a whole large file would run into the time-out.
        size = obstore.head(self._objects, key)["size"]
        return (
            bytes(obstore.get_range(self._objects, key, start=start, end=min(start + CHUNK, size)))
            for start in range(0, size, CHUNK)
        )

    def write(self, key: str, content: bytes) -> None:
        self._put(key, content)

    def adopt(self, key: str, file: Path) -> None:
        """Store a temporary file, which may be gone afterwards."""
        self._put(key, file)

    def fetch(self, key: str, folder: Path) -> Path:
        """A file to read the blob from: a copy in `folder`, unless it is on this disk."""
        descriptor, name = tempfile.mkstemp(dir=folder)
        with os.fdopen(descriptor, "wb") as copy:
            copy.writelines(self.stream(key))
        return Path(name)

    def erase(self, folder: str) -> None:
        for batch in obstore.list(self._objects, folder):
            obstore.delete(self._objects, [entry["path"] for entry in batch])

    def _put(self, key: str, content: bytes | Path) -> None:
        try:
            obstore.put(self._objects, key, content, chunk_size=CHUNK, max_concurrency=3)
        except FileNotFoundError as error:  # no such bucket, or it has lost the parts
            raise Outage("object store") from error


class DiskBlobs(Blobs):
    """obstore's own writes to disk are not synced, and a crash leaves parts that it never lists."""

    fetch_copies = False

    def __init__(self, root: Path) -> None:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        for folder_of in (upload_folder, work_folder, results_folder):
            (root / folder_of("")).mkdir(exist_ok=True)
        sync(root)  # once, and not at each write
        super().__init__(LocalStore(root))
        self._root = root

    def write(self, key: str, content: bytes) -> None:
        part = self._new_part(key)
        try:
            part.write_bytes(content)
            self._commit(part, key)
        finally:
            part.unlink(missing_ok=True)

    def adopt(self, key: str, file: Path) -> None:
        self._commit(Path(shutil.move(file, self._new_part(key))), key)

    def fetch(self, key: str, folder: Path) -> Path:
        return (self._root / key).resolve(strict=True)

    def erase(self, folder: str) -> None:
        remove(self._root / folder)

    def _new_part(self, key: str) -> Path:
        folder = (self._root / key).parent
        folder.mkdir(parents=True, exist_ok=True)
        descriptor, name = tempfile.mkstemp(dir=folder)
        os.close(descriptor)
        return Path(name)

    def _commit(self, part: Path, key: str) -> None:
        sync(part)
        part.replace(self._root / key)
        for folder in Path(key).parents[:2]:
            sync(self._root / folder)


def open_blobs(settings: Settings) -> Blobs:
    if settings.storage_url is None:
        return DiskBlobs(settings.data_dir.resolve() / "files")
    if settings.storage_url.startswith("file://"):
        return DiskBlobs(Path(settings.storage_url.removeprefix("file://")).resolve())
    # A caller is better served by a prompt 503, and a worker repeats its whole step.
    return Blobs(
        from_url(
            settings.storage_url,
            retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)},
        )
    )
