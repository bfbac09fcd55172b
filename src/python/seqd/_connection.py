"""What sending and reading share: a stream's address, a connection to it, and seqd's refusals.

These are bare connections and no pool of urllib3's, because whether a request may be tried again
rests on knowing how far it got.
"""

import http.client
import json
import random
import re
import socket
import ssl
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection

NETWORK_ERRORS = (OSError, http.client.HTTPException, urllib3.exceptions.HTTPError)

_BACKOFF_FIRST_S = 0.05
_BACKOFF_MAX_S = 2.0

_jitter = random.SystemRandom()  # leaves the sequence of a program that seeds `random` alone


@dataclass
class Failure:
    """A try did not succeed."""

    cause: str
    is_permanent: bool = False  # waiting alone will not help
    retry_after: float = 0


def backoff() -> Iterator[float]:
    """The seconds to pause after each of a row of failures."""
    longest = _BACKOFF_FIRST_S
    while True:
        yield longest * _jitter.uniform(0.5, 1)
        longest = min(2 * longest, _BACKOFF_MAX_S)


class Address:
    """Where the routes of one stream are. Threads may share it."""

    def __init__(self, url: str, stream: str, tls: ssl.SSLContext | None) -> None:
        parts = _parse_url(url)
        if not re.fullmatch(r"[A-Za-z]\w*", stream, re.ASCII):
            raise ValueError(f"stream {stream!r}: a name is a letter, then letters, digits or _")
        if tls and parts.scheme != "https":
            raise ValueError("ssl_context needs a url that starts with https://")
        self.path = f"{(parts.path or '').rstrip('/')}/v1/streams/{stream}"
        self.url = f"{parts.scheme}://{parts.netloc}{self.path}"
        self._host = str(parts.host).strip("[]")
        self._port = parts.port or (443 if parts.scheme == "https" else 80)
        self._tls = (tls or ssl.create_default_context()) if parts.scheme == "https" else None
        self._has_connected = False

    def connect(self, timeout: float) -> HTTPConnection | Failure:
        connection = (
            HTTPSConnection(self._host, self._port, timeout=timeout, ssl_context=self._tls)
            if self._tls
            else HTTPConnection(self._host, self._port, timeout=timeout)
        )
        try:
            connection.connect()
        except NETWORK_ERRORS as error:
            connection.close()
            return Failure(f"cannot connect: {error.__cause__ or error}", self._is_hopeless(error))
        self._has_connected = True
        return connection

    def _is_hopeless(self, error: Exception) -> bool:
        """Whether a failure to connect comes from a setting, and not from an outage."""
        if isinstance(error.__cause__, socket.gaierror):
            # A name that has worked may be gone only while its server restarts.
            return error.__cause__.errno == socket.EAI_NONAME and not self._has_connected
        is_cut = isinstance(error, ssl.SSLEOFError | ssl.SSLZeroReturnError | ssl.SSLSyscallError)
        return isinstance(error, ssl.SSLError) and not is_cut


def leave_to_parent(connection: HTTPConnection) -> None:
    """After a fork. The connection's `close` could wait for a lock that a parent's thread held."""
    if connection.sock:
        connection.sock.close()


def authorization(argument: str, token: str | None) -> dict[str, str]:
    """The header for a token, if there is one."""
    if token is None:
        return {}
    if not re.fullmatch("[!-~]{1,256}", token):
        raise ValueError(f"{argument}: expected None, or 1 to 256 ASCII characters and no spaces")
    return {"Authorization": f"Bearer {token}"}


class Reply:
    """A response whose body should be a JSON object, but may be anything that a proxy says."""

    def __init__(self, response: urllib3.BaseHTTPResponse) -> None:
        self._response = response
        self.status = response.status
        self.fields = _parse_object(response.data)
        self.message = str(self.fields.get("error") or response.data[:200].decode(errors="replace"))

    def __str__(self) -> str:
        return f"status {self.status}: {self.message!r}"

    @property
    def retry_after(self) -> float:
        try:
            return urllib3.Retry().get_retry_after(self._response) or 0
        except (urllib3.exceptions.InvalidHeader, ValueError):
            return 0

    @property
    def stored_nothing(self) -> bool:
        """seqd's own 503 means that, unless Kafka failed it. A proxy's says nothing."""
        is_refusal = self.status == 503 and "error" in self.fields and "Kafka" not in self.message
        return 300 <= self.status < 500 or is_refusal

    def as_failure(self, expected: str) -> Failure:
        """For a reply that is not what was `expected`."""
        if self.status in (408, 429) or self.status >= 500:
            return Failure(str(self), retry_after=self.retry_after)
        cause = str(self)
        if self.status < 300:
            cause = f"the reply is not {expected}: {cause}"
        elif location := self._response.headers.get("Location"):
            cause = f"status {self.status} redirects to {location!r}; "
            cause += "give the client the new address"
        return Failure(cause, is_permanent=True)


def _parse_url(url: str) -> urllib3.util.Url:
    """The messages leave the URL out, since it may hold a token."""
    expected = "url: expected the server's address, such as http://localhost:8470"
    try:
        parts = urllib3.util.parse_url(url)
    except ValueError:
        raise ValueError(f"{expected}, but its host or port is not valid") from None
    if parts.scheme not in ("http", "https") or not parts.host or parts.port == 0:
        raise ValueError(f"{expected}, with http:// or https:// and a host")
    if parts.auth or parts.query or parts.fragment:
        raise ValueError(f"{expected}, with no user, query or fragment; pass a token as `token`")
    return parts


def _parse_object(body: bytes) -> dict[str, Any]:
    try:
        reply = json.loads(body)
    except ValueError:
        return {}
    return reply if isinstance(reply, dict) else {}
