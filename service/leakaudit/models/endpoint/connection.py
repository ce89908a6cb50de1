"""One request to an endpoint, repeated for as long as that may help.

It goes through httpx's transport and not its client, which is what would log the URL with its
secrets, follow redirects, and take proxies and passwords from the environment. No error quotes a
reply, because servers echo rows and keys.
"""

import asyncio
import base64
import email.utils
import ssl
import time
from contextlib import aclosing, suppress
from http import HTTPStatus
from typing import Any

import httpx
import pydantic_core

from leakaudit.core.errors import EndpointError
from leakaudit.models.endpoint.spec import Endpoint

FIRST_WAIT_SECONDS = 0.1
MAX_BACKOFF_SECONDS = 30
MAX_WAIT_SECONDS = 600
CONNECT_SECONDS = 10
RETRIES_BEFORE_ANY_ANSWER = 3
"""An endpoint that has never worked is more likely mistyped than restarting."""

_BUSY = {429, 503}
_FAULTS = {408, 500, 502, 504}
_REFUSED_BODY = {400, 413, 415, 422}
_ADVICE = {
    401: "Give its credentials in `endpoint.headers`.",
    403: "Check the credentials in `endpoint.headers`.",
    404: "Check the URL's path.",
    405: "Check the URL's path.",
    429: "Lower `endpoint.concurrency`, raise `endpoint.retries`, or try later.",
    503: "Check that its model is loaded, or try later.",
}
_USUAL_ADVICE = (
    "Its log will say why. Check `endpoint.protocol`, and that `features` lists just the model's "
    "inputs, in its order."
)
_NO_SERVER = "could not be reached. Check the URL, and that the server is running."
_NO_TLS = (
    "could not be reached over TLS. Check the URL's scheme, and name any private certificate "
    "authority in SSL_CERT_FILE."
)
_HUNG_UP = (
    "closed the connection without a whole reply. Check its log and the URL's scheme, or set "
    "`endpoint.batch_size`."
)


class Failure(EndpointError):
    """A request that failed, and what might yet succeed."""

    def __init__(
        self, code: str, detail: str, *, status: int | None = None, wait: float | None = None
    ) -> None:
        super().__init__(code, detail)
        self.status, self.wait = status, wait

    @property
    def shrink_by(self) -> int | None:
        """How many times smaller a batch is worth trying."""
        if self.code == "endpoint_timeout" or self.status == 504:
            return 16  # each try is slow
        return 2 if self.code == "reply_too_large" or self.status in _REFUSED_BODY else None

    @property
    def blames_form(self) -> bool:
        return self.code == "endpoint_hung_up" or self.status in {*_REFUSED_BODY, 404, 500}

    @property
    def may_pass(self) -> bool:
        lost = self.code in ("endpoint_unreachable", "endpoint_hung_up")
        return lost or self.status in _BUSY | _FAULTS

    def public(self, note: str = "") -> EndpointError:
        return EndpointError(self.code, self.detail + note)


class Connection:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._address = address = endpoint.address
        self._url = httpx.URL(f"{address}?{address.query}".removesuffix("?"))
        self._headers = httpx.Headers(
            {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        )
        if address.credentials is not None:
            encoded = base64.b64encode(address.credentials.encode()).decode()
            self._headers["Authorization"] = f"Basic {encoded}"
        for name, value in endpoint.headers.items():
            self._headers[name] = value.get_secret_value().strip()
        self._transport = httpx.AsyncHTTPTransport(
            # Plain HTTP has no use for the certificates, which are slow to load.
            verify=address.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            limits=httpx.Limits(max_keepalive_connections=endpoint.concurrency),
        )
        self._slots = asyncio.Semaphore(endpoint.concurrency)
        self._answered = 0
        self._quiet_until = 0.0

    async def post(self, body: bytes) -> Any:
        retries = 0
        async with self._slots:
            while True:
                while (pause := self._quiet_until - time.monotonic()) > 0:
                    await asyncio.sleep(pause)
                answered = self._answered
                try:
                    return await self._post_once(body)
                except Failure as failure:
                    if not failure.may_pass or retries >= self._patience(failure):
                        raise
                    backoff = min(FIRST_WAIT_SECONDS * 2**retries, MAX_BACKOFF_SECONDS)
                    wait = backoff if failure.wait is None else failure.wait
                # The server's trouble is not this request's alone, so every request waits.
                self._quiet_until = max(self._quiet_until, time.monotonic() + wait)
                await asyncio.sleep(wait)
                retries = retries + 1 if answered == self._answered else 1

    def _patience(self, failure: Failure) -> int:
        if self._answered or failure.status in _BUSY:
            return self._endpoint.retries
        return min(self._endpoint.retries, RETRIES_BEFORE_ANY_ANSWER)

    async def _post_once(self, body: bytes) -> Any:
        seconds = self._endpoint.timeout_seconds
        timeout = {"timeout": {"connect": min(CONNECT_SECONDS, seconds / 2)}}
        request = httpx.Request(
            "POST", self._url, headers=self._headers, content=body, extensions=timeout
        )
        try:
            async with asyncio.timeout(seconds):
                response = await self._transport.handle_async_request(request)
                async with aclosing(response):
                    content = await self._content(response)
        except TimeoutError:
            code = "endpoint_timeout"
            what = f"did not answer within {seconds:g} seconds. Raise `endpoint.timeout_seconds`."
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            code, what = "endpoint_unreachable", _NO_TLS if "SSL" in str(error) else _NO_SERVER
        except (httpx.TransportError, OSError):
            code, what = "endpoint_hung_up", _HUNG_UP
        else:
            return self._parse(content)
        raise Failure(code, f"The endpoint {self._address} {what}")

    async def _content(self, response: httpx.Response) -> bytearray:
        if not response.is_success:
            raise self._refusal(response)
        content = bytearray()
        async for chunk in response.aiter_raw():
            content += chunk
            if len(content) > self._endpoint.max_reply_bytes:
                raise Failure(
                    "reply_too_large",
                    f"The endpoint's reply is over {self._endpoint.max_reply_bytes:,} bytes, the "
                    "limit `endpoint.max_reply_bytes`.",
                )
        return content

    def _parse(self, content: bytearray) -> Any:
        self._answered += 1
        with suppress(ValueError):
            return pydantic_core.from_json(content)
        raise EndpointError(
            "bad_reply", f"The endpoint {self._address} did not answer in JSON. Check the URL."
        )

    def _refusal(self, response: httpx.Response) -> EndpointError:
        status = response.status_code
        phrase = next((f" ({known.phrase})" for known in HTTPStatus if known == status), "")
        said = f"The endpoint {self._address} answered {status}{phrase}."
        wait = _retry_after(response.headers.get("Retry-After", ""))
        if wait is not None and wait > MAX_WAIT_SECONDS:
            return EndpointError("endpoint_refused", f"{said} It asks for a long wait. Try later.")
        advice = _ADVICE.get(status, _USUAL_ADVICE)
        if response.is_redirect:
            advice = "Redirects are not followed: give the final URL."
        return Failure("endpoint_refused", f"{said} {advice}", status=status, wait=wait)

    async def close(self) -> None:
        await self._transport.aclose()


def _retry_after(header: str) -> float | None:
    """Seconds to wait, from a number of them or a date."""
    with suppress(ValueError):
        return max(0.0, float(header))
    with suppress(OverflowError, ValueError):
        return max(0.0, email.utils.parsedate_to_datetime(header).timestamp() - time.time())
    return None
