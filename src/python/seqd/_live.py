"""Fetches the record of an open session, in the caller's thread.

A call takes an idle connection, or opens one, and leaves it for the next. So threads never wait for
each other or share the sender's connection, and there are as many as there were calls at once.
"""

import contextlib
import numbers
import time
import uuid
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import quote, urlencode

import urllib3
from urllib3.connection import HTTPConnection

from seqd._connection import (
    NETWORK_ERRORS,
    Address,
    Failure,
    Reply,
    authorization,
    backoff,
    leave_to_parent,
)
from seqd._send_errors import Unavailable

Key = str | bytes | int | uuid.UUID

_PROTOBUF = "application/x-protobuf"
# Any other 404 is about the stream or the route, and must not pass for a visitor who is not there.
_NO_SESSION = "this key has no open session"


@dataclass(frozen=True)
class Request:
    target: str
    is_snapshot: bool

    def after_doubt(self, failure: Failure) -> Failure:
        """For a try that the server may have carried out. A snapshot would then be kept twice."""
        if not self.is_snapshot:
            return failure
        cause = f"{failure.cause}. The snapshot may have been kept, so it was not tried again"
        return Failure(cause, is_permanent=True)


class LiveRoutes:
    """The routes that read one stream's sessions. Threads may share it."""

    def __init__(self, address: Address, token: str | None, timeout: float) -> None:
        self._address = address
        self._timeout = timeout
        self._authorization = authorization("read_token", token)
        self._idle: deque[HTTPConnection] = deque()  # needs no lock, which a fork could leave held
        self._is_closed = False

    def make_request(self, key: Key, last: int | None, snapshot_id: str | None) -> Request:
        if not self._authorization:
            raise ValueError("give the client a read_token: one of the stream's `live.tokens`")
        given = {"id": snapshot_id, "last": last}
        query = urlencode({name: value for name, value in given.items() if value is not None})
        route = "" if snapshot_id is None else "/snapshot"
        target = f"{self._address.path}/sessions/{_quote_key(key)}{route}?{query}"
        return Request(target.removesuffix("?"), is_snapshot=snapshot_id is not None)

    def fetch(self, request: Request) -> bytes | None:
        """Tries until `timeout`. None means that the key has no open session."""
        deadline, pauses = time.monotonic() + self._timeout, backoff()
        left = self._timeout
        while isinstance(outcome := self._try(request, left), Failure):
            pause = max(outcome.retry_after, next(pauses))
            left = deadline - time.monotonic() - pause
            if outcome.is_permanent or left <= 0:
                raise Unavailable(f"{self._address.url}/sessions gave no record: {outcome.cause}")
            time.sleep(pause)
        return outcome

    def close(self) -> None:
        """A connection that is in use is closed when its call ends."""
        self._is_closed = True
        for connection in self._take_idle():
            connection.close()

    def leave_to_parent(self) -> None:
        """After a fork."""
        for connection in self._take_idle():
            leave_to_parent(connection)

    def _try(self, request: Request, timeout: float) -> bytes | Failure | None:
        connection = self._connect(timeout)
        if isinstance(connection, Failure):
            return connection
        method = "POST" if request.is_snapshot else "GET"
        headers = {"Accept": _PROTOBUF, **self._authorization}
        try:
            connection.request(method, request.target, headers=headers)
            response = connection.getresponse()
        except BaseException as error:  # after Ctrl-C too, a reply may still come on it
            connection.close()
            if not isinstance(error, NETWORK_ERRORS):
                raise
            return request.after_doubt(Failure(f"no reply: {error!r}"))
        self._idle.append(connection)
        if self._is_closed:
            self.close()
        return _interpret(response, request)

    def _connect(self, timeout: float) -> HTTPConnection | Failure:
        for connection in self._take_idle():
            if connection.is_connected:
                connection.timeout = timeout
                return connection
            connection.close()
        return self._address.connect(timeout)

    def _take_idle(self) -> Iterator[HTTPConnection]:
        """The latest comes first, since the server is least likely to have closed it."""
        with contextlib.suppress(IndexError):
            while True:
                yield self._idle.pop()


def _quote_key(key: Key) -> str:
    if isinstance(key, bool) or not isinstance(key, str | bytes | numbers.Integral | uuid.UUID):
        raise TypeError(f"key: expected text or an integer, got {type(key).__name__}")
    if not (quoted := quote(key if isinstance(key, bytes) else str(key), safe="")):
        raise ValueError("key: it is empty")
    return quoted


def _interpret(response: urllib3.BaseHTTPResponse, request: Request) -> bytes | Failure | None:
    if response.status == 200 and response.headers.get("Content-Type") == _PROTOBUF:
        return response.data
    reply = Reply(response)
    if reply.status == 404 and reply.message == _NO_SESSION:
        return None
    if reply.status in (400, 413) and "error" in reply.fields:
        raise ValueError(reply.message)
    failure = reply.as_failure("a record")
    return failure if reply.stored_nothing else request.after_doubt(failure)
