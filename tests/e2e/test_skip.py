"""`skip` drops events before any check, and `first_of` chooses a field, on every way in."""

import json
import socket
import time
import wave

import pytest

from harness import records
from harness.client import EVENTS
from harness.common import ndjson, seqd, stream
from harness.server import Server
from harness.tcp import TcpClient, batch, chunk

SKIPPED = "seqd_events_skipped_total"
CSV = {"Content-Type": "text/csv"}
BEAT = {"event": "heartbeat"}
T = 1766650000000


def beats(**settings):
    return stream(**{"skip": {"event": ["heartbeat", "ping"]}, "unknown": "reject", **settings})


def numbers(server, name="s"):
    return [[n for (n,) in record.steps["n"]] for record in server.drain(name)]


def run_import(folder, settings, *arguments):
    server = Server(folder)
    server.configure(settings)
    result = seqd("import", "-c", server.config, "--stream", "s", *arguments, cwd=folder)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_a_skipped_event_needs_no_key_and_may_be_bad(serve):
    server = serve(beats(routes=[{"path": "/b", "events_at": "batch"}], lines="127.0.0.1:0"))
    bad = [BEAT, BEAT | {"id": "a", "n": "x", "extra": 1}, {"event": "ping", "id": "a", "_end": 1}]
    posts = [
        ([{"id": "a", "n": 1, "event": "click"}, *bad],),
        ({"batch": [*bad, {"id": "a", "n": 2}]}, "/b"),
        ("id,n,event\n,,heartbeat\na,1.23457E+12,ping\na,x,ping\na,3,\n", EVENTS, CSV),
        ([*bad, {"n": 4}], "/v1/streams/s/sessions/a/events?atomic=true"),
    ]
    for request in posts:
        assert server.post(*request).json == {"accepted": 4, "rejected": 0, "errors": []}
    assert server.post(bad).outcome == (200, 3, 0)
    with socket.create_connection(("127.0.0.1", server.ports["lines_s"])) as sender:
        sender.sendall(ndjson([*bad, {"id": "a", "n": 5}]))
    server.wait_for_metric("seqd_events_accepted_total", 23)
    server.wait_for_metric(SKIPPED, 18)
    with TcpClient(server) as client:
        chunks = chunk("", 1, event=["ping"], n=["x"]), chunk("a", context={"event": ["ping"]})
        assert client.call(batch(1, *chunks)).accepted == 2
    assert (server.metric(SKIPPED), server.rejected()) == (20, [])
    assert numbers(server) == [[1, 2, 3, 4, 5]]


def test_skipped_events_keep_their_place_in_a_reply(serve):
    server = serve(beats())
    body = [BEAT, {"id": "a", "n": "x"}]
    reply = server.post(body)
    assert (reply.outcome, reply.json["errors"][0]["index"]) == ((200, 1, 1), 1)
    assert server.post(body, EVENTS + "?atomic=true").outcome == (400, 0, 1)
    assert server.metric(SKIPPED) == 1


def test_steps_are_skipped_one_by_one_and_an_event_with_none_left_whole(serve):
    server = serve(beats())
    rows = [{"n": 1}, BEAT | {"n": "x", "extra": 1}, {"n": 2}]
    columns = {"n": [3, None, 4], "event": ["a", "ping", "b"]}
    body = [
        {"id": "a", "_steps": rows},
        {"id": "a", "_end": True, "_steps": [BEAT, BEAT]},
        {"_steps": {"event": ["ping"]}},
        {"id": "a", "_steps": [{"n": 9}], **BEAT},
        {"id": "a", "_steps": []},
        {"id": "a", "_steps": columns},
    ]
    assert server.post(body).json == {"accepted": 6, "rejected": 0, "errors": []}
    with TcpClient(server) as client:
        ending = chunk("a", 1, end=True, n=[9], event=["ping"])
        mixed = chunk("a", 3, n=[5, 9, 6], event=["a", "ping", "b"])
        assert client.call(batch(1, ending, mixed)).accepted == 2
    assert (server.metric(SKIPPED), server.metric("seqd_steps_skipped_total")) == (4, 3)
    assert numbers(server) == [[1, 2, 3, 4, 5, 6]]


def test_a_rule_names_the_key_a_feature_or_a_field(serve):
    steps = {
        "n": {"type": "int64", "min": 0},
        "bot": {"type": "int64", "from": "who.bot", "default": 1},
        "kind": {"type": "string", "from": "type", "default": ""},
    }
    skip = {"id": "test", "n": [-1, "none"], "bot": True, "type": "ping", "user": [2**64 - 1]}
    server = serve(stream(steps=steps, skip=skip))
    step = {"id": "a", "n": 1}
    changes = [{"id": "test"}, {"n": "-1.0"}, {"n": "none"}, {"who": {"bot": 1}}, {"type": "ping"}]
    server.send([step | each for each in [*changes, {"user": 2**64 - 1}, {"user": 2**64 - 2}]])
    server.post({"n": 1}, "/v1/streams/s/sessions/test/events")
    with TcpClient(server) as client:
        sent = chunk("a", 4, n=[-1, 2, 3, 4], bot=[0, 0, 1, 0], kind=["", "", "", "ping"])
        assert client.call(batch(1, chunk("test", 1, n=[1]), sent)).accepted == 2
    assert (server.metric(SKIPPED), numbers(server)) == (8, [[1, 2]])


def test_a_field_matches_as_tables_and_gateways_spell_it(serve):
    server = serve(stream(skip={"bot": True, "user": [7, "1.1"]}))
    skipped = ["True,", "TRUE,", "1,", "1.0,", ",7.0"]
    kept = ["False,", "0,", ",007", ",70", ",1.10", ",1.1.0"]
    table = "id,n,bot,user\n" + "".join(f"a,1,{cells}\n" for cells in skipped)
    table += "".join(f"a,2,{cells}\n" for cells in kept)
    assert server.post(table, EVENTS, CSV).outcome == (200, len(skipped) + len(kept), 0)
    with TcpClient(server) as client:
        assert client.call(batch(1, chunk("a", 2, n=[1, 2], bot=[1, 0]))).accepted == 1
    assert numbers(server) == [[2] * (len(kept) + 1)]


def test_a_rule_may_be_a_path(serve):
    kind = {"type": "string", "from": "tags[key=kind].value", "default": ""}
    skip = {"kind": "ping", "meta[json].bot": True}
    server = serve(stream(steps={"n": "int64", "kind": kind}, skip=skip))
    marks = [{"tags": [{"key": "kind", "value": "ping"}]}, {"meta": '{"bot": true}'}]
    server.send([*marks, {"id": "a", "_steps": [*marks, {"n": 1}]}])
    table = 'id,n,meta\na,1.23457E+12,"{""bot"": true}"\na,2,"{""bot"": false}"\n'
    assert server.post(table, EVENTS, CSV).outcome == (200, 2, 0)
    assert (server.metric(SKIPPED), numbers(server)) == (3, [[1, 2]])


def test_a_retry_after_a_kill_and_a_new_config_stores_only_what_was_rejected(serve):
    server = serve(beats())
    good, fixable = {"id": "a", "n": 1}, {"id": "a", "n": 3, "extra": 1}
    body = [{"id": "a", "n": 9, **BEAT}, fixable, {"id": "a", "n": 8, **BEAT}, good]
    assert server.post(body, headers={"Idempotency-Key": "k"}).outcome == (200, 3, 1)
    server.kill()
    server.configure(stream())
    server.start()
    assert server.post(body, headers={"Idempotency-Key": "k"}).outcome == (200, 4, 0)
    assert numbers(server) == [[1, 3]]


SOUND = stream(
    context={"speaker": {"type": "string", "default": ""}},
    steps={"wave": {"type": "float", "shape": [2]}},
    audio={"feature": "wave", "sample_rate": 8000, "channels": 1},
    skip={"speaker": ["test"]},
)


def test_audio_is_skipped_by_its_query(serve):
    server = serve(SOUND)
    path = "/v1/streams/s/sessions/a/audio?wave=1&speaker=test"
    assert server.post(b"RIFF", path, {"Content-Type": "audio/wav"}).outcome == (200, 1, 0)
    assert (server.metric(SKIPPED), server.drain()) == (1, [])


def test_import_skips_a_file_by_its_name(tmp_path):
    names = ["test_1.wav", "real_2.wav"]
    for name in names:
        with wave.open(str(tmp_path / name), "wb") as file:
            file.setparams((1, 2, 8000, 0, "NONE", ""))
            file.writeframes(bytes(8))
    summary = run_import(tmp_path, SOUND, "--name-fields", "{speaker}_{take}", *names)
    assert "Read 2 events from 2 files; skipped 1 event\n" in summary
    found = records.read(records.files(tmp_path / "data/out/s"))
    assert [record.context["speaker"] for record in found] == [[b"real"]]


def test_import_counts_what_it_skips(tmp_path):
    (tmp_path / "a.ndjson").write_bytes(ndjson([BEAT, {"id": "a", "_steps": [{"n": 1}, BEAT]}]))
    (tmp_path / "b.csv").write_text("id,n,event\n,x,ping\n")
    summary = run_import(tmp_path, beats(), "a.ndjson", "b.csv")
    assert "Read 3 events from 2 files; skipped 2 events; skipped 1 step\n" in summary


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        (beats(), "skip     event is heartbeat or ping"),
        (beats(skip={"event": []}), "values such as"),
        (beats(skip={"_end": True}), "which events to skip"),
        (beats(skip={"n": 1}, steps={"n": {"type": "int64", "shape": [2]}}), "not one number"),
        (stream(steps={"n": {"type": "int64", "from": "a", "first_of": ["b"]}}), "remove one"),
        (stream(steps={"n": {"type": "int64", "first_of": ["a", "_received"]}}), "is one time"),
        (stream(steps={"t": {"type": "timestamp", "first_of": ["_received", "a"]}}), "put it last"),
    ],
)
def test_check_explains(tmp_path, settings, said):
    (tmp_path / "seqd.yaml").write_text(json.dumps({"streams": {"s": settings}}))
    result = seqd("check", "-c", "seqd.yaml", cwd=tmp_path)
    assert said in result.stdout + result.stderr


def test_first_of_reads_the_first_field_that_is_present(serve):
    when = {"type": "timestamp", "first_of": ["ts", "sent.at", "_received"], "missing": [0]}
    pair = {"type": "int64", "shape": [2], "first_of": ["new", "old"]}
    context = {"id": {"type": "string", "first_of": ["user", "device"]}}
    server = serve(stream(context=context, steps={"when": when, "pair": pair}))
    start_us = time.time() * 1e6
    event = {"device": "a", "old": [1, 2]}
    later = {"sent": {"at": T + 1}}
    server.send([event | later | {"ts": ts, "new": [3, 4]} for ts in (T, None, "", 0)] + [event])
    reply = server.post([event | later | {"ts": "soon"}, {"user": "a", "ts": T}])
    assert [each["field"] for each in reply.json["errors"]] == ["ts", "new"]
    table = f'user,ts,sent.at,old\na,,{T + 2},"[5,6]"\na,,,"[5,6]"\n'
    assert server.post(table, EVENTS, CSV).outcome == (200, 2, 0)
    with TcpClient(server) as client:
        chunks = chunk("a", 2, when=[T + 3, 0], pair=[7, 8] * 2), chunk("a", 1, pair=[7, 8])
        assert client.call(batch(1, *chunks)).accepted == 2
    (record,) = server.drain()
    times = ["now" if us >= start_us else us // 1000 - T for (us,) in record.steps["when"]]
    assert times == [0, 1, 1, 1, "now", 2, "now", 3, "now", "now"]
    assert record.steps["pair"] == [[3, 4]] * 4 + [[1, 2]] + [[5, 6]] * 2 + [[7, 8]] * 3
