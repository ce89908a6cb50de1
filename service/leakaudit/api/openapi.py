"""FastAPI's OpenAPI description, adjusted so that generators make good clients of it."""

from typing import Any, get_args

from fastapi import FastAPI

from leakaudit.core.schema import Access, Task
from leakaudit.engine.report import Verdict
from leakaudit.store.records import Status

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
