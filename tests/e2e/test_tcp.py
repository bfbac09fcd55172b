"""The binary protocol: what it stores, what it refuses, and what a resend does."""

import json
import math
import socket
import ssl
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf

from harness.client import Client
from harness.common import sample, stream, wait_until
from harness.disks import FailingDisk
from harness.reloading import reload
from harness.tcp import (
    Reply,
    TcpClient,
    batch,
    chunk,
    frame,
    hello,
    imu_config,
    imu_rows,
    numbered,
    read_rows,
)

DUPLICATES = "seqd_events_duplicate_total"
RICH = {
    "session_key": "id",
    "context": {"label": "int64", "tags": {"type": "string", "shape": [-1], "default": []}},
    "steps": {
        "ts": {"type": "timestamp", "unit": "ms"},
        "xy": {"type": "float", "shape": [2], "missing": [-200], "default": [-7, -8], "max": 0.1},
        "ids": {"type": "int64", "shape": [-1], "default": [], "min": -5},
        "word": {"type": "string", "default": "none"},
        "blob": {"type": "bytes", "default": ""},
    },
}
T = 1766650000000


def numbers(server):
    return [n for record in server.drain() for n in record["n"]]


def test_a_chunk_makes_the_same_record_as_its_json(serve):
    server = serve(RICH)
    steps = {
        "ts": [T, T + 1],
        "xy": [[0.1, -200], [-1.5, 0]],
        "ids": [[-5, 2**63 - 1], []],
        "blob": ["/wA=", ""],
    }
    server.send({"id": "http", "label": 3, "tags": ["é", ""], "_steps": steps, "_end": True})
    columns = {
        "ts": [T, T + 1],
        "xy": [0.1, -200.0, -1.5, 0.0],
        "ids": {"ints": [-5, 2**63 - 1], "lengths": [2, 0]},
        "blob": [b"\xff\0", b""],
        "undeclared": [1],
    }
    with TcpClient(server) as client:
        client.send(batch(1, chunk("tcp", 2, {"label": [3], "tags": ["é", ""]}, True, **columns)))
        client.expect_stored([1])
    server.flush()
    by_http, by_tcp = server.records()
    assert by_tcp.steps == by_http.steps
    assert by_tcp.steps["xy"][0] == [np.float32(0.1), -8]
    for name in ("label", "tags", "seqd_closed_by"):
        assert by_tcp.context[name] == by_http.context[name]
    assert server.metric("seqd_unknown_fields_total") == 1
    assert server.metric("seqd_values_defaulted_total", feature="word") == 4


def test_each_bad_chunk_is_named_and_kept_and_costs_no_other(serve):
    server = serve(RICH)
    cases = [
        (chunk("", 1, ts=[T]), "id", "1 to 256 bytes"),
        (chunk(b"\xff", 1, ts=[T]), "id", "UTF-8"),
        (chunk("a", 1, word=["x"]), "ts", "ts has no default"),
        (chunk("a", 2, ts=[T, T // 1000]), "ts", "it would fit `unit: s` (step 1)"),
        (chunk("a", 1, ts=[1.5]), "ts", "expected ints for type timestamp, got floats"),
        (chunk("a", 2, ts=[T]), "ts", "expected 2 values"),
        (chunk("a", 1, ts=[T], xy=[0.0, 0.2]), "xy", "expected at most 0.1, got 0.2"),
        (chunk("a", 1, ts=[T], xy=[0.0, math.nan]), "xy", "allow_nan"),
        (chunk("a", 2, ts=[T, T], ids=[1, 2]), "ids", "expected 2 lengths"),
        (chunk("a", 1, ts=[T], word=[b"\xc3"]), "word", "UTF-8"),
        (chunk("a", 1, ts=[T], label=[1]), "label", "expected it in `context`"),
        (chunk("a", xy=b"\0\0"), "xy", "audio.feature"),
    ] * 2
    good = chunk("a", 1, {"label": [1]}, ts=[T])
    with TcpClient(server) as client:
        reply = client.call(batch(1, good, *(case[0] for case in cases), good))
    assert (reply.accepted, len(reply.rejected)) == (2, len(cases))
    for index, (got, (_, field, text)) in enumerate(zip(reply.rejected, cases, strict=True), 1):
        assert (got.index, got.field) == (index, field)
        assert text in got.message
    assert [record["seqd_length"] for record in server.drain()] == [2]
    lines = server.rejected()
    assert [line["field"] for line in lines] == [case[1] for case in cases]
    assert json.loads(lines[6]["raw"]) == {
        "session": "a",
        "steps": 1,
        "columns": [{"name": "ts", "ints": [T]}, {"name": "xy", "floats": [0, 0.2]}],
        "context": [],
    }


def test_replies_keep_their_order_and_a_failure_waits_its_turn(server):
    kinds = [numbered, batch, lambda serial: batch(serial, chunk("a", 1, n=["x"]))]
    with TcpClient(server) as client:
        requests = [kinds[serial % 3](serial) for serial in range(1, 301)]
        client.send(*requests, frame(b"\xff"), numbered(999))
        for serial in range(1, 301):
            reply = client.read()
            outcome = (reply.serial, reply.accepted, len(reply.rejected))
            assert outcome == (serial, serial % 3 == 0, serial % 3 == 2)
        client.expect_failure("not valid protobuf", retry=False)
    assert numbers(server) == list(range(3, 301, 3))


def test_what_breaks_the_protocol_gets_a_failure_that_says_why(serve):
    server = serve(stream(tokens=["right-token"]), limits={"body": "64KiB"})
    greeting = hello(token="right-token")
    for request, text in [
        (numbered(1), "expected a Hello first"),
        (hello("nope"), 'there is no stream "nope"'),
        (hello(), "needs a token"),
        (hello(token="wrong-token"), "the token is not one for"),
        (hello(token="right-token", producer=b"abc"), "producer of 16 bytes"),
        (struct.pack(">I", 5000), "Hello of at most 4096 bytes"),
        (frame(b""), "one Hello or one Batch"),
        (greeting + greeting, "second Hello"),
        (greeting + numbered(0), "serial from 1"),
        (greeting + struct.pack(">I", 65537), "limits.body (65536 bytes)"),
        (greeting + frame(b"\x12\x06\x08\x01\x12\x02\x0a\x05"), "Chunk 0 is not valid protobuf"),
    ]:
        with TcpClient(server, greets=False) as client:
            client.send(request, numbered(7))
            if request.startswith(greeting):
                assert client.read() == Reply()
            client.expect_failure(text, retry=False)
    assert numbers(server) == []
    assert "-token" not in server.log()


def test_http_and_tls_get_a_hint(server):
    with Client(server.ports["tcp"]) as client:
        reply = client.call("POST", "/v1/streams/s/events", {"id": "a", "n": 1})
    assert reply.status == 400
    assert "listen.http" in reply.json["error"]

    handshake = ssl.MemoryBIO()
    tls = ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), handshake, server_hostname="seqd")
    with pytest.raises(ssl.SSLWantReadError):
        tls.do_handshake()
    with TcpClient(server, greets=False) as client:
        client.send(handshake.read())
        client.expect_failure("TLS", retry=False)


def test_an_idle_gateway_outlasts_those_that_stall(serve):
    server = serve(limits={"request_time": "500ms"})
    with TcpClient(server) as idle:
        idle.send(numbered(1))
        idle.expect_stored([1])
        with TcpClient(server, greets=False) as mute, TcpClient(server) as halting:
            halting.send(numbered(2)[:-1])
            mute.expect_failure("the Hello did not arrive", retry=True)
            halting.expect_failure("the rest of a message did not arrive", retry=True)
        idle.send(numbered(2))
        idle.expect_stored([2])


def test_the_kernel_probes_an_idle_gateway(server):
    with TcpClient(server) as client:
        ends = [f"0100007F:{port:04X}" for port in (server.ports["tcp"], client.local_port)]

        def has_keepalive_timer():
            with open("/proc/net/tcp") as table:
                return any(r[1:3] == ends and r[5][:2] == "02" for r in map(str.split, table))

        wait_until(has_keepalive_timer, "the keepalive timer")


def test_a_gateway_beyond_the_limit_is_told_to_retry(serve):
    server = serve(limits={"connections": 1})
    with TcpClient(server), TcpClient(server, greets=False) as client:
        client.expect_failure("too many connections", retry=True)


@pytest.mark.parametrize("ending", ["kill", "stop"])  # a replay of the log, and a checkpoint
def test_only_a_serial_that_was_stored_is_a_duplicate(server, ending):
    with TcpClient(server) as client:
        client.send(*map(numbered, [1, 2, 4]))
        client.expect_stored([1, 2, 4])
    server.flush(close_all=True)
    getattr(server, ending)()
    server.start()
    with TcpClient(server) as client:
        client.send(*map(numbered, range(1, 6)))
        client.expect_stored(range(1, 6))
    for producer in (bytes(16), b"", b""):
        with TcpClient(server, producer=producer) as client:
            client.send(numbered(1))
            client.expect_stored([1])
    assert sorted(numbers(server)) == [1, 1, 1, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("steps", [{"n": "int64"}, {"n": "int64", "e": "int64"}])
def test_an_id_is_the_same_over_tcp_as_over_http(serve, steps):
    server = serve(stream(steps=steps, dedupe_by="e"))
    server.send({"id": "a", "n": 1, "e": 41})
    with TcpClient(server) as client:
        client.send(batch(1, chunk("a", 2, n=[-1, 2], e=[41, 42])))
        client.expect_stored([1])
    server.send({"id": "a", "n": -2, "e": 42})
    assert numbers(server) == [1, 2]


def test_a_reload_reaches_a_connection_that_is_open(serve):
    server = serve(stream(tokens=["old-token"], steps={"n": {"type": "int64", "max": 5}}))
    mixed = batch(1, chunk("a", 1, n=[9]), chunk("a", 1, n=[1]))
    with TcpClient(server, token="old-token") as client:
        assert client.call(mixed).accepted == 1
        steps = {"n": "int64", "m": {"type": "int64", "default": 0}}
        reload(server, stream(tokens=["old-token"], version=2, steps=steps))
        assert client.call(mixed).accepted == 2
        assert client.call(batch(2, chunk("a", 1, n=[2], m=[7]))).accepted == 1
        reload(server, stream(tokens=["new-token"], version=2, steps=steps))
        client.send(numbered(3))
        client.expect_failure("the token is not one for", retry=False)
    (record,) = server.drain()
    assert (record["n"], record["m"]) == ([1, 9, 2], [0, 0, 7])


@pytest.mark.parametrize("fault", ["write", "sync"])
def test_a_failing_disk_leaves_no_hole_and_no_guess(serve, tmp_path, fault):
    disk = FailingDisk(tmp_path)
    server = serve(environment=disk.environment)
    with TcpClient(server) as client:
        client.send(numbered(1))
        client.expect_stored([1])
        with disk.fault(fault, server.data_dir / "log"):
            client.send(*map(numbered, range(2, 20)))
            reply = client.read()
            # A tick may meet the fault first, after which a refusal is no guess.
            if fault == "write" or reply is not None:
                assert (reply.serial, reply.accepted, reply.failure.retry) == (2, 0, True)
                assert client.read() is None
    wait_until(server.is_accepting, "the disk to recover")
    with TcpClient(server) as client:
        client.send(*map(numbered, range(2, 20)))
        client.expect_stored(range(2, 20))
    assert numbers(server) == list(range(1, 20))


def blob_stream():
    return stream(steps={"n": "int64", "blob": "bytes"}, close={"max_bytes": "1MiB"})


@pytest.mark.threaded
def test_pipelines_far_larger_than_memory_are_slowed_and_not_failed(serve):
    server = serve(blob_stream(), limits={"memory": "32MiB"}, threads=2)
    serials = range(1, 101)

    def pipeline(key):
        blob = [bytes(300_000)]
        with TcpClient(server, producer=key.encode() * 16) as client:
            client.send(*(batch(n, chunk(key, 1, n=[n], blob=blob)) for n in serials))
            client.expect_stored(serials)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(pipeline, "abc"))
    server.flush(close_all=True)
    found = {key: [] for key in "abc"}
    for record in server.records():
        found[record["id"]] += record["n"]
    assert found == {key: list(serials) for key in "abc"}


def test_a_batch_that_can_never_fit_is_not_to_be_retried(serve):
    server = serve(blob_stream(), limits={"memory": "16MiB"})
    for size in (2_000_000, 8_000_000):
        with TcpClient(server) as client:
            client.send(batch(1, chunk("a", 1, n=[1], blob=[bytes(size)])))
            client.expect_failure("send fewer steps", retry=False)


def test_the_imu_rows_are_exact_after_a_kill_and_a_resend(serve):
    rows = read_rows(sample("sensors/ngimu-short_walk.csv"))
    assert rows.shape == (16_539, 7)
    requests = []
    for part in np.split(rows, range(100, len(rows), 100)):
        columns = {"time": part[:, :1], "gyroscope": part[:, 1:4], "accelerometer": part[:, 4:]}
        lists = {name: values.ravel().tolist() for name, values in columns.items()}
        requests.append(batch(len(requests) + 1, chunk("walk", len(part), **lists)))

    server = serve(imu_config())
    with TcpClient(server, stream="imu") as client:
        client.send(*requests[:120])
        client.expect_stored(range(1, 61))
        server.kill()
    server.start()
    with TcpClient(server, stream="imu") as client:
        client.send(*requests[40:])  # as if the last 20 replies had been lost
        client.expect_stored(range(41, len(requests) + 1))
    assert imu_rows(server.drain("imu")).tobytes() == rows.tobytes()
    assert server.metric(DUPLICATES, stream="imu") >= 20


def test_spoken_digits_streamed_as_pcm_equal_decode_wav(serve):
    steps = {"wave": {"type": "float", "shape": [160]}}
    server = serve(stream(steps=steps, audio={"feature": "wave", "sample_rate": 8000}))
    expected = {}
    with TcpClient(server) as client:
        for serial, path in enumerate(sorted(sample("speech").glob("*.wav")), 1):
            data = path.read_bytes()
            expected[path.stem] = tf.audio.decode_wav(data).audio.numpy().ravel().tolist()
            pcm = data[data.index(b"data") + 8 :][: 2 * len(expected[path.stem])]
            pieces = [chunk(path.stem, wave=pcm[at : at + 777]) for at in range(0, len(pcm), 777)]
            client.send(batch(serial, *pieces, chunk(path.stem, end=True)))
            client.expect_stored([serial], accepted=len(pieces) + 1)
    found = {record["id"]: record for record in server.drain()}
    assert found.keys() == expected.keys() != set()
    for key, record in found.items():
        samples = [value for step in record.steps["wave"] for value in step]
        assert samples == expected[key] + [0] * record["wave_padding"], key


def test_a_frame_that_the_end_of_the_input_cuts_short_gets_a_failure(server):
    with TcpClient(server) as client:
        client.send(numbered(1)[:-2])
        client.socket.shutdown(socket.SHUT_WR)
        client.expect_failure("in the middle of a message", retry=True)


def test_whole_steps_do_not_overtake_samples_that_wait(serve):
    steps = {"wave": {"type": "float", "shape": [2]}}
    server = serve(stream(steps=steps, audio={"feature": "wave", "sample_rate": 8000}))
    assert server.post(struct.pack("<h", 16384), "/v1/streams/s/sessions/a/audio").status == 200
    server.send({"id": "a", "wave": [0.25, 0.75]})
    assert server.drain()[0].steps["wave"] == [[0.5, 0], [0.25, 0.75]]
