"""The API's process."""

import asyncio
import gc
import socket
import sys
from importlib import import_module

import uvicorn

from leakaudit.api.app import create_app
from leakaudit.api.parts import Parts
from leakaudit.api.waiting import Waiters
from leakaudit.jobs.intake import Intake
from leakaudit.jobs.logs import log
from leakaudit.jobs.process import open_store
from leakaudit.settings import Settings
from leakaudit.store import Store

KEEP_ALIVE_SECONDS = 75  # longer than proxies keep an idle connection, so they close it first


class Server(uvicorn.Server):
    def __init__(self, parts: Parts) -> None:
        settings = parts.store.settings
        app = create_app(settings.root_path)
        app.state.parts = parts
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            lifespan="off",
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=settings.stop_seconds,
        )
        super().__init__(config)
        self._parts = parts

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        loop, wake = asyncio.get_running_loop(), self._parts.waiters.wake
        self._parts.store.bell.listen(lambda audit_id: loop.call_soon_threadsafe(wake, audit_id))
        await super().startup(sockets)
        gc.freeze()  # or full collections, over all that was imported, would stall replies
        host, port, *_ = self.servers[0].sockets[0].getsockname()
        host = f"[{host}]" if ":" in host else host
        print(f"leakaudit is listening on http://{host}:{port}", flush=True)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._parts.waiters.release()
        await super().shutdown(sockets)


def serve(settings: Settings, listener: socket.socket) -> None:
    """Answer calls until SIGTERM or SIGINT."""
    store = open_store(settings)
    try:
        import_module("duckdb")  # now, rather than during the first upload of a table
        if settings.api_key is None and not store.projects.list_keys():
            _offer_first_key(store)
        Server(Parts(store, Intake(store), Waiters())).run([listener])
    finally:
        store.close()


def _offer_first_key(store: Store) -> None:
    if not sys.stdout.isatty():  # it would land in a log
        log.warning("No key yet. Set LEAKAUDIT_API_KEY, or run `leakaudit keys create`.")
        return
    _, key = store.projects.create_key(name="first key")
    print(f"Your key, which is shown only this once:\n\n  export LEAKAUDIT_API_KEY={key}\n")
