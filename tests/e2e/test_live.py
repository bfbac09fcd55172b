"""Live sessions: what a read gives, who may ask, and what becomes of a snapshot."""

import json
import random
import struct
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, suppress
from http.client import HTTPException
from itertools import pairwise

import pytest

from harness import records
from harness.client import RawClient
from harness.common import events, seqd, stream, wait_until
from harness.disks import FailingDisk, fill, small_disk
from harness.live import (
    PROTOBUF,
    READ_TOKEN,
    READER,
    live_stream,
    read,
    served,
    session_path,
    snapshot,
)
from harness.programs import manual_block, run
from harness.reloading import reload
from harness.server import ANY_PORT

HELD = {"n": "int64", "x": "int64", "mode": {"type": "string", "hold": True, "default": "off"}}


def without_closing(record):
    context = {name: value for name, value in record.context.items() if name != "seqd_closed_by"}
    return context, record.steps


# What a read gives


@pytest.mark.parametrize("layout", ["sequence", "flat"])
def test_it_is_the_record_that_the_files_get(serve, layout):
    steps = HELD | {"x": {"type": "float", "shape": [2], "default": [0.5, 1]}}
    context = {"site": {"type": "string", "default": "none"}}
    server = serve(
        live_stream(steps=steps, context=context, order_by="n", output={"record": layout})
    )
    server.send(
        [
            {"id": "a/é", "n": 3, "x": [1, 2]},
            {"id": "a/é", "n": 1},
            {"id": "a/é", "n": 2, "mode": "on"},
        ]
    )
    server.send([{"id": "a/é", "n": 4, "x": [3, 4]}])
    live = read(server, "a/é")
    assert live["seqd_closed_by"] == "live"
    assert live["seqd_length"] == 3
    (written,) = server.drain()
    assert without_closing(live) == without_closing(written)
    assert read(server, "a/é") is None


@pytest.mark.threaded
@pytest.mark.parametrize("count", [3, 5000])  # the larger is printed off the event loop
def test_json_is_a_line_of_cat(serve, count):
    server = serve(live_stream(count))
    server.send(events("a", range(count)))
    reply = server.call("POST", f"{session_path('a')}/snapshot?id=r%0A1+%c3%a9", headers=READER)
    assert reply.headers["Content-Type"] == "application/json"
    assert reply.json["feature_lists"]["n"] == [[n] for n in range(count)]
    server.flush()
    assert seqd("cat", server.output_dir / "_served/s").stdout.encode() == reply.body
    assert records.parse(served(server)[0]).context["seqd_request"] == ["r\n1 é".encode()]


def test_the_manuals_example(serve):
    config = f"listen: {json.dumps(ANY_PORT)}\n" + manual_block("live.md", "# live.yaml")
    server = serve(config, {"READ_TOKEN": READ_TOKEN})
    commands = manual_block("live.md", "clicks=").replace(":8470", f":{server.ports['http']}")
    printed = run("bash", "-c", f"READ_TOKEN={READ_TOKEN}\n{commands}")
    _, whole, last = map(json.loads, printed.splitlines())
    assert whole["feature_lists"] == {"item": [[7], [12]]}
    assert (last["feature_lists"], last["context"]["seqd_request"]) == ({"item": [[12]]}, ["r-1"])


def test_a_label_that_has_not_come_is_left_out_and_joins_later(serve):
    server = serve(live_stream(context={"label": "int64"}, close={"max_steps": 2}))
    server.send(events("a", range(3)))
    shown = snapshot(server, "a", "r")
    assert "label" not in shown.context
    server.send([{"id": "a", "label": 1, "_end": True}])
    (labelled,) = server.drain()
    assert labelled["seqd_session"] == shown["seqd_session"]
    assert served(server) == [shown.raw]


def test_steps_reach_across_cuts_and_restarts_but_not_a_gap(serve):
    server = serve(live_stream(order_by="n", close={"max_steps": 2, "gap": 10}))
    server.send(events("a", [1, 2, 3, 5, 6, 7, 8, 4]))
    for restart in (server.kill, server.stop):
        assert read(server, "a")["n"] == [4, 5, 6, 7, 8]
        restart()
        server.start()
    assert read(server, "a", "?last=2")["n"] == [7, 8]
    server.send(events("a", [30, 31]))
    assert read(server, "a")["n"] == [30, 31]


def test_a_step_just_before_a_written_window_is_read_with_it(serve):
    window = {"steps": 2, "wait": "0s"}
    server = serve(live_stream(order_by="n", window=window, close={"gap": 5}))
    server.send(events("a", [10, 11, 12]))
    server.wait_for_metric("seqd_records_written_total", 1)
    server.send(events("a", [9]))
    assert read(server, "a")["n"] == [9, 10, 11, 12]


def test_samples_that_fill_no_step_are_padded_as_at_the_end(serve):
    steps = {"wave": {"type": "float", "shape": [4]}}
    server = serve(live_stream(steps=steps, audio={"feature": "wave", "sample_rate": 8000}))
    path = f"{session_path('a')}/audio"
    assert server.post(struct.pack("<6h", *range(0, 6 << 10, 1 << 10)), path).status == 200
    assert read(server, "a")["wave_padding"] == 2
    assert server.post(struct.pack("<h", 7), path).status == 200
    live = read(server, "a")
    assert live["wave_padding"] == 1
    assert without_closing(live) == without_closing(server.drain()[0])


def test_reading_does_not_keep_a_session_open(serve):
    server = serve(live_stream(close={"idle": "300ms"}))
    server.send(events("a", [1]))
    wait_until(lambda: snapshot(server, "a", "r") is None, "the session to be idle")
    server.flush()
    assert [record["seqd_closed_by"] for record in server.records()] == ["idle"]


def test_time_passes_while_reads_come_without_a_pause(serve):
    """Each read sorts many steps, so others always wait, and together they take many seconds."""
    server = serve(live_stream(order_by="n", close={"idle": "200ms", "max_steps": 100_000}))
    request = f"GET {session_path('a')}?token={READ_TOKEN} HTTP/1.1\r\n\r\n".encode()
    with ExitStack() as stack:
        clients = [stack.enter_context(RawClient(server.ports["http"])) for _ in range(32)]
        server.send(events("a", range(50_000, 0, -1)))
        for client in clients:
            client.send(request * 300)
        assert any(clients[0].reply().status == 404 for _ in range(200))


def test_an_integer_key_is_read_as_senders_write_it(serve):
    server = serve(live_stream(context={"id": "int64"}))
    server.send(events(42, [1]))
    assert read(server, "42.0")["id"] == 42
    reply = server.call("GET", session_path("x"), headers=READER)
    assert reply.status == 400
    assert "session key" in reply.json["error"]


def test_a_reload_brings_the_kept_steps_along(serve):
    close = {"max_steps": 2}
    server = serve(stream(close=close))
    server.send(events("a", [9, 8, 7]))
    reload(server, live_stream(close=close))
    server.send(events("a", [6, 5, 4, 3]))
    assert read(server, "a")["n"] == [7, 6, 5, 4, 3]
    steps = {"n": "int64", "added": {"type": "string", "default": "d"}}
    reload(server, live_stream(3, close=close, steps=steps, version=2))
    server.stop()
    server.start()
    live = read(server, "a")
    assert (live["n"], live["added"], live["seqd_schema_version"]) == ([5, 4, 3], ["d"] * 3, 2)
    reload(server, stream(close=close, steps=steps, version=2))
    assert "has no `live`" in server.call("GET", session_path("a"), headers=READER).json["error"]
    server.stop()
    server.start()
    assert [n for record in server.drain() for n in record["n"]] == [9, 8, 7, 6, 5, 4, 3]


def test_kept_steps_count_in_the_memory_limit(serve):
    settings = live_stream(50, steps={"n": "int64", "text": "string"}, close={"max_steps": 10})
    server = serve(settings, limits={"memory": "16MiB"})
    for key in range(500):  # they would keep 25 MB
        server.send([{"id": str(key), "n": n, "text": "x" * 1000} for n in range(55)])
        if key % 100 == 99:
            assert read(server, key)["n"] == list(range(5, 55))
    assert server.metrics()["seqd_session_memory_bytes"] <= 8 << 20
    assert read(server, 0) is None
    server.kill()
    server.start()
    assert sum(record["seqd_length"] for record in server.drain()) == 500 * 55


# Who may ask


def test_only_a_read_token_reads_and_a_wrong_one_learns_nothing(serve):
    sender = {"Authorization": "Bearer sender-0123456789"}
    server = serve(live_stream(tokens=["sender-0123456789"]))
    assert server.post(events("open", [1]), headers=sender).status == 200
    assert server.post(events("open", [2]), headers=READER).status == 401
    routes = [("GET", "", "http"), ("GET", "", "admin"), ("POST", "/snapshot?id=r", "http")]
    for method, suffix, listener in routes:
        for headers, statuses in (({}, [401, 401]), (sender, [401, 401]), (READER, [200, 404])):
            replies = [
                server.call(method, session_path(key) + suffix, None, headers, listener)
                for key in ("open", "none")
            ]
            assert [reply.status for reply in replies] == statuses
            assert {reply.headers["Cache-Control"] for reply in replies} == {"no-store"}
            assert headers is READER or replies[0].body == replies[1].body
    server.stop()
    stored = b"".join(path.read_bytes() for path in records.files(server.folder / "data"))
    assert READ_TOKEN.encode() not in stored + server.log().encode()


def test_a_reload_revokes_a_read_token(serve):
    server = serve(live_stream())
    reload(server, stream(live={"steps": 5, "tokens": ["another"]}))
    assert server.call("GET", session_path("a"), headers=READER).status == 401
    assert server.call("GET", session_path("a") + "?token=another").status == 404


@pytest.mark.parametrize(
    ("method", "suffix", "words"),
    [
        ("GET", "?last=6", "expected 1 to 5"),
        ("GET", "?last=0", "expected 1 to 5"),
        ("GET", "?limit=2", '"limit" is unknown'),
        ("GET", "?id=r", '"id" is unknown'),
        ("POST", "/snapshot", '"id" is missing'),
        ("POST", "/snapshot?id=" + "r" * 257, "1 to 256 bytes"),
        ("POST", "/snapshot?id=%ff", "UTF-8"),
    ],
)
def test_a_bad_query_is_explained(serve, method, suffix, words):
    reply = serve(live_stream()).call(method, session_path("a") + suffix, headers=READER)
    assert reply.status == 400
    assert words in reply.json["error"]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"streams": {"s": stream(live={"steps": 5})}}, "needs a token"),
        ({"streams": {"s": live_stream(), "t": stream(tokens=[READ_TOKEN])}}, "a sender's token"),
        ({"streams": {"s": live_stream()}, "kafka": {"brokers": ["127.0.0.1:1"]}}, "`kafka`"),
    ],
)
def test_check_refuses(tmp_path, config, words):
    (tmp_path / "seqd.yaml").write_text(json.dumps(config | {"output_dir": "out"}))
    result = seqd("check", "-c", tmp_path / "seqd.yaml")
    assert result.returncode != 0
    assert words in result.stderr
    assert READ_TOKEN not in result.stderr


# When things go wrong


@pytest.mark.threaded
def test_a_read_waits_for_a_blocked_output_and_then_gives_up(serve, tmp_path):
    disk = FailingDisk(tmp_path)
    server = serve(live_stream(), disk.environment, limits={"request_time": "300ms"})
    with disk.fault("hang", server.output_dir):
        server.send(events("a", [1], end=True) + events("b", [1]))
        server.send(events("b", [2]))
        reply = server.call("GET", session_path("b"), headers=READER)
        assert reply.status == 503
        assert "limits.request_time" in reply.json["error"]
    wait_until(lambda: server.call("GET", session_path("b"), headers=READER).status == 200, "it")
    assert read(server, "b")["n"] == [1, 2]


@pytest.mark.threaded
def test_readers_leave_memory_for_senders(serve, tmp_path):
    disk = FailingDisk(tmp_path)
    settings = live_stream(steps={"n": "int64", "text": "string"})
    server = serve(settings, disk.environment, limits={"memory": "16MiB"})
    server.send([{"id": "a", "n": 1, "text": "x" * 25_000}])
    path = f"{session_path('a')}/snapshot?id=r"
    with ThreadPoolExecutor(13) as pool:
        with disk.fault("hang_sync", server.data_dir / "log"):
            # Together they would hold more than the 6 MiB that there are for requests.
            asked = [pool.submit(server.call, "POST", path, headers=READER) for _ in range(12)]
            refusal = next(as_completed(asked)).result()
            assert (refusal.status, "memory" in refusal.json["error"]) == (503, True)
            # It is rejected, and so answered without the log, once it has been taken in whole.
            assert server.post(b"\0" * 1_500_000).status == 400
        kept = [each.result().status for each in asked].count(200)
    server.flush()
    assert len(served(server)) == kept > 0


def test_a_full_disk_refuses_snapshots_and_loses_none(serve, tmp_path):
    with small_disk(tmp_path, "48m") as disk:
        server = serve(live_stream(), data_dir=str(disk / "data"))
        server.send(events("a", [1]))
        shown, path = [], f"{session_path('a')}/snapshot?id=r"

        def is_kept():
            reply = server.call("POST", path, headers=PROTOBUF)
            assert reply.status in (200, 503)
            shown.extend([reply.body] * (reply.status == 200))
            return reply.status == 200

        assert is_kept()
        ballast = fill(disk)
        wait_until(lambda: not is_kept(), "a refusal")
        ballast.unlink()
        wait_until(is_kept, "room")
        server.flush()
        assert served(server) == shown
        server.stop()


SHAPES = {
    "cuts": {"close": {"max_steps": 3, "gap": 20}},
    "windows": {"window": {"steps": 4, "stride": 2, "wait": "1ms"}, "close": {"gap": 20}},
}
LAST = 10


class Visitor:
    """Sends steps, nearly in order, and knows what each read must give."""

    def __init__(self, key):
        self.key, self.random = key, random.Random(key)
        self.steps, self.plan, self.shown, self.unanswered = {}, [], [], set()

    def next_event(self):
        if not self.plan:
            start = max(self.steps, default=0) + self.random.choice([1] * 9 + [50])
            mode = self.random.choice(["walk", "run"])
            self.plan = [{"n": start + n, "x": self.random.randrange(99)} for n in range(3)]
            self.plan[0]["mode"] = mode
            if self.random.random() < 0.3:
                self.plan[1:] = reversed(self.plan[1:])
            self.mode = mode
        return self.plan[0]

    def expected(self):
        places = sorted(self.steps)[-LAST:]
        first = max((b for a, b in pairwise(places) if b - a > 20), default=0)
        return [(n, *self.steps[n]) for n in places if n >= first]

    def round(self, client):
        event = self.next_event()
        assert client.call("POST", "/v1/streams/s/events", event | {"id": self.key}).status == 200
        self.steps[event["n"]] = (self.plan.pop(0)["x"], self.mode)
        if self.random.random() < 0.8:
            live = read(client, self.key)
        else:
            request_id = f"{self.key}-{len(self.steps)}"
            self.unanswered.add(request_id)
            live = snapshot(client, self.key, request_id)
            self.unanswered.remove(request_id)
            self.shown.append(live.raw)
        assert list(zip(live["n"], live["x"], live["mode"], strict=True)) == self.expected()

    def run(self, server):
        """Until the server is killed. An event that had no reply is sent again by the next run."""
        with suppress(OSError, HTTPException), server.connect() as client:
            while True:
                self.round(client)


@pytest.mark.parametrize("shape", [pytest.param("cuts", marks=pytest.mark.threaded), "windows"])
def test_no_read_lacks_an_acknowledged_event_and_each_snapshot_is_kept_once(serve, shape):
    output = {"rotate": {"records": 200}, "split": {"train": 50, "eval": 50}}
    server = serve(
        live_stream(LAST, steps=HELD, order_by="n", dedupe_by="n", output=output, **SHAPES[shape])
    )
    visitors = [Visitor(f"v{number}") for number in range(4)]
    with ThreadPoolExecutor(len(visitors)) as pool:
        for life in range(1, 5):
            runs = [pool.submit(visitor.run, server) for visitor in visitors]
            try:
                wait_until(
                    lambda runs=runs, goal=400 * life: (
                        any(each.done() for each in runs)
                        or sum(len(visitor.steps) for visitor in visitors) >= goal
                    ),
                    "more rounds",
                )
            finally:
                server.stop() if life == 2 else server.kill()
            for each in runs:
                each.result()
            server.start()
    assert sum(len(visitor.steps) for visitor in visitors) >= 1600
    server.flush()
    unanswered = set().union(*(visitor.unanswered for visitor in visitors))
    kept = [raw for raw in served(server) if records.parse(raw)["seqd_request"] not in unanswered]
    assert sorted(kept) == sorted(raw for visitor in visitors for raw in visitor.shown)
