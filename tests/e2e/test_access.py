"""Tokens, origins and `routes`: who gets in by HTTP."""

import base64
import json

import pytest

from harness.client import EVENTS, head, request
from harness.common import events, seqd, stream, wait_until
from harness.records import files
from harness.reloading import reload
from harness.server import ANY_PORT

TOKEN, OTHERS, ADMINS = "mine+/=1234", "theirs-5678", "admin-9012"
SHOP, BLOG = "https://shop.example", "https://blog.example"
BATCH = [{"path": "/v1/batch", "events_at": "batch"}]
EVENT = {"id": "k", "n": 1}

# Every route that takes events, and a body that it would accept.
ROUTES = {
    EVENTS: EVENT,
    "/v1/streams/s/sessions/k/events": {"n": 1},
    "/v1/streams/s/sessions/k/audio": b"\0\x40",
    "/v1/streams/s/sessions/k/close": {"label": 1},
    "/only/s": {"batch": [EVENT]},
}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def ways(token):
    """Each way to present a token, as (query, headers)."""
    basic = base64.b64encode(f"{token}:".encode()).decode()
    return [("", bearer(token)), ("", {"Authorization": f"Basic {basic}"}), (f"?token={token}", {})]


@pytest.fixture
def guarded(serve):
    mine = {
        "session_key": "id",
        "context": {"label": {"type": "int64", "default": 0}},
        "steps": {"n": {"type": "float", "shape": [1]}},
        "audio": {"feature": "n", "sample_rate": 8000},
        "routes": [*BATCH, {"path": "/only/s", "events_at": "batch"}],
        "tokens": ["spare", TOKEN],
        "origins": [SHOP],
    }
    theirs = stream(routes=BATCH, tokens=[OTHERS], origins=[BLOG])
    return serve(streams={"s": mine, "t": theirs})


def test_nothing_gets_in_without_the_streams_own_token(guarded):
    wrong = [way for token in ["", "wrong", TOKEN[:-1], TOKEN + "x", OTHERS] for way in ways(token)]
    for path, body in ROUTES.items():
        for query, headers in [("", {}), *wrong]:
            reply = guarded.post(body, path + query, headers)
            assert reply.status == 401, (path, query, headers)
            assert reply.headers["WWW-Authenticate"].startswith("Bearer")
    assert guarded.drain() == guarded.records("t") == guarded.rejected() == []
    assert not files(guarded.output_dir / "_incomplete")


def test_every_route_takes_the_token_in_every_way(guarded):
    for path, body in ROUTES.items():
        for query, headers in ways(TOKEN):
            assert guarded.post(body, path + query, headers).outcome == (200, 1, 0), path
    assert sum(record["seqd_length"] for record in guarded.drain()) == 12


def test_a_token_counts_only_for_its_own_request(guarded):
    body = json.dumps(EVENT).encode()
    with guarded.connect_raw() as client:
        client.send(request(body, f"Authorization: Bearer {TOKEN}") + request(body))
        assert [client.reply().status, client.reply().status] == [200, 401]


@pytest.mark.parametrize(
    "headers",
    [
        ["Content-Length: 10"],
        ["Content-Length: 30000000"],
        ["Content-Length: 10", "Expect: 100-continue"],
        ["Transfer-Encoding: chunked"],
    ],
)
def test_the_refusal_does_not_wait_for_the_body(guarded, headers):
    with guarded.connect_raw() as client:
        client.send(head(*headers))
        assert client.reply().status == 401


def test_on_a_shared_path_the_token_chooses_the_stream(guarded):
    def post(token, key, **headers):
        return guarded.post({"batch": events(key, [1])}, "/v1/batch", bearer(token) | headers)

    assert post(TOKEN, "mine", Origin=SHOP).status == post(OTHERS, "theirs").status == 200
    assert post("wrong", "lost").status == 401
    refused = post(TOKEN, "lost", Origin=BLOG)
    assert (refused.status, refused.headers["Access-Control-Allow-Origin"]) == (403, None)
    assert [record["id"] for record in guarded.drain()] == ["mine"]
    assert [record["id"] for record in guarded.records("t")] == ["theirs"]


def test_a_route_takes_events_from_its_envelope(serve):
    server = serve(stream(routes=[*BATCH, {"path": "/metrics"}]))
    body = b'{"batch": [{"id": "k", "n": 1}, {"id": "\xff", "n": 2}, {"id": "k", "n": 3}]}'
    assert server.post(body, "/v1/batch").outcome == (200, 2, 1)
    assert server.post({"id": "k", "n": 4}, "/metrics").outcome == (200, 1, 0)
    missing = server.post({"data": [EVENT]}, "/v1/batch")
    assert missing.status == 400
    assert 'no field "batch"' in missing.json["error"]
    assert server.call("GET", "/v1/batch").status == 405
    assert server.call("POST", "/v1/batch", body, listener="admin").status == 404
    assert [record["n"] for record in server.drain()] == [[1, 3, 4]]


def test_a_token_is_written_nowhere(guarded):
    bad = {"id": "k", "n": TOKEN, "writeKey": TOKEN}
    replies = [
        guarded.post(body, path + query, headers)
        for token in [TOKEN, OTHERS]
        for query, headers in ways(token)
        for path in [EVENTS, "/only/s", "/nowhere", "/v1/streams/none/events"]
        for body in [EVENT, bad, {"batch": [EVENT, bad], "writeKey": TOKEN}]
    ]
    wait_until(lambda: len(guarded.rejected()) == 9, "the rejected events")
    guarded.flush(close_all=True)
    texts = [reply.body + bytes(reply.headers) for reply in replies]
    texts.append(str(guarded.metrics()).encode())
    guarded.stop()
    check = seqd("check", "-c", guarded.config, cwd=guarded.folder)
    assert check.returncode == 0
    texts += [(check.stdout + check.stderr + guarded.log()).encode()]
    texts += [path.read_bytes() for path in files(guarded.data_dir)]
    assert not [text for text in texts if TOKEN.encode() in text or OTHERS.encode() in text]


def test_a_reload_replaces_tokens_even_on_an_open_connection(serve):
    server = serve(stream(tokens=["old"]), admin_tokens=["old"])

    def statuses(token):
        admin = server.call("GET", "/metrics", headers=bearer(token), listener="admin")
        return client.call("POST", EVENTS, EVENT, bearer(token)).status, admin.status

    with server.connect() as client:
        assert (statuses("old"), statuses("new")) == ((200, 200), (401, 401))
        reload(server, stream(tokens=["new"]), admin_tokens=["new"])
        assert (statuses("old"), statuses("new")) == ((401, 401), (200, 200))


@pytest.mark.parametrize("address", ["127.0.0.1:0", "0.0.0.0:0"])
def test_admin_tokens_guard_all_but_health(serve, address):
    listen = ANY_PORT | {"admin": address}
    server = serve(stream(tokens=[TOKEN]), admin_tokens=[ADMINS], listen=listen)

    def status(method, path, headers=None):
        return server.call(method, path, headers=headers, listener="admin").status

    assert status("GET", "/healthz") == status("GET", "/readyz") == 200
    for method, path in [("GET", "/metrics"), ("POST", "/v1/flush")]:
        assert status(method, path) == status(method, path, bearer(TOKEN)) == 401
        assert {status(method, path + query, headers) for query, headers in ways(ADMINS)} == {200}
    assert status("POST", "/v1/flush", bearer(ADMINS) | {"Origin": SHOP}) == 403
    assert server.post(EVENT, headers=bearer(ADMINS)).status == 401


def test_an_origin_that_the_stream_does_not_list_is_refused(guarded):
    for path, body in ROUTES.items():
        for origin in [BLOG, "null", "", SHOP + ".test", "http://shop.example"]:
            for method in ["POST", "OPTIONS"]:
                reply = guarded.call(method, path, body, bearer(TOKEN) | {"Origin": origin})
                assert reply.status == 403, (method, path, origin)
                assert "Access-Control-Allow-Origin" not in reply.headers
    assert guarded.drain() == []


def test_a_listed_origin_can_read_every_reply(guarded):
    mine = bearer(TOKEN)
    cases = [
        (200, "POST", EVENTS, EVENT, mine),
        (400, "POST", EVENTS, "nonsense", mine),
        (401, "POST", EVENTS, EVENT, {}),
        (404, "POST", "/v1/streams/none/events", EVENT, mine),
        (405, "GET", EVENTS, None, mine),
        (415, "POST", EVENTS, EVENT, mine | {"Content-Encoding": "br"}),
        (413, "POST", EVENTS, None, mine | {"Content-Length": str(2**31)}),
    ]
    for status, method, path, body, headers in cases:
        reply = guarded.call(method, path, body, headers | {"Origin": SHOP})
        assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (status, SHOP)
        assert reply.headers["Access-Control-Allow-Credentials"] == "true"
        assert reply.headers["Access-Control-Expose-Headers"] == "Retry-After"
        assert reply.headers["Vary"] == "Origin"


def test_a_preflight_needs_no_token_and_leaves_nothing_behind(guarded):
    names = "anonymousid,authorization,content-type,sp-anonymous"
    headers = {"Origin": SHOP, "Access-Control-Request-Headers": names}
    with guarded.connect() as client:
        reply = client.call("OPTIONS", "/v1/batch", headers=headers)
        assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (200, SHOP)
        assert reply.headers["Access-Control-Allow-Headers"] == names
        assert reply.headers["Access-Control-Allow-Methods"] == "POST"
        after = client.call("POST", EVENTS, EVENT)
        assert (after.status, after.headers["Access-Control-Allow-Origin"]) == (401, None)


def test_a_star_allows_any_origin(serve):
    server = serve(stream(origins=["*"]))
    for origin in [SHOP, "null"]:
        reply = server.post(EVENT, headers={"Origin": origin})
        assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (200, origin)


@pytest.mark.parametrize("header", [f"Authorization: Bearer {TOKEN}", f"Origin: {SHOP}"])
def test_a_header_that_decides_access_may_come_only_once(guarded, header):
    with guarded.connect_raw() as client:
        client.send(request(b"{}", header, header))
        assert "more than one" in client.reply().json["error"]


def test_a_token_is_not_quoted_in_part_or_from_a_misplaced_query(serve):
    token = "SECRET" + "0123456789abcdef" * 4
    server = serve(stream(tokens=[token]))
    headers = {"Authorization": f"Bearer {token}"}
    replies = [
        server.post({"id": "k", "n": token}, headers=headers),
        server.post(f"writeKey={token}", headers=headers),
        server.post({}, f"/v1/streams/s/events&token={token}", headers),
        server.post({}, f"/v1/streams/s/events?atomic=true?token={token}", headers),
    ]
    assert [reply.status for reply in replies] == [400, 400, 404, 400]
    seen = [server.log(), str(server.rejected()), *(reply.body.decode() for reply in replies)]
    assert not [text for text in seen if "SECRET" in text]
