"""The status page and its data."""

import re
import shutil

import pytest

from harness.common import events, stream, wait_until
from harness.programs import shown_text
from harness.server import ANY_PORT

MARKUP = "</td><img src=x onerror=document.title=1>"
SHOP = stream(
    context={"locale": {"type": "string", "default": ""}},
    steps={"n": "int64", "xy": {"type": "float", "shape": [2], "default": 0, "from": "<b>xy</b>"}},
    unknown="reject",
    output={"shards": 1},
)


def status(server, query=""):
    reply = server.call("GET", "/v1/status" + query, listener="admin")
    assert reply.status == 200, reply.body
    return reply.json


def feed(server):
    """Of four steps, one has xy. Of two sessions, one has a locale."""
    server.send([{"id": MARKUP, "locale": "en", "n": 1, "<b>xy</b>": [1, 2], "_end": True}])
    server.send([{"id": "b", "_steps": {"n": [2, 3]}, "_end": True}, {"id": "open", "n": 4}])
    assert server.post([{"id": "a", "n": MARKUP}, {"id": "a", "n": 1, MARKUP: 1}]).status == 400
    assert server.post({}, "/v1/streams/<i>/events").status == 404


def test_the_data_follows_events_to_their_files(serve):
    server = serve(SHOP, node="n1", limits={"memory": "64MiB"})
    feed(server)
    server.flush()
    found = status(server)
    (shop,) = found["streams"]
    assert (found["node"], found["ready"], found["refusal"]) == ("n1", True, None)
    assert 0 < found["memory"]["bytes"] < found["memory"]["limit_bytes"] == 64 << 20
    assert 0 < found["disk"]["reserved_bytes"] < found["disk"]["free_bytes"]
    assert found["disk"]["size_bytes"] == shutil.disk_usage(server.folder).total
    assert [each["status"] for each in found["latest_failures"]] == [404]
    assert (shop["accepted"], shop["sessions_open"], shop["steps_published"]) == (3, 1, 3)
    assert [
        (each["name"], each["place"], each["shape"], each.get("defaulted"), each.get("values"))
        for each in shop["features"]
    ] == [
        ("id", "key", [], None, None),
        ("locale", "context", [], 1, 2),
        ("n", "step", [], None, None),
        ("xy", "step", [2], 3, 4),
    ]
    assert [(each["reason"], each["field"]) for each in shop["latest_rejections"]] == [
        ("value", "n"),
        ("unknown", MARKUP),
    ]
    (file,) = shop["latest_files"]
    assert (file["records"], file["steps"]) == (2, 3)
    assert (server.output_dir / file["file"]).stat().st_size == file["bytes"]
    wait_until(lambda: status(server)["streams"][0]["events_per_second"] > 0, "a rate")


def test_only_the_latest_are_kept_and_the_newest_comes_first(server):
    for number in range(25):
        server.post({"id": "a", "n": f"x{number}"})
        server.send(events("a", [number], end=True))
        server.flush()
    (found,) = status(server)["streams"]
    numbers = [re.search(r"x(\d+)", each["message"])[1] for each in found["latest_rejections"]]
    assert list(map(int, numbers)) == list(range(24, 14, -1))
    assert [server.output_dir / each["file"] for each in found["latest_files"]] == server.files()[
        :14:-1
    ]


def test_both_are_for_operators_alone_and_show_no_token(serve):
    server = serve(stream(tokens=["sender-token"]), admin_tokens=["admin-token"])
    server.post({"id": "a", "n": "sender-token"}, headers={"Authorization": "Bearer sender-token"})
    server.post({}, "/v1/streams/s/events?token=wrong-token")
    exposed = serve(listen=ANY_PORT | {"admin": "0.0.0.0:0"})
    for path in ["/", "/v1/status"]:
        assert server.call("GET", path).status == 404
        assert server.call("GET", path, listener="admin").status == 401
        assert exposed.call("GET", path, listener="admin").status == 404
    found = status(server, "?token=admin-token")
    assert len(found["streams"][0]["latest_rejections"]) == 1
    assert "-token" not in str(found)
    assert [each["status"] for each in found["latest_failures"]] == [404, 404, 401]


@pytest.mark.systems
def test_the_page_shows_it_all_and_markup_stays_text(serve, tmp_path):
    server = serve(SHOP, admin_tokens=["admin-token"])
    feed(server)
    assert server.call("POST", "/v1/flush?token=admin-token", listener="admin").status == 200
    text = shown_text(server, tmp_path, "?token=admin-token")
    for expected in [
        "Accepting events",
        "of 1 GiB",
        "Free disk",
        "3 accepted",
        "Open sessions 1",
        "locale context string 50%",
        "xy from <b>xy</b> step float [2] 75%",
        f'value n: expected an integer, got "{MARKUP}"',
        f"unknown {MARKUP}:",
        '404 there is no stream "<i>"',
        server.files()[0].name,
    ]:
        assert expected in text
