"""Where an endpoint is and how to talk to it."""

from typing import Literal

from pydantic import SecretStr

from leakaudit.core.schema import Strict, Value


class Endpoint(Strict):
    url: SecretStr
    """Its credentials and query are secret, like the headers."""
    protocol: Literal["mlflow", "v2", "v1", "json"] = "mlflow"
    headers: dict[str, SecretStr] = {}
    classes: list[Value] = []
    """The class of each output column, in order."""
