"""The operator's list of hosts that may be called."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from leakaudit.core.errors import EndpointError
from leakaudit.models.endpoint.address import Address, plain_host
from leakaudit.models.endpoint.spec import Endpoint

# A wildcard only at the front: "10.0.*" would admit 10.0.example.com.
_PATTERN = re.compile(
    r"((?P<scheme>https?)://)?"
    r"(\*|\[(?P<ipv6>[^]]+)\]|(?P<subdomains>\*\.)?(?P<name>[^:/]+))"
    r"(:(\*|(?P<port>[0-9]{1,5})))?/?"
)


@dataclass(frozen=True)
class Pattern:
    """A part that is None admits any."""

    scheme: str | None
    host: str | None
    subdomains: bool
    port: int | None

    @classmethod
    def parse(cls, text: str) -> "Pattern":
        """Raises a ValueError that does not quote the text, which may be a URL with secrets."""
        with suppress(ValueError):
            if parts := _PATTERN.fullmatch(text.strip().lower()):
                host = parts["ipv6"] or parts["name"]
                port = int(parts["port"]) if parts["port"] else None
                if port is None or port < 2**16:
                    host = plain_host(host) if host else None
                    return cls(parts["scheme"], host, bool(parts["subdomains"]), port)
        raise ValueError(
            "write each pattern as host, host:port, *.domain or http://host:port, with no path"
        )

    def admits(self, address: Address) -> bool:
        if self.port not in (None, address.port):
            return False
        if self.subdomains:
            return address.host.endswith(f".{self.host}")
        return self.host in (None, address.host)


def split_patterns(text: str) -> tuple[str, ...]:
    """The patterns in a list with commas or spaces. Raises ValueError if one admits nothing."""
    patterns = tuple(text.replace(",", " ").split())
    for pattern in patterns:
        Pattern.parse(pattern)
    return patterns


def check_allowed(endpoint: Endpoint, allow: Sequence[str]) -> None:
    """Decided from the text alone, before any name is looked up."""
    address = endpoint.address
    schemes = set()
    for text in allow:
        with suppress(ValueError):  # a project's list may have been stored unchecked
            if (pattern := Pattern.parse(text)).admits(address):
                schemes.add(pattern.scheme)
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
