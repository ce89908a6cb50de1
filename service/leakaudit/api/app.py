"""The application: its routes and its OpenAPI description."""

from typing import Any, get_args

from fastapi import FastAPI

from leakaudit import __version__
from leakaudit.api import problems, web
from leakaudit.api.audits import adversaries, audits
from leakaudit.api.health import health
from leakaudit.api.observer import Observer
from leakaudit.api.results import results
from leakaudit.api.uploads import datasets, models
from leakaudit.core.schema import Access, Task
from leakaudit.engine.report import Verdict
from leakaudit.store.records import Status

DESCRIPTION = """\
Measure how much a model gives away about the people it was trained on.

Upload a model, its training rows (the candidates) and rows that it never saw (the holdout). \
Then create an audit from their ids, wait for it, and get its report.
"""
FILE_UPLOAD = {
    "title": "FileUpload",
    "type": "object",
    # Generators send text unless they see this marker, which FastAPI itself no longer writes.
    "properties": {"file": {"type": "string", "format": "binary"}},
    "required": ["file"],
    "additionalProperties": False,
}
ENUMS = {
    name: {"title": name, "type": "string", "enum": list(get_args(literal))}
    for name, literal in [
        ("Access", Access),
        ("Status", Status),
        ("Task", Task),
        ("Verdict", Verdict),
    ]
}


class Application(FastAPI):
    def openapi(self) -> dict[str, Any]:
        if self.openapi_schema is None:
            self.openapi_schema = _naming_enums(super().openapi())
            self.openapi_schema["components"]["schemas"] |= {"FileUpload": FILE_UPLOAD, **ENUMS}
        return self.openapi_schema


def _naming_enums(part: Any) -> Any:
    """Refer to the shared enums by name, or generators make a type for each use of one."""
    if isinstance(part, list):
        return [_naming_enums(each) for each in part]
    if not isinstance(part, dict):
        return part
    for name, schema in ENUMS.items():
        if part.get("enum") == schema["enum"]:
            own = {key: value for key, value in part.items() if key not in schema}
            return {"$ref": f"#/components/schemas/{name}", **own}
    return {key: _naming_enums(value) for key, value in part.items()}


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
