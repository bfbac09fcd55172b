"""Connections, request time, file descriptors and the rejected folder are all bounded."""

import json
import os
import re
import resource
import select
from contextlib import ExitStack, contextmanager

import pytest

from harness.client import EVENTS, head, request
from harness.common import events, ndjson, stream, wait_until
from harness.live import READ_TOKEN
from harness.load import KIB, assert_drains_to, assert_refusal, folder_bytes, insist

pytestmark = pytest.mark.threaded


def open_connections(server):
    return server.metrics()["seqd_connections_open"]


def test_a_connection_beyond_the_limit_gets_503_and_the_others_go_on(serve):
    server = serve(limits={"connections": 3})
    with ExitStack() as stack:
        clients = [stack.enter_context(server.connect()) for _ in range(3)]
        for n, client in enumerate(clients):
            assert client.call("POST", EVENTS, events("a", [n])).status == 200
        assert_refusal(server.post(events("a", [-1])))
        assert open_connections(server) == 3
        assert clients[0].call("POST", EVENTS, events("a", [3])).status == 200
    wait_until(lambda: open_connections(server) == 0, "the connections to close")
    server.send(events("a", [4]))
    assert_drains_to(server, range(5))


@pytest.mark.parametrize(
    "start",
    [
        head()[:-4] + b"\r\nX-Slow: ",
        head("Content-Length: 100000") + ndjson(events("a", [-1])),
        head("Transfer-Encoding: chunked") + b"fffff\r\n" + ndjson(events("a", [-1])),
    ],
    ids=["head", "body", "chunk"],
)
def test_a_request_that_trickles_gets_408_and_stores_nothing(serve, start):
    server = serve(limits={"request_time": "200ms"})
    with server.connect_raw() as client:

        def trickle():
            client.send(b" ")
            return select.select([client.socket], [], [], 0)[0]

        client.send(start)
        wait_until(trickle, "a reply")
        reply = client.reply()
        assert reply.status == 408
        assert "limits.request_time" in reply.json["error"]
        assert client.was_closed()
    assert server.drain() == []


def test_a_silent_connection_is_closed_but_one_between_requests_is_not(serve):
    server = serve(limits={"request_time": "500ms"})
    with server.connect_raw() as used:
        used.send(request(ndjson(events("a", [1]))))
        assert used.reply().status == 200
        with server.connect_raw() as silent:
            assert silent.was_closed()
        used.send(request(ndjson(events("a", [2]))))
        assert used.reply().status == 200


@contextmanager
def no_more_descriptors(server):
    pid = server.process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    used = {int(name) for name in os.listdir(f"/proc/{pid}/fd")}
    lowest_free = min(set(range(len(used) + 1)) - used)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (lowest_free, limits[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)


def test_new_connections_wait_while_there_are_no_descriptors(server):
    with server.connect() as early, ExitStack() as stack:
        assert early.call("POST", EVENTS, events("a", [0])).status == 200
        with no_more_descriptors(server):
            late = stack.enter_context(server.connect_raw())
            late.send(request(ndjson(events("a", [2]))))
            wait_until(lambda: "new connections must wait" in server.log(), "the warning")
            assert early.call("POST", EVENTS, events("a", [1])).status == 200
        assert late.reply().status == 200
    assert_drains_to(server, range(3))


def test_descriptors_are_kept_for_the_archive_and_for_snapshots(serve):
    _, limit = resource.getrlimit(resource.RLIMIT_NOFILE)

    def senders_max(**settings):
        streams = {f"s{n}": stream(**settings) for n in range(10)}
        server = serve(streams=streams, limits={"connections": limit})
        server.stop()
        return int(re.findall(r"connections: lowered to (\d+)", server.log())[-1])

    plain = senders_max()
    assert senders_max(archive=True) == plain - 10
    assert senders_max(live={"steps": 5, "tokens": [READ_TOKEN]}) == plain - 10


def test_the_store_survives_having_no_descriptors(serve):
    server = serve(stream(output={"rotate": {"records": 1}}))
    acknowledged = []
    with server.connect() as client:

        def is_refused():
            n = len(acknowledged)
            reply = client.call("POST", EVENTS, events("a", [n], end=True))
            if reply.status == 200:
                acknowledged.append(n)
            else:
                assert_refusal(reply)
            return reply.status != 200

        assert client.call("GET", "/readyz").status == 200
        with no_more_descriptors(server):
            wait_until(is_refused, "a refusal")
            wait_until(lambda: "Too many open files" in server.log(), "the cause to be named")
    insist(server, events("a", [-1]))
    assert_drains_to(server, [*acknowledged, -1])


def test_the_rejected_folder_keeps_the_newest_within_its_limit(serve):
    streams = {"s": stream(), "t": stream()}
    server = serve(streams=streams, limits={"rejected": "256KiB"})
    for n in range(300):
        if n == 150:
            server.kill()
            server.start()
        bad = [{"id": n, "n": "x" * KIB}] * 4
        assert server.post(bad, f"/v1/streams/{'st'[n % 2]}/events").status == 400
        assert folder_bytes(server.data_dir / "rejected") <= 256 * KIB
    assert folder_bytes(server.data_dir / "rejected") > 128 * KIB
    for name, last in (("s", 298), ("t", 299)):
        kept = sorted({json.loads(line["raw"])["id"] for line in server.rejected(name)})
        assert kept == list(range(kept[0], last + 1, 2))


def test_rejected_events_beyond_the_limit_in_one_request_are_counted(serve):
    server = serve(limits={"rejected": "64KiB"})
    reply = server.post([{"id": "a", "n": "x" * KIB}] * 200 + events("a", [1]))
    assert reply.outcome == (200, 1, 200)
    assert 0 < folder_bytes(server.data_dir / "rejected") <= 64 * KIB
    assert len(server.rejected()) + server.metric("seqd_rejected_unkept_total") == 200
