"""POST /v1/flush ends only what it was asked to, and ignores no parameter."""

import pytest

from harness.common import events, stream


@pytest.fixture
def server(serve):
    server = serve(streams={"s": stream(), "t": stream()}, admin_tokens=["secret"])
    server.send(events("a", [1]), "s")
    server.send(events("a", [2]), "t")
    return server


def flush(server, query):
    return server.call("POST", f"/v1/flush?token=secret&{query}", listener="admin")


def published(server):
    return [[record["n"] for record in server.records(name)] for name in "st"]


def test_a_flush_of_one_stream_leaves_the_others_open_after_a_kill_too(server):
    assert flush(server, "stream=s").status == 200
    assert published(server) == [[], []]
    assert flush(server, "close=all&stream=s").status == 200
    assert published(server) == [[[1]], []]
    server.kill()
    server.start()
    server.send(events("a", [3]), "t")
    assert flush(server, "stream=%74&&close=all").status == 200
    assert published(server) == [[[1]], [[2, 3]]]


def test_a_flush_that_is_not_understood_ends_nothing(server):
    for query, status, message in [
        ("streams=s", 400, '"streams" is unknown'),
        ("dry_run", 400, '"dry_run" is unknown'),
        ("close=none", 400, 'expected all, got "none"'),
        ("stream=s&stream=t", 400, "expected one"),
        ("stream=u", 404, 'there is no stream "u"'),
        ("stream=", 404, 'there is no stream ""'),
    ]:
        reply = flush(server, f"close=all&{query}")
        assert reply.status == status, query
        assert message in reply.json["error"]
    assert flush(server, "").status == 200
    assert published(server) == [[], []]
