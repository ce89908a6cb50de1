"""What the API's process and a worker's do first."""

import os
import tempfile

from leakaudit.jobs import logs
from leakaudit.settings import Settings
from leakaudit.store import Store
from leakaudit.store.errors import explaining_outages


def open_store(settings: Settings) -> Store:
    os.umask(0o077)
    logs.configure(settings.log_level)
    with explaining_outages():
        store = Store(settings)
    # Libraries' temporary copies of users' files then go with the process, however it ends.
    tempfile.tempdir = os.environ["TMPDIR"] = str(store.scratch.path)
    return store
