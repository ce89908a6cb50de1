"""The operator's list of hosts that may be called."""

import re
from collections.abc import Sequence

from leakaudit.core.errors import EndpointError
from leakaudit.models.endpoint.address import Address
from leakaudit.models.endpoint.spec import Endpoint

_PATTERN = re.compile(
    r"((?P<scheme>https?)://)?(\[(?P<ipv6>[^]]+)\]|(?P<host>[^:/]+))(:(?P<port>[0-9]+|\*))?/?"
)


def check_allowed(endpoint: Endpoint, allow: Sequence[str]) -> None:
    """Decided from the text alone, before any name is looked up."""
    address = endpoint.address
    patterns = filter(None, (_PATTERN.fullmatch(pattern.strip().lower()) for pattern in allow))
    schemes = {pattern["scheme"] for pattern in patterns if _admits(pattern, address)}
    if not schemes:
        raise EndpointError(
            "endpoint_not_allowed",
            f"Calls to {address.authority} are not allowed. Ask the operator to add it to "
            "LEAKAUDIT_ENDPOINT_ALLOW, or to the project's own list.",
        )
    in_the_clear = "http" in schemes or (address.is_loopback and None in schemes)
    if address.scheme == "http" and not in_the_clear:
        raise EndpointError(
            "endpoint_not_allowed",
            f"Rows would travel to {address.authority} unencrypted. Use https, or ask the operator "
            f"to add {endpoint.own_pattern()} to LEAKAUDIT_ENDPOINT_ALLOW.",
        )


def _admits(pattern: re.Match[str], address: Address) -> bool:
    host = pattern["ipv6"] or pattern["host"]
    # A wildcard only at the front: "10.0.*" would admit 10.0.example.com.
    in_domain = host.startswith("*.") and address.host.endswith(host[1:])
    same_port = pattern["port"] in (None, "*", str(address.port))
    return same_port and (in_domain or host in ("*", address.host))
