"""A URL taken apart once, so that the host that is checked is the host that is called."""

import ipaddress
import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

_PORTS = {"http": 80, "https": 443}
_HOST_NAME = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*\.?")


def plain_host(host: str) -> str:
    """A name or an IP address in its one spelling. Raises ValueError for anything else."""
    if "%" in host:  # an IPv6 zone may be any text, so it could pose as a domain
        raise ValueError
    return host if _HOST_NAME.fullmatch(host) else ipaddress.IPv6Address(host).compressed


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int
    path: str
    query: str = field(repr=False)
    credentials: str | None = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> "Address":
        """Raises a ValueError that does not quote the URL."""
        try:
            parts = urlsplit(url.strip())
            host = plain_host(parts.hostname or "")
            port = _PORTS[parts.scheme] if parts.port is None else parts.port
            if parts.scheme not in _PORTS or not url.strip().isprintable():
                raise ValueError
        except (KeyError, ValueError):
            raise ValueError("give a URL such as https://host:port/path") from None
        user = parts.username
        credentials = None if user is None else unquote(f"{user}:{parts.password or ''}")
        return cls(parts.scheme, host, port, parts.path, parts.query, credentials)

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def __str__(self) -> str:
        """The URL without its secrets."""
        authority = self.authority.removesuffix(f":{_PORTS[self.scheme]}")
        return f"{self.scheme}://{authority}{self.path}"
