"""From command-line options and a request file to one checked request."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from leakaudit.core.errors import RequestError
from leakaudit.engine.request import Options, parse
from leakaudit.models.endpoint.spec import Endpoint


@dataclass(frozen=True)
class Commission:
    model: Path | Endpoint | None
    candidates: Path
    holdout: Path
    options: Options
    fields: dict[str, Any]
    """As given, secrets included, for a service to read."""


def commission(
    *,
    model: Path | None,
    tables: tuple[Path, Path],
    fields: dict[str, Any],
    request: Path | None = None,
    settings: Sequence[str] = (),
) -> Commission:
    """`fields` go over `settings`, and those over the request file."""
    fields = reduce(_merged, [*map(_setting, settings), fields], _read(request) if request else {})
    options = parse(Options, {name: value for name, value in fields.items() if name != "endpoint"})
    endpoint = fields.get("endpoint")
    if sum(part is not None for part in (model, endpoint, options.predictions)) != 1:
        raise RequestError(
            "one_model",
            "Give exactly one of a model file, an endpoint's URL and --prediction columns. "
            "--protocol and --header-env go with a URL.",
        )
    if model is not None and not model.is_file():
        advice = " Zip an MLflow model's folder first." if model.is_dir() else ""
        raise RequestError("unreadable_file", f"There is no model file at {model}.{advice}")
    source = model if endpoint is None else parse(Endpoint, endpoint)
    return Commission(source, *tables, options, fields)


def headers_from_environment(pairs: list[str]) -> dict[str, str]:
    headers = {}
    for pair in pairs:
        name, _, variable = pair.partition("=")
        if variable not in os.environ:  # what was typed may be the secret itself, so is not shown
            raise RequestError(
                "missing_variable",
                "--header-env takes NAME=VARIABLE, where VARIABLE names an environment variable "
                "that holds the header's value. One of those given is not set.",
            )
        headers[name] = os.environ[variable]
    return headers


def _read(path: Path) -> dict[str, Any]:
    try:
        fields = json.loads(path.read_bytes())
    except ValueError as error:
        raise RequestError("invalid_request", f"{path} is not valid JSON: {error}.") from None
    if not isinstance(fields, dict):
        raise RequestError("invalid_request", f"{path} must hold one JSON object.")
    return fields


def _setting(text: str) -> dict[str, Any]:
    """`a.b=1` as {"a": {"b": 1}}. A value that is not JSON is text."""
    path, equals, written = text.partition("=")
    if not equals:
        raise RequestError("invalid_request", "--set takes FIELD=VALUE, such as seed=1.")
    value: Any = written
    with suppress(ValueError):
        value = json.loads(written)
    *parents, name = path.split(".")
    return reduce(lambda inner, parent: {parent: inner}, reversed(parents), {name: value})


def _merged(base: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, value in given.items():
        if isinstance(value, dict):
            below = base.get(name)
            value = _merged(below if isinstance(below, dict) else {}, value) or None
        if value is not None:
            merged[name] = value
    return merged
