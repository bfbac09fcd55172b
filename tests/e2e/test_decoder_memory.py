"""Decoding stays within limits.memory, however many threads and streams there are."""

from contextlib import ExitStack

import pytest

from harness.common import is_sanitized, stream
from harness.load import MIB
from harness.tcp import TcpClient, batch, chunk

LIMITS = {"memory": "64MiB"}
BOUND = 96 * MIB
THREADS = 8


def peak_after(serve, settings, stream_count, event):
    """Sends the event to each stream by each thread. Connections are dealt out in turn."""
    if is_sanitized():
        pytest.skip("a sanitizer's own memory would be measured")
    streams = {f"s{i}": settings for i in range(stream_count)}
    server = serve(streams=streams, limits=LIMITS, threads=THREADS)
    with ExitStack() as stack:
        clients = [stack.enter_context(server.connect()) for _ in range(THREADS)]
        for name in streams:
            for client in clients:
                reply = client.call("POST", f"/v1/streams/{name}/events", event)
                assert reply.outcome == (200, 1, 0), reply.body
    print(f"peak resident size: {server.memory_bytes() / MIB:.1f} MiB")
    return server.memory_bytes()


def test_scratch_is_not_kept_for_each_thread_and_stream(serve):
    settings = stream(steps={"n": {"type": "float", "shape": [-1]}}, dedupe_by="e")
    event = '{"id":"a","e":"\\n","n":[' + ",".join("1" * 15_000) + "]}"
    assert peak_after(serve, settings, 100, event) < BOUND


def test_tables_are_not_kept_for_each_thread_and_wide_stream(serve):
    steps = {f"f{i}": {"type": "int64", "default": 0, "from": f"a.b.f{i}"} for i in range(200)}
    assert peak_after(serve, stream(steps=steps), 100, {"id": "a"}) < BOUND


@pytest.mark.parametrize("unit", ["xxxx", "xx\\n", "x, x"])
def test_a_string_is_not_refused_where_a_longer_one_is_taken(serve, unit):
    server = serve(stream(steps={"text": "string"}), limits=LIMITS)
    statuses = [
        server.post('{"id":"a","text":"' + unit * (size // 4) + '"}').status
        for size in range(1_000_000, 8_000_001, 500_000)
    ]
    assert set(statuses) == {200, 413}
    assert statuses == sorted(statuses)


def test_a_batch_does_not_pay_twice_for_a_column_that_is_ignored(serve):
    server = serve(stream(steps={"text": "string"}), limits=LIMITS)
    columns = {"text": ["x" * (2 * MIB)], "ignored": ["x" * (7 * MIB)]}
    with TcpClient(server) as client:
        client.send(batch(1, chunk("a", 1, **columns)))
        client.expect_stored([1])
