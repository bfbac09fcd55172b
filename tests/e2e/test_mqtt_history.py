"""MQTT's messages in windows, in the archive and the rejected folder, replayed and erased."""

import json

import pytest

from harness import records, windows
from harness.common import ndjson, seqd
from harness.erasing import erase, holders
from harness.mqtt import LISTEN, connected, plant, status

TOKEN = "a-long-token-4711"


def replay(server, name, settings, *paths):
    """Into an output_dir of its own. Returns the summary and the records."""
    config = {"output_dir": name, "data_dir": f"{name}-data", "streams": {"s": settings}}
    (server.folder / "replay.yaml").write_text(json.dumps(config))
    done = seqd("replay", "-c", "replay.yaml", "--stream", "s", *paths, cwd=server.folder)
    assert done.returncode == 0, done.stderr
    found = records.read(records.files(server.folder / name / "s"))
    return done.stdout + done.stderr, windows.in_order(found)


def test_windows_are_rebuilt_from_the_archive_and_the_rejected_lines(serve):
    rules = {"order_by": "n", "close": {"gap": 5}, "window": {"steps": 4}, "archive": True}
    server = serve(plant(steps={"n": {"type": "int64", "max": 9}}, **rules), listen=LISTEN)
    with connected(server) as peer:
        for n in [1, 0, *range(2, 12)]:
            peer.publish("plant/São Paulo/a", {"n": n})
    full, _ = windows.drain(server)
    assert [(each["site"], each["n"]) for each in full] == [
        ("São Paulo", [0, 1, 2, 3]),
        ("São Paulo", [4, 5, 6, 7]),
    ]

    def replayed(name, key="id", **changes):
        settings = plant(**rules | changes)
        _, found = replay(server, name, settings, "data/out/_raw", "data/rejected")
        return [(each[key], each["n"][0]) for each in found]

    assert replayed("same", "site") == [("São Paulo", n) for n in (0, 4, 8)]
    # A pattern that matches decides the fields. Otherwise they are those that were kept.
    assert replayed("corrected", mqtt={"topic": "plant/{id}/{site}"})[0] == ("São Paulo", 0)
    assert replayed("moved", mqtt={"topic": "works/{site}/{id}"})[0] == ("a", 0)


def test_unmatched_messages_are_replayed_once_a_pattern_matches_them(serve):
    server = serve(plant(tokens=[TOKEN]), listen=LISTEN)
    with connected(server, 5, "gateway", password=TOKEN) as peer:
        peer.publish("works/north/a", ndjson([{"n": 1}, {"n": 2, "token": TOKEN}]))
        peer.publish("works/north/a", [{"n": 3}, {"n": 4}])
        peer.publish("works/north/a", b'{"n": 5} {"n":\n6}')
        peer.publish("office/north/b", {"id": "b", "site": "x", "n": 9})
        peer.publish(f"office/{TOKEN}", b"\xff\n21.5")
    assert holders(server.data_dir, TOKEN) == []
    latest = status(server)["latest_unmatched"]
    assert [(each["client"], each["topic"]) for each in latest[:2]] == [
        ("gateway", "office/" + "*" * len(TOKEN)),
        ("gateway", "office/north/b"),
    ]
    assert server.rejected("_mqtt")[-1]["raw_base64"] == "/woyMS41"
    settings = plant(mqtt={"topic": "works/{site}/{id}"})
    summary, found = replay(server, "mended", settings, "data/rejected/_mqtt")
    assert [(each["id"], each["site"], each["n"]) for each in found] == [
        ("a", "north", [1, 2, 3, 4, 5, 6])
    ]
    assert "office/north/b" in summary


@pytest.mark.parametrize("is_running", [True, False], ids=["running", "stopped"])
def test_erasing_reaches_every_place_where_a_topic_is_kept(serve, is_running):
    server = serve(plant(archive=True), listen=LISTEN)
    with connected(server, 5, "gateway") as peer:
        for key in "gone-7", "kept-7":
            for payload in {"n": 1}, {"n": "bad"}, b"[broken":
                peer.publish(f"plant/north/{key}", payload)
            peer.publish(f"works/{key}", {"n": 1})
            peer.publish("works", {"id": key})
    server.flush(close_all=True)
    if not is_running:
        server.stop()
    erase(server.folder, "--key", "gone-7")
    assert holders(server.data_dir, "gone-7") == []
    assert (len(server.rejected()), len(server.rejected("_mqtt"))) == (2, 2)
    assert [record["id"] for record in server.records()] == ["kept-7"]
    if is_running:
        assert "gone-7" not in json.dumps(status(server))
        with connected(server) as peer:
            peer.publish("works", {})
        assert len(server.rejected("_mqtt")) == 3
