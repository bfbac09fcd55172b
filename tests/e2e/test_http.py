"""HTTP itself: routes, connections, and heads that a proxy might read differently."""

import socket

import pytest

from harness.client import EVENTS, head, request
from harness.common import events, ndjson, stream

BODY = ndjson(events("a", [1]))
LENGTH = b"Content-Length: %d" % len(BODY)
START = b"POST /v1/streams/s/events HTTP/1.1"


def test_the_key_can_come_from_the_url_alone(server):
    reply = server.post(
        [{"n": 1}, {"id": "other", "n": 2}], "/v1/streams/s/sessions/a%2F%C3%A9/events"
    )
    assert reply.outcome == (200, 2, 0)
    assert [(record["id"], record["n"]) for record in server.drain()] == [("a/é", [1, 2])]


def test_the_close_route_ends_a_session_and_may_set_context(serve):
    server = serve(stream(context={"label": {"type": "int64", "default": 0}}))
    server.send(events("a", [1]) + events("b", [2]) + events("c", [3]))
    assert server.post(None, "/v1/streams/s/sessions/a/close").status == 200
    assert server.post({"label": 7}, "/v1/streams/s/sessions/b/close").status == 200
    assert server.post({"label": "x"}, "/v1/streams/s/sessions/c/close").status == 400
    server.flush()
    found = {
        record["id"]: (record["label"], record["seqd_closed_by"]) for record in server.records()
    }
    assert found == {"a": (0, "end"), "b": (7, "end")}


def test_errors_have_their_status_and_a_message(server):
    for listener, method, path, status in [
        ("http", "POST", "/v1/streams/other/events", 404),
        ("http", "POST", "/v1/streams/%22%0A/events", 404),
        ("http", "POST", "/nowhere", 404),
        ("http", "GET", "/metrics", 404),
        ("http", "POST", "/v1/flush", 404),
        ("admin", "POST", EVENTS, 404),
        ("http", "GET", EVENTS, 405),
        ("admin", "GET", "/v1/flush", 405),
        ("admin", "POST", "/v1/flush?close=some", 400),
        ("http", "POST", f"/v1/streams/s/sessions/{'k' * 257}/close", 400),
    ]:
        reply = server.call(method, path, listener=listener)
        assert (reply.status, list(reply.json)) == (status, ["error"]), path
        if status == 405:
            assert reply.headers["Allow"] == "POST"


def test_a_connection_outlives_refused_requests(server):
    with server.connect_raw() as client:
        for sent, status in [
            (request(BODY), 200),
            (request(b"{"), 400),
            (request(b"", path="/nowhere"), 404),
            (request(BODY, "Connection: close"), 200),
        ]:
            client.send(sent)
            assert client.reply().status == status
        assert client.was_closed()


def test_pipelined_requests_are_answered_and_stored_in_order(server):
    # A refusal is ready at once, and must still wait for the replies before it.
    batches = [events("a", ["x"] if n % 5 == 4 else [n] * (n % 3 + 1)) for n in range(100)]
    with server.connect_raw() as client:
        client.send(b"".join(request(ndjson(batch)) for batch in batches))
        client.socket.shutdown(socket.SHUT_WR)
        for batch in batches:
            expected = (400, 0, 1) if batch[0]["n"] == "x" else (200, len(batch), 0)
            assert client.reply().outcome == expected
    (record,) = server.drain()
    assert record["n"] == [each["n"] for batch in batches for each in batch if each["n"] != "x"]


def test_a_chunked_body_may_arrive_a_byte_at_a_time(server):
    chunks = b"".join(b"%x;note=1\r\n%s\r\n" % (len(part), part) for part in [BODY[:7], BODY[7:]])
    with server.connect_raw() as client:
        for byte in head("Transfer-Encoding: chunked") + chunks + b"0\r\nTrailer: x\r\n\r\n":
            client.send(bytes([byte]))
        assert client.reply().outcome == (200, 1, 0)


def test_100_continue_invites_the_body(server):
    with server.connect_raw() as client:
        client.send(head(LENGTH.decode(), "Expect: 100-continue"))
        assert client.reply().status == 100
        client.send(BODY)
        assert client.reply().outcome == (200, 1, 0)


def test_100_continue_is_not_sent_for_a_body_that_would_be_refused(server):
    for path, length, status in [("/nowhere", 10, 404), (EVENTS, 1 << 30, 413)]:
        with server.connect_raw() as client:
            client.send(head(f"Content-Length: {length}", "Expect: 100-continue", path=path))
            assert client.reply().status == status


def test_a_request_that_is_abandoned_stores_nothing(server):
    with server.connect_raw() as client:
        client.send(request(BODY * 2)[: -len(BODY)])
    server.send(events("b", [2]))
    assert [record["id"] for record in server.drain()] == ["b"]


MALFORMED = {
    "not http": b"hello\r\n\r\n",
    "empty header name": START + b"\r\nHost: x\r\n: x\r\n" + LENGTH + b"\r\n\r\n",
    "folded header": START + b"\r\nHost: x\r\nA: b\r\n c\r\n" + LENGTH + b"\r\n\r\n",
    "bare lf after the request line": START + b"\nHost: x\r\n" + LENGTH + b"\r\n\r\n",
    "bare lf after a header": START + b"\r\nHost: x\n" + LENGTH + b"\r\n\r\n",
    "bare lf as the blank line": START + b"\r\nHost: x\r\n" + LENGTH + b"\r\n\n",
    "space before the colon": head(f"Content-Length : {len(BODY)}"),
    "two lengths": head(LENGTH.decode(), "Content-Length: 1"),
    "negative length": head("Content-Length: -1"),
    "length and chunked": head(LENGTH.decode(), "Transfer-Encoding: chunked"),
    "bad chunk size": head("Transfer-Encoding: chunked"),
}


@pytest.mark.parametrize("start", MALFORMED.values(), ids=MALFORMED)
def test_a_malformed_request_gets_400_and_ends_the_connection(server, start):
    with server.connect_raw() as client:
        client.send(start + BODY + request(BODY))
        reply = client.reply()
        assert (reply.status, list(reply.json)) == (400, ["error"])
        assert client.was_closed()
    assert server.drain() == []


def test_an_oversize_head_gets_431(server):
    with server.connect_raw() as client:
        client.send(request(BODY, "Cookie: " + "x" * 100_000))
        assert client.reply().status == 431


def test_max_errors_says_how_many_rejections_a_reply_lists(server):
    sent = [{"id": "a", "n": f"bad {n}" if n % 2 else n} for n in range(2100)]
    for query, count in [("", 20), ("0", 0), ("3", 3), ("21", 21), ("1000", 1000)]:
        reply = server.post(sent, f"/v1/streams/s/events?{query and 'max_errors='}{query}")
        assert reply.outcome == (200, 1050, 1050)
        listed = [(each["index"], each["message"]) for each in reply.json["errors"]]
        assert listed == [
            (n, f'expected an integer, got "bad {n}"') for n in range(1, 2 * count, 2)
        ]
    for wrong in ("1001", "-1", "all", ""):
        reply = server.post(sent, f"/v1/streams/s/events?max_errors={wrong}")
        assert (reply.status, reply.json["error"][:22]) == (400, "max_errors: expected 0")
