"""Reading open sessions."""

from urllib.parse import quote

from harness import records
from harness.common import stream

READ_TOKEN = "reader-0123456789"
READER = {"Authorization": f"Bearer {READ_TOKEN}"}
PROTOBUF = READER | {"Accept": "application/x-protobuf"}


def live_stream(last=5, **settings):
    return stream(live={"steps": last, "tokens": [READ_TOKEN]}, **settings)


def session_path(key):
    return f"/v1/streams/s/sessions/{quote(str(key), safe='')}"


def read(server, key, query=""):
    """The session as a Record, or None if it is not open. `server` may also be a Client."""
    return _record(server.call("GET", session_path(key) + query, headers=PROTOBUF))


def snapshot(server, key, request_id):
    path = f"{session_path(key)}/snapshot?id={quote(request_id, safe='')}"
    return _record(server.call("POST", path, headers=PROTOBUF))


def _record(reply):
    if reply.status == 404:
        return None
    assert reply.status == 200, reply.body
    assert reply.headers["Content-Type"] == "application/x-protobuf"
    return records.parse(reply.body)


def served(server):
    """The bytes of each published snapshot."""
    return records.read_raw(server.files("_served/s"))
