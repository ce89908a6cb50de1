"""Records in SQL and bytes in an object store."""

from contextlib import suppress

from leakaudit.settings import Settings
from leakaudit.store.audits import Audits
from leakaudit.store.bell import Bell
from leakaudit.store.blobs import open_blobs
from leakaudit.store.database import Database
from leakaudit.store.eraser import Eraser
from leakaudit.store.projects import Projects
from leakaudit.store.scratch import Scratch
from leakaudit.store.uploads import Uploads
from leakaudit.store.workers import Workers


class Store:
    """One process's hold on everything stored. Opening it runs the migrations."""

    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not any(settings.data_dir.iterdir()):
            with suppress(PermissionError):  # a mounted volume may belong to someone else
                settings.data_dir.chmod(0o700)
        self.settings = settings
        self.database = Database(settings)
        self.database.migrate()
        self.scratch = Scratch(settings.data_dir)
        self.blobs = open_blobs(settings)
        self.bell = Bell(self.database, self.scratch)
        self.eraser = Eraser(self.database, self.blobs)
        self.uploads = Uploads(self.database, self.blobs, self.eraser)
        self.audits = Audits(self.database, self.blobs, self.eraser, self.bell)
        self.projects = Projects(self.database, settings)
        self.workers = Workers(self.database)
        self.clear_away_the_dead()

    def clear_away_the_dead(self) -> None:
        """A process that died on this machine need not wait for its heartbeat to run out."""
        if dead := self.scratch.sweep():
            self.workers.retire(dead)

    def close(self) -> None:
        self.scratch.close()
        self.database.engine.dispose()
