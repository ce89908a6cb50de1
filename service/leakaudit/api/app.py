"""The application: its routes, error replies and pages."""

from fastapi import FastAPI

from leakaudit import __version__
from leakaudit.api import problems, web
from leakaudit.api.audits import adversaries, audits
from leakaudit.api.health import health
from leakaudit.api.observer import Observer
from leakaudit.api.openapi import Application
from leakaudit.api.results import results
from leakaudit.api.uploads import datasets, models

DESCRIPTION = """\
Measure how much a model gives away about the people it was trained on.

Upload a model, its training rows (the candidates) and rows that it never saw (the holdout). \
Then create an audit from their ids, wait for it, and get its report.
"""


def create_app(root_path: str = "") -> FastAPI:
    """Before it serves, set `state.parts`."""
    app = Application(
        title="leakaudit",
        version=__version__,
        description=DESCRIPTION,
        license_info={"name": "Apache 2.0", "identifier": "Apache-2.0"},
        docs_url=None,  # FastAPI's pages load scripts from other hosts
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    for router in (models, datasets, audits, results, adversaries, health):
        app.include_router(router)
    problems.install(app)
    web.install(app)
    app.add_middleware(Observer, root_path=root_path)
    return app
