"""Routes that take their token from the body, and routes that take an event from a GET."""

import gzip
import json

import pytest
import tensorflow as tf

from harness.client import EVENTS, head
from harness.common import events, seqd, stream, wait_until
from harness.reloading import reload

TOKEN = "s3cr3t/key=="
BATCH = {"path": "/batch", "events_at": "batch", "token_at": "writeKey"}
SINGLE = {"path": "/track", "token_at": "auth.key"}
PIXEL = {"path": "/i", "method": "GET"}
GUARDED = stream(tokens=[TOKEN], routes=[BATCH, SINGLE, {"path": "/plain"}])


def batch(token, numbers):
    return json.dumps({"batch": events("a", numbers), "writeKey": token})


def stored(server, name="s"):
    return [n for record in server.drain(name) for n in record["n"]]


def all_that_is_shown(server):
    pages = [server.call("GET", path, listener="admin").body for path in ["/v1/status", "/metrics"]]
    files = [path.read_bytes() for path in server.data_dir.glob("rejected/*/*")]
    return b"".join([*pages, *files, server.log().encode()])


def test_the_token_may_come_in_the_body_or_in_the_head(serve):
    server = serve(GUARDED)
    escaped = batch(TOKEN, [2]).replace("/", r"\/").replace("=", r"\u003d")
    packed = gzip.compress(batch(TOKEN, [3]).encode())
    replies = [
        server.post(batch(TOKEN, [1]), "/batch"),
        server.post(escaped, "/batch"),
        server.post(iter([packed[:9], packed[9:]]), "/batch", {"Content-Encoding": "gzip"}),
        server.post(batch(None, [4]), "/batch", {"Authorization": f"Bearer {TOKEN}"}),
        server.post(batch(TOKEN, [5]), "/batch", {"Authorization": "Bearer for-a-proxy"}),
        server.post({"id": "a", "n": 6, "auth": {"key": TOKEN}}, "/track"),
    ]
    assert [reply.outcome for reply in replies] == [(200, 1, 0)] * 6
    server.kill()
    server.start()
    assert stored(server) == [1, 2, 3, 4, 5, 6]


def test_nothing_of_a_body_without_the_token_is_kept_or_shown(serve):
    server = serve(GUARDED)
    wrong = [None, "", TOKEN[:-1], TOKEN + "x", TOKEN + "\0", "x" * 5000, [TOKEN], {"a": TOKEN}, 7]
    bodies = [batch(token, [1, "marker"]) for token in wrong]
    good = batch(TOKEN, ["marker"])
    bodies += ["", "marker", good[:-1], f"[{good}]", good.replace("s3", r"\q")]
    bodies += [json.dumps({"batch": [{"id": "a", "n": "marker", "writeKey": TOKEN}]})]
    with server.connect() as client:
        replies = [client.call("POST", "/batch", body) for body in bodies]
    assert [reply.status for reply in replies] == [401] * len(bodies)
    assert 'the field "writeKey"' in replies[0].json["error"]
    assert stored(server) == []
    shown = all_that_is_shown(server) + b"".join(reply.body for reply in replies)
    assert b"marker" not in shown
    assert b"cr3t" not in shown


def test_a_rejected_event_is_kept_without_its_token(serve):
    server = serve(GUARDED)
    body = json.dumps({"id": "a", "n": "free", "auth": {"key": TOKEN}}).replace("/", r"\/")
    for headers in [{}, {"Authorization": f"Bearer {TOKEN}"}]:
        assert server.post(body, "/track", headers).outcome == (400, 0, 1)
    wait_until(lambda: len(server.rejected()) == 2, "the rejected lines")
    assert [json.loads(line["raw"])["n"] for line in server.rejected()] == ["free", "free"]
    assert b"cr3t" not in all_that_is_shown(server)


def test_only_a_route_with_token_at_reads_a_strangers_body_and_only_within_the_limits(serve):
    server = serve(GUARDED, limits={"body": "64KiB"})
    for path, size, status in [(EVENTS, 9, 401), ("/plain", 9, 401), ("/batch", 65537, 413)]:
        with server.connect_raw() as client:
            client.send(head(f"Content-Length: {size}", path=path))
            assert client.reply().status == status
    bomb = gzip.compress(b" " * 10**7)
    assert server.post(bomb, "/batch", {"Content-Encoding": "gzip"}).status == 413
    assert server.post(batch(TOKEN, [1]), "/batch").status == 200


def test_the_token_in_the_body_chooses_the_stream_and_its_origins(serve):
    page = {"Origin": "https://shop.example"}
    streams = {
        "s": stream(tokens=["one"], routes=[BATCH], origins=[page["Origin"]]),
        "t": stream(tokens=["two"], routes=[{"path": "/batch", "token_at": "key"}]),
        "u": stream(tokens=["three"], routes=[{"path": "/batch", "events_at": "batch"}]),
    }
    server = serve(streams=streams)
    assert server.post(batch("one", [1]), "/batch", page).status == 200
    assert server.post({"id": "a", "n": 2, "key": "two"}, "/batch").status == 200
    assert server.post({"id": "a", "n": 3, "key": "two"}, "/batch", page).status == 403
    assert server.post(batch("two", [4]), "/batch").status == 401
    assert server.post(batch("three", [5]), "/batch").status == 401
    assert [stored(server, name) for name in streams] == [[1], [2], []]


def test_a_reload_changes_token_at_and_method(serve):
    server = serve(stream(tokens=[TOKEN], routes=[{"path": "/batch", "events_at": "batch"}]))
    assert server.post(batch(TOKEN, [1]), "/batch").status == 401
    reload(server, stream(tokens=[TOKEN], routes=[BATCH]))
    assert server.post(batch(TOKEN, [2]), "/batch").status == 200
    for method, status in [("POST", 405), ("GET", 200)]:
        reload(server, stream(routes=[{"path": "/i", "method": method}]))
        assert server.call("GET", "/i?id=a&n=3").status == status
    assert stored(server) == [2, 3]


def test_a_pixel_stores_its_query_and_answers_with_an_image(serve):
    steps = {"n": "int64", "text": {"type": "string", "default": ""}}
    server = serve(stream(routes=[PIXEL], steps=steps))
    with server.connect() as client:
        reply = client.call("GET", "/i?id=a&n=1&text=caf%C3%A9+%22%5C%0A%26%2B&&other")
        assert client.call("HEAD", "/i?id=a&n=9").status == 200
        assert client.call("GET", "/i?id=a&%6E=2&_end=true").status == 200
        assert client.call("POST", "/i?id=a&n=9").headers["Allow"] == "GET, HEAD"
    assert (reply.status, reply.headers["Content-Type"]) == (200, "image/gif")
    assert reply.headers["Cache-Control"] == "no-store"
    assert tf.io.decode_gif(reply.body).shape == (1, 1, 1, 3)
    server.kill()
    server.start()
    server.flush()
    (record,) = server.records()
    assert (record["n"], record["text"]) == ([1, 2], ['café "\\\n&+', ""])


def test_a_pixel_says_what_is_wrong_and_keeps_no_token(serve):
    routes = [{**PIXEL, "token_at": "key"}]
    server = serve(stream(tokens=["s3cr3t"], routes=routes, unknown="reject"))
    for query, status, words in [
        ("id=a&n=1&key=%733cr3t", 200, "GIF89a"),
        ("id=a&n=2&token=s3cr3t", 200, "GIF89a"),
        ("id=a&n=marker", 401, "the parameter"),
        ("id=a&n=marker&key=s3cr3", 401, "is not in"),
        ("id=a&n=free&key=s3cr3t", 400, "free"),
        ("id=a&n=1%&key=s3cr3t", 400, "two hex digits"),
        ("id=%E9&n=1&key=s3cr3t", 400, "not UTF-8"),
    ]:
        reply = server.call("GET", f"/i?{query}")
        assert (reply.status, words.encode() in reply.body) == (status, True), reply.body
    assert "no body" in server.call("GET", "/i?id=a&n=1&key=s3cr3t", "{}").json["error"]
    assert stored(server) == [1, 2]
    (line,) = wait_until(server.rejected, "the rejected line")
    assert json.loads(line["raw"]) == {"id": "a", "n": "free"}
    assert b"cr3" not in all_that_is_shown(server)
    assert b"marker" not in all_that_is_shown(server)


@pytest.mark.parametrize(
    ("routes", "status", "words"),
    [
        ([BATCH], 0, "/batch, events at batch, token at writeKey\n"),
        ([{**PIXEL, "path": "/p"}], 0, "/p, GET: one event from the query"),
        ([{**BATCH, "method": "GET"}], 2, "a GET route has no body"),
        ([{**BATCH, "method": "PUT"}], 2, "POST or GET"),
        ([PIXEL], 2, "with another method"),
    ],
)
def test_check_describes_or_refuses_a_route(tmp_path, routes, status, words):
    streams = {
        "s": stream(tokens=["one"], routes=[{"path": "/i"}]),
        "t": stream(tokens=["two"], routes=routes),
    }
    (tmp_path / "seqd.yaml").write_text(json.dumps({"streams": streams}))
    result = seqd("check", "-c", "seqd.yaml", cwd=tmp_path)
    assert (result.returncode, words in result.stdout + result.stderr) == (status, True), result
