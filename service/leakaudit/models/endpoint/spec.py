"""Where an endpoint is and how to talk to it."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt, SecretStr, field_validator

from leakaudit.core.schema import Strict, Value
from leakaudit.models.endpoint.address import Address
from leakaudit.models.endpoint.protocols import NAMES

_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_HEADER_VALUE = re.compile(r"[\t -~]*")
_FRAMING = {"content-length", "transfer-encoding", "connection", "upgrade"}

FieldPath = Annotated[str, Field(min_length=1, max_length=200)]


class Endpoint(Strict):
    url: SecretStr
    """Its credentials and query are secret, like the headers."""
    protocol: Literal[NAMES] = "mlflow"  # type: ignore[valid-type]
    headers: dict[str, SecretStr] = {}
    classes: list[Value] = []
    """The class of each output column, in order."""
    layout: Literal["named", "positional"] | None = None
    """Whether rows are sent with column names. Default: with, unless the server refuses them."""
    request_field: FieldPath | None = None
    """`json`: where the rows go, as a dotted path. `v2`: the name of a single input tensor."""
    reply_field: FieldPath | None = None
    """Where the answers are, as a dotted path. `v2`: the name of the output."""
    batch_size: PositiveInt | None = None
    """The most rows in one request. Default: what fits in 800 kB, and fewer if that is refused."""
    concurrency: Annotated[int, Field(ge=1, le=64)] = 4
    """The most requests in flight."""
    timeout_seconds: Annotated[float, Field(gt=0, le=3600)] = 60
    """For one request and the whole of its reply."""
    retries: Annotated[NonNegativeInt, Field(le=100)] = 8
    """How often a request is repeated while the server answers no other."""
    max_queries: PositiveInt | None = None
    """The most rows that the audit may ask about."""
    max_reply_bytes: Annotated[int, Field(gt=0, le=2**28)] = 2**26

    @field_validator("url")
    @classmethod
    def _is_url(cls, url: SecretStr) -> SecretStr:
        Address.parse(url.get_secret_value())
        return url

    @field_validator("headers")
    @classmethod
    def _are_headers(cls, headers: dict[str, SecretStr]) -> dict[str, SecretStr]:
        for name, value in headers.items():
            if not _HEADER_NAME.fullmatch(name) or name.lower() in _FRAMING:
                raise ValueError("a header's name is one word, and not one that frames the request")
            if not _HEADER_VALUE.fullmatch(value.get_secret_value().strip()):
                raise ValueError("a header's value is one line of ASCII")
        return headers

    @property
    def address(self) -> Address:
        return Address.parse(self.url.get_secret_value())

    def public(self) -> dict[str, Any]:
        """As JSON, without secrets."""
        settings = self.model_dump(mode="json", exclude={"url", "headers"})
        return {"url": str(self.address), **settings}

    def own_pattern(self) -> str:
        """The allow-list pattern that admits just this endpoint."""
        return f"{self.address.scheme}://{self.address.authority}"
