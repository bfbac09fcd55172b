"""One try at posting a batch to a stream, and what its outcome means.

Exactly-once rests on knowing whether a request that failed was sent whole. Only one thread may post
at a time.
"""

import contextlib
import ssl
import uuid
from dataclasses import dataclass, field
from typing import Any

from urllib3.connection import HTTPConnection

from seqd._connection import (
    NETWORK_ERRORS,
    Address,
    Failure,
    Reply,
    authorization,
    leave_to_parent,
)

# A reply can name this many rejections, and so all of a batch's.
BATCH_EVENTS_MAX = 1000
# No server refuses a body this small for its size without saying so.
_SMALL_BODY_BYTES = 64 << 10
_DOUBT = ", though an earlier try may have been stored"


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


class Endpoint:
    """The events route of one stream. After a `Failure`, the same batch has to be sent again."""

    def __init__(self, address: Address, token: str | None, timeout: float) -> None:
        self.url = f"{address.url}/events"
        self._address = address
        self._timeout = timeout
        self._headers = {"Content-Type": "application/x-ndjson", **authorization("token", token)}
        self._connection: HTTPConnection | None = None

    def post(self, batch: Batch) -> Receipt | TooLarge | Failure:
        """Makes one try, and notes in the batch if it may have been stored with no receipt."""
        connection = self._connect()
        if isinstance(connection, Failure):
            return connection

        is_sent = False
        try:
            # A server that refuses a body may reply and close without reading it.
            with contextlib.suppress(ConnectionError, ssl.SSLEOFError):
                headers = {**self._headers, "Idempotency-Key": batch.key}
                target = f"{self._address.path}/events?max_errors={BATCH_EVENTS_MAX}"
                connection.request("POST", target, b"".join(batch.lines), headers)
                is_sent = True
            response = connection.getresponse()
        except NETWORK_ERRORS as error:
            self.close()
            batch.may_be_stored |= is_sent
            if not batch.may_be_stored and len(batch.lines) > 1 and batch.size > _SMALL_BODY_BYTES:
                return TooLarge()
            return Failure(f"no reply to a request of {batch.size} bytes: {error!r}")
        if not is_sent:
            self.close()
        return _interpret(Reply(response), batch, self._timeout)

    def close(self) -> None:
        """Closes the connection. The next post opens another."""
        connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def leave_to_parent(self) -> None:
        """After a fork."""
        connection, self._connection = self._connection, None
        if connection:
            leave_to_parent(connection)

    def _connect(self) -> HTTPConnection | Failure:
        if self._connection and self._connection.is_connected:
            return self._connection
        self.close()
        connection = self._address.connect(self._timeout)
        if not isinstance(connection, Failure):
            self._connection = connection
        return connection


def _interpret(reply: Reply, batch: Batch, timeout: float) -> Receipt | TooLarge | Failure:
    # So long a wait for one session key would make the client unavailable for all the others.
    is_final = reply.status in (200, 400) or (reply.status == 429 and reply.retry_after >= timeout)
    if is_final and (receipt := _parse_receipt(reply.fields, len(batch.lines))):
        for error in receipt.errors:
            if error.is_over_rate and batch.may_be_stored:
                error.message += _DOUBT
        return receipt
    if reply.status == 413:
        return _interpret_too_large(batch, str(reply))
    batch.may_be_stored |= not reply.stored_nothing
    return reply.as_failure("seqd's receipt for these events")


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
