"""No set of peers can tie up the memory for requests, an event loop or the admin listener."""

import json
import resource
import select
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from harness.client import EVENTS, head, request
from harness.common import PATIENCE_S, events, ndjson, stream, wait_until
from harness.disks import FailingDisk
from harness.load import KIB, MIB, assert_drains_to, body, padded_stream
from harness.programs import paused

pytestmark = pytest.mark.threaded

HEALTH = b"GET /healthz HTTP/1.1\r\n\r\n"
BUDGET = 24 * MIB  # for connections and requests, of 64 MiB


@pytest.fixture
def sockets():
    """Makes connections to a server's listener, which last until the test ends."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with ExitStack() as stack:

        def connect(server, listener, data=b""):
            peer = stack.enter_context(socket.socket())
            # So that a few replies fill it.
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, KIB)
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1400)
            peer.settimeout(PATIENCE_S)
            peer.connect(("127.0.0.1", server.ports[listener]))
            peer.sendall(data)
            return peer

        yield connect


def request_memory(server):
    """Of a server that has no sessions."""
    return server.metrics()["seqd_memory_bytes"]


# Half-sent lines


def serve_lines(serve, **settings):
    limits = {"memory": "64MiB", "request_time": "200ms"}
    return serve(stream(lines="127.0.0.1:0", **settings), limits=limits, threads=2)


def half_line(number, size):
    return b'{"id": %d, "n": %d, "pad": "%s' % (number, number, b"x" * size)


def finish(sender, rest):
    sender.sendall(rest)
    sender.shutdown(socket.SHUT_WR)


def crowd_with_half_lines(server, sockets):
    senders = [sockets(server, "lines_s", half_line(n, 50_000)) for n in range(800)]
    wait_until(lambda: request_memory(server) > BUDGET // 2, "the lines to be read")
    return senders


def test_more_half_lines_than_memory_holds_are_all_finished(serve, sockets):
    server = serve_lines(serve)
    senders = crowd_with_half_lines(server, sockets)
    for sender in senders:
        finish(sender, b'"}\n')
    assert [sender.recv(1) for sender in senders] == [b""] * len(senders)
    assert_drains_to(server, range(800))


def test_senders_that_stay_quiet_within_a_line_hold_up_no_other(serve, sockets):
    server = serve_lines(serve)
    senders = crowd_with_half_lines(server, sockets)
    senders[-1].sendall(b'"}\n')
    server.wait_for_metric("seqd_events_accepted_total", 1)
    finish(senders[-2], b'"}')
    assert senders[-2].recv(1) == b""
    server.send(events("a", [-1]))
    assert_drains_to(server, [-1, 798, 799])


def test_lines_too_long_to_wait_in_their_sockets_are_all_finished(serve, sockets):
    server = serve_lines(serve)
    senders = crowd_with_half_lines(server, sockets)

    def send_rest(sender):
        finish(sender, b"x" * 400_000 + b'"}\n')
        return sender.recv(1)

    with ThreadPoolExecutor(40) as pool:
        ends = pool.map(send_rest, senders[::20])
        for sender in set(senders) - set(senders[::20]):
            finish(sender, b'"}\n')
        assert list(ends) == [b""] * 40
    server.wait_for_metric("seqd_events_accepted_total", 800)
    assert_drains_to(server, range(800))


def test_a_line_that_needs_what_quiet_senders_hold_is_rejected_in_the_end(serve, sockets):
    wide = {"type": "float", "shape": [4000], "default": 0.5}
    server = serve_lines(serve, steps={"n": "int64", "wide": wide})
    sender = sockets(server, "lines_s")
    crowd_with_half_lines(server, sockets)
    growing = {"id": "a", "_steps": {"n": [-1] * 400}}
    finish(sender, ndjson([growing, *events("a", [1])]))
    assert sender.recv(1) == b""
    assert [line["raw"] for line in server.rejected()] == [json.dumps(growing)[:256]]
    assert_drains_to(server, [1])


def test_half_a_line_that_a_stop_cuts_off_is_reported(serve, sockets):
    server = serve_lines(serve)
    sockets(server, "lines_s", ndjson(events("a", [1])) + b'{"id"')
    server.wait_for_metric("seqd_events_accepted_total", 1)
    server.stop()
    assert "the last 5 bytes that were read from it were not stored" in server.log()


# Idle connections


@pytest.mark.parametrize("listener", ["http", "tcp"])
def test_idle_connections_leave_room_for_a_request(serve, sockets, listener):
    server = serve(padded_stream(), limits={"memory": "16MiB", "request_time": "5m"})
    with server.connect() as client, select.epoll() as turned_away:
        assert client.call("GET", "/healthz").status == 200
        while not turned_away.poll(0):
            turned_away.register(sockets(server, listener), select.EPOLLIN)
        assert client.call("POST", EVENTS, body([1], pad=100 * KIB)).status == 200


def test_idle_admin_connections_make_way_for_a_probe(server, sockets):
    with server.connect("admin") as regular:
        for _ in range(10):
            assert regular.call("GET", "/healthz").status == 200
            for start in [b"", HEALTH, HEALTH[:5]] * 10:
                sockets(server, "admin", start)
            assert server.call("GET", "/healthz", listener="admin").status == 200


def test_flushes_that_wait_leave_a_place_for_a_probe(serve, sockets, tmp_path):
    disk = FailingDisk(tmp_path)
    server = serve(stream(), disk.environment)
    with disk.fault("hang", server.data_dir / "log"):
        with paused(server.process):  # so that they come in one burst
            flushes = [sockets(server, "admin", head(path="/v1/flush")) for _ in range(100)]
        assert server.call("GET", "/healthz", listener="admin").status == 200
    assert [flush.recv(12) for flush in flushes] == [b"HTTP/1.1 200"] * 60 + [b"HTTP/1.1 503"] * 40


# Pipelines


def test_a_pipeline_takes_turns_with_other_connections(serve):
    server = serve(threads=1)
    with server.connect_raw() as piper, server.connect_raw() as other:
        for client in (other, piper):
            client.send(HEALTH)
            assert client.reply().status == 200
        with paused(server.process):
            piper.send(HEALTH * 1000 + request(ndjson(events("a", [2]))))
            piper.socket.shutdown(socket.SHUT_WR)
            other.send(request(ndjson(events("a", [1]))))
        assert other.reply().status == 200
        assert [piper.reply().status for _ in range(1001)] == [200] * 1001
    assert [record["n"] for record in server.drain()] == [[1, 2]]


@pytest.mark.parametrize("pad", [0, 8 * KIB], ids=["small requests", "large requests"])
def test_clients_that_never_read_leave_the_memory_to_senders(serve, sockets, pad):
    """The large ones are preflights, whose replies repeat a header, so that few fill a socket."""
    settings = padded_stream(origins=["*"])
    server = serve(settings, limits={"memory": "16MiB"}, threads=1)
    preflight = b"OPTIONS / HTTP/1.1\r\nOrigin: a\r\nAccess-Control-Request-Headers: %s\r\n\r\n"
    one = preflight % (b"x" * pad) if pad else HEALTH
    pipeline = one * (MIB // len(one))
    clients = [sockets(server, "http") for _ in range(100)]

    def is_stalled(client):
        """It can send no more, or has been closed."""
        with suppress(ConnectionError):
            if select.select([], [client], [], 0)[1]:
                sent[client] += client.send(pipeline[sent[client] % len(one) :])
                return False
        return True

    sent = dict.fromkeys(clients, 0)
    wait_until(lambda: sum(map(is_stalled, clients)) == len(clients), "the sockets to fill")
    for n in range(5):
        server.send(body([n], pad=MIB))
