"""One try at posting a batch to a stream, and what its outcome means.

This uses a bare connection and no pool, because exactly-once rests on knowing whether a request
that failed was sent whole. Only one thread may post at a time.
"""

import contextlib
import http.client
import json
import re
import socket
import ssl
import uuid
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection

# A reply can name this many rejections, and so all of a batch's.
BATCH_EVENTS_MAX = 1000
# No server refuses a body this small for its size without saying so.
_SMALL_BODY_BYTES = 64 << 10
_DOUBT = ", though an earlier try may have been stored"
_NETWORK_ERRORS = (OSError, http.client.HTTPException, urllib3.exceptions.HTTPError)


@dataclass
class Batch:
    """The server knows a retry by its key and its bytes, so neither ever changes."""

    lines: list[bytes]
    key: str = field(default_factory=lambda: str(uuid.uuid4()))
    may_be_stored: bool = False

    @property
    def size(self) -> int:
        return sum(map(len, self.lines))


@dataclass
class Remark:
    """Why one event was rejected, or a warning about it."""

    index: int
    field: str
    message: str
    is_over_rate: bool = False

    def __str__(self) -> str:
        subject = "rate" if self.is_over_rate else self.field
        return f"{subject}: {self.message}" if subject else self.message


@dataclass
class Receipt:
    """Each event of the batch was stored or rejected. The lists may be cut short."""

    rejected: int
    errors: list[Remark]
    warnings: list[Remark]


@dataclass
class TooLarge:
    """No try of the batch was stored, so its events can go into smaller ones."""


@dataclass
class Failure:
    """The same batch has to be sent again."""

    cause: str
    is_permanent: bool = False  # waiting alone will not help
    retry_after: float = 0


class Endpoint:
    """The events route of one stream."""

    def __init__(
        self, url: str, stream: str, token: str | None, timeout: float, tls: ssl.SSLContext | None
    ) -> None:
        parts = _parse_url(url)
        if not re.fullmatch(r"[A-Za-z]\w*", stream, re.ASCII):
            raise ValueError(f"stream {stream!r}: a name is a letter, then letters, digits or _")
        if token is not None and not re.fullmatch("[!-~]{1,256}", token):
            raise ValueError("token: expected None, or 1 to 256 ASCII characters and no spaces")
        if tls and parts.scheme != "https":
            raise ValueError("ssl_context needs a url that starts with https://")
        self._path = f"{(parts.path or '').rstrip('/')}/v1/streams/{quote(stream)}/events"
        self.url = f"{parts.scheme}://{parts.netloc}{self._path}"
        self._host = str(parts.host).strip("[]")
        self._port = parts.port or (443 if parts.scheme == "https" else 80)
        self._tls = (tls or ssl.create_default_context()) if parts.scheme == "https" else None
        self._timeout = timeout
        self._headers = {"Content-Type": "application/x-ndjson"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        self._connection: HTTPConnection | None = None
        self._has_connected = False

    def post(self, batch: Batch) -> Receipt | TooLarge | Failure:
        """Makes one try, and notes in the batch if it may have been stored with no receipt."""
        try:
            connection = self._connect()
        except _NETWORK_ERRORS as error:
            return Failure(f"cannot connect: {error.__cause__ or error}", self._is_hopeless(error))

        is_sent = False
        try:
            # A server that refuses a body may reply and close without reading it.
            with contextlib.suppress(ConnectionError, ssl.SSLEOFError):
                headers = {**self._headers, "Idempotency-Key": batch.key}
                target = f"{self._path}?max_errors={BATCH_EVENTS_MAX}"
                connection.request("POST", target, b"".join(batch.lines), headers)
                is_sent = True
            response = connection.getresponse()
        except _NETWORK_ERRORS as error:
            self.close()
            batch.may_be_stored |= is_sent
            if not batch.may_be_stored and len(batch.lines) > 1 and batch.size > _SMALL_BODY_BYTES:
                return TooLarge()
            return Failure(f"no reply to a request of {batch.size} bytes: {error!r}")
        if not is_sent:
            self.close()
        return _interpret(response, batch, self._timeout)

    def close(self) -> None:
        """Closes the connection. The next post opens another."""
        connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def leave_to_parent(self) -> None:
        """After a fork. `close` could wait for a lock that a thread of the parent held."""
        connection, self._connection = self._connection, None
        if connection and connection.sock:
            connection.sock.close()

    def _connect(self) -> HTTPConnection:
        if self._connection and self._connection.is_connected:
            return self._connection
        self.close()
        address = self._host, self._port
        self._connection = (
            HTTPSConnection(*address, timeout=self._timeout, ssl_context=self._tls)
            if self._tls
            else HTTPConnection(*address, timeout=self._timeout)
        )
        try:
            self._connection.connect()
        except _NETWORK_ERRORS:
            self.close()
            raise
        self._has_connected = True
        return self._connection

    def _is_hopeless(self, error: Exception) -> bool:
        """Whether a failure to connect comes from a setting, and not from an outage."""
        if isinstance(error.__cause__, socket.gaierror):
            # A name that has worked may be gone only while its server restarts.
            return error.__cause__.errno == socket.EAI_NONAME and not self._has_connected
        is_cut = isinstance(error, ssl.SSLEOFError | ssl.SSLZeroReturnError | ssl.SSLSyscallError)
        return isinstance(error, ssl.SSLError) and not is_cut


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


def _interpret(
    response: urllib3.BaseHTTPResponse, batch: Batch, timeout: float
) -> Receipt | TooLarge | Failure:
    status = response.status
    reply = _parse_object(response.data)
    # So long a wait for one session key would make the client unavailable for all the others.
    is_final = status in (200, 400) or (status == 429 and _parse_retry_after(response) >= timeout)
    if is_final and (receipt := _parse_receipt(reply, len(batch.lines))):
        for error in receipt.errors:
            if error.is_over_rate and batch.may_be_stored:
                error.message += _DOUBT
        return receipt
    text = str(reply.get("error") or response.data[:200].decode(errors="replace"))
    cause = f"status {status}: {text!r}"
    if status == 413:
        return _interpret_too_large(batch, cause)
    # seqd's own 503 means that nothing was stored, unless Kafka failed it. A proxy's says nothing.
    is_refusal = status == 503 and "error" in reply and "Kafka" not in text
    batch.may_be_stored |= not (300 <= status < 500 or is_refusal)
    if status in (408, 429) or status >= 500:
        return Failure(cause, retry_after=_parse_retry_after(response))
    if status < 300:
        cause = f"the reply is not seqd's receipt for these events: {cause}"
    elif location := response.headers.get("Location"):
        cause = f"status {status} redirects to {location!r}; give the client the new address"
    return Failure(cause, is_permanent=True)


def _interpret_too_large(batch: Batch, cause: str) -> Receipt | TooLarge | Failure:
    """This try stored nothing, but an earlier one may have met a higher limit. The server would
    not know the parts of that batch for retries, whatever their keys."""
    if len(batch.lines) == 1:
        doubt = _DOUBT if batch.may_be_stored else ""
        message = f"the event is too large ({batch.size} bytes){doubt}: {cause}"
        return Receipt(1, [Remark(0, "", message)], [])
    if not batch.may_be_stored:
        return TooLarge()
    return Failure(
        f"{cause}. An earlier try of these {len(batch.lines)} events may have been stored, so "
        f"dividing them could store them twice; let the server take {batch.size} bytes",
        is_permanent=True,
    )


def _parse_object(body: bytes) -> dict[str, Any]:
    try:
        reply = json.loads(body)
    except ValueError:
        return {}
    return reply if isinstance(reply, dict) else {}


def _parse_remark(remark: dict[str, Any]) -> Remark:
    return Remark(
        remark["index"], remark["field"], remark["message"], remark.get("reason") == "rate"
    )


def _parse_receipt(reply: dict[str, Any], count: int) -> Receipt | None:
    """None unless the reply accounts for exactly `count` events."""
    try:
        errors, warnings = (
            [_parse_remark(each) for each in remarks]
            for remarks in (reply["errors"], reply.get("warnings", []))
        )
        is_sound = (
            reply["accepted"] + reply["rejected"] == count
            and len(errors) <= reply["rejected"]
            and all(0 <= error.index < count for error in errors)
        )
    except (KeyError, TypeError):
        return None
    return Receipt(reply["rejected"], errors, warnings) if is_sound else None


def _parse_retry_after(response: urllib3.BaseHTTPResponse) -> float:
    try:
        return urllib3.Retry().get_retry_after(response) or 0
    except (urllib3.exceptions.InvalidHeader, ValueError):
        return 0
