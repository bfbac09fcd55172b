"""HTTP clients: a well-behaved one, and one that sends exactly the bytes it is given."""

import http.client
import json
import socket
from dataclasses import dataclass
from email.message import Message

from harness.common import PATIENCE_S, ndjson

EVENTS = "/v1/streams/s/events"


@dataclass
class Reply:
    status: int
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def outcome(self):
        """(status, accepted, rejected)"""
        return self.status, self.json.get("accepted"), self.json.get("rejected")


class Client(http.client.HTTPConnection):
    """One kept-alive connection."""

    def __init__(self, port):
        super().__init__("127.0.0.1", port, timeout=PATIENCE_S)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def call(self, method, path, body=None, headers=None):
        """A list goes as NDJSON, a dict as one object, and text or bytes as they are."""
        if isinstance(body, list):
            body = ndjson(body)
        elif isinstance(body, dict):
            body = json.dumps(body)
        self.request(method, path, body.encode() if isinstance(body, str) else body, headers or {})
        response = self.getresponse()
        return Reply(response.status, response.headers, response.read())


class RawClient:
    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), PATIENCE_S)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._input = self.socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._input.close()
        self.socket.close()

    def send(self, data):
        self.socket.sendall(data)

    def reply(self):
        line = self._input.readline()
        assert line.startswith(b"HTTP/1."), f"expected a reply, got {line!r}"
        headers = http.client.parse_headers(self._input)
        body = self._input.read(int(headers.get("Content-Length", 0)))
        return Reply(int(line.split()[1]), headers, body)

    def was_closed(self):
        try:
            return self._input.read(1) == b""
        except ConnectionResetError:
            return True


def head(*headers, path=EVENTS):
    return "\r\n".join([f"POST {path} HTTP/1.1", "Host: seqd", *headers, "", ""]).encode()


def request(body, *headers, path=EVENTS):
    return head(f"Content-Length: {len(body)}", *headers, path=path) + body
