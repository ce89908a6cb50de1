"""Prints the OpenAPI description: `python -m leakaudit.api.spec > openapi/openapi.json`."""

import json

from leakaudit.api.app import create_app


def spec_text() -> str:
    return json.dumps(create_app().openapi(), indent=2) + "\n"


if __name__ == "__main__":
    print(spec_text(), end="")
