"""The OpenAPI document, arranged for the API docs page."""

import json
from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup

Json = dict[str, Any]

_BOUNDS = {
    "minimum": "≥",
    "exclusiveMinimum": ">",
    "maximum": "≤",
    "exclusiveMaximum": "<",
    "minItems": "items ≥",
    "maxItems": "items ≤",
    "maxLength": "length ≤",
}


def operations(spec: Json) -> dict[str, list[Json]]:
    """The operations under each tag, each with its method and path."""
    tagged: dict[str, list[Json]] = {}
    for path, methods in spec["paths"].items():
        for method, operation in methods.items():
            tag = operation.get("tags", ["other"])[0]
            tagged.setdefault(tag, []).append(operation | {"method": method.upper(), "path": path})
    return tagged


def schema_name(schema: Json) -> str:
    return str(schema["$ref"]).rpartition("/")[2]


def resolve(spec: Json, schema: Json) -> Json:
    return spec["components"]["schemas"][schema_name(schema)] if "$ref" in schema else schema


def bounds(schema: Json) -> str:
    return ", ".join(f"{sign} {schema[key]:.16g}" for key, sign in _BOUNDS.items() if key in schema)


def example(media: Json) -> str:
    """A request body to start from."""
    given = [one["value"] for one in media.get("examples", {}).values()]
    return json.dumps(given[0] if given else {}, indent=2)


def prose(markdown: str | None) -> Markup:
    return Markup(MarkdownIt("js-default").render(markdown or ""))
