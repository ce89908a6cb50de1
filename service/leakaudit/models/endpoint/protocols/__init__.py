"""The ways to ask a prediction server. Adding one is a module and a line here."""

from leakaudit.models.endpoint.protocols import mlflow, plain_json, v1, v2
from leakaudit.models.endpoint.protocols.wire import Protocol

PROTOCOLS: dict[str, Protocol] = {"mlflow": mlflow, "v2": v2, "v1": v1, "json": plain_json}
