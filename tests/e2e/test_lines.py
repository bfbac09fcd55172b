"""The `lines` listener: NDJSON over plain TCP, from senders that hear nothing back."""

import json
import random
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.common import PATIENCE_S, events, ndjson, seqd, stream, wait_until
from harness.disks import FailingDisk
from harness.reloading import hang_up, reload

ACCEPTED = "seqd_events_accepted_total"
REJECTED = "seqd_events_rejected_total"


def lines_stream(**settings):
    return stream(lines="127.0.0.1:0", **settings)


@pytest.fixture
def server(serve):
    return serve(lines_stream())


@pytest.fixture(scope="module")
def failing(tmp_path_factory):
    return FailingDisk(tmp_path_factory.mktemp("faults"))


def connect(server):
    sender = socket.create_connection(("127.0.0.1", server.ports["lines_s"]), PATIENCE_S)
    sender.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return sender


def finish(sender):
    sender.shutdown(socket.SHUT_WR)
    assert sender.recv(1) == b""


def send(server, data):
    with connect(server) as sender:
        sender.sendall(data)
        finish(sender)


def numbers(server):
    return [n for record in server.drain() for n in record["n"]]


def send_marked(server, sender, number, then):
    """Sends a good line with `then` behind it, and so knows when `then` has been read."""
    count = server.metric(ACCEPTED)
    sender.sendall(ndjson(events("a", [number])) + then)
    wait_until(lambda: server.metric(ACCEPTED) > count, "the line to be stored")


def test_when_nc_returns_the_events_survive_a_crash(server):
    command = ["nc.openbsd", "-N", "127.0.0.1", str(server.ports["lines_s"])]
    data = ndjson(events("a", range(50_000))).rstrip()
    result = subprocess.run(command, input=data, capture_output=True, timeout=PATIENCE_S)
    server.kill()
    assert (result.returncode, result.stdout) == (0, b"")
    server.start()
    assert numbers(server) == list(range(50_000))


BAD_LINES = [
    b'[{"id": "a", "n": -1}]',
    b"[",
    b'{"id": "a",',
    b'"n": -1}',
    b'{"id": "a", "n": -1}{"id": "a", "n": -1}',
    b'{"id": "a", "n": "open',
    b'{"id": "\xff", "n": -1}',
    b'{"id": "a", "n": "text"}',
]


@pytest.mark.parametrize("piece_max", [7, 100, 100_000])
def test_a_bad_line_costs_only_itself_however_the_bytes_are_split(server, piece_max):
    good = [ndjson(events("a", [n])).replace(b"\n", b"\r\n \n") for n in range(len(BAD_LINES) // 2)]
    data = b"".join(
        b"\n".join([*BAD_LINES[2 * i : 2 * i + 2], each]) for i, each in enumerate(good)
    )
    sizes = random.Random(piece_max)
    with connect(server) as sender:
        while data:
            size = sizes.randint(1, piece_max)
            sender.sendall(data[:size])
            data = data[size:]
            server.is_accepting()  # a round trip, so that pieces are seldom read together
        finish(sender)
    assert numbers(server) == list(range(len(good)))
    assert [each["raw"] for each in server.rejected()] == [
        line.decode(errors="replace") for line in BAD_LINES
    ]
    assert server.metric(ACCEPTED) == len(good)
    assert server.metric(REJECTED, reason="value") == 1


def padded(number, size):
    line = json.dumps({"id": "a", "n": number, "pad": ""}).encode()
    return line[:-2] + b"x" * (size - len(line)) + b'"}\n'


@pytest.mark.parametrize(
    ("limits", "most"), [({"body": "1KiB"}, 1024), ({"memory": "64MiB"}, 768 * 1024)]
)
def test_a_line_that_is_too_long_is_rejected_once(serve, limits, most):
    server = serve(lines_stream(), limits=limits)
    sizes = [most, most + 1, 50, 30 * most, most, 2 * most]
    send(server, b"".join(padded(n, size) for n, size in enumerate(sizes)).rstrip())
    assert numbers(server) == [0, 2, 4]
    assert server.metric(REJECTED, reason="syntax") == 3
    for number, each in zip([1, 3, 5], server.rejected(), strict=True):
        assert "too long" in each["message"]
        assert each["raw"] == padded(number, most)[:256].decode()


def test_a_quiet_sender_may_pause_within_a_line(serve):
    server = serve(lines_stream(), limits={"request_time": "100ms"})
    with connect(server) as sender:
        send_marked(server, sender, 0, b'{"id": "a", ')
        for _ in range(2):
            with server.connect_raw() as clock:
                assert clock.was_closed()
        sender.sendall(b'"n": 1}\n')
        finish(sender)
    assert numbers(server) == [0, 1]


@pytest.mark.threaded
@pytest.mark.parametrize("fault", ["write", "sync"])
def test_what_was_read_is_kept_until_the_disk_works_and_stored_once(serve, failing, fault):
    server = serve(lines_stream(), failing.environment)
    with connect(server) as sender:
        with failing.fault(fault, server.data_dir / "log"):
            sender.sendall(ndjson(events("a", range(100))) + b"bad\n")
            wait_until(lambda: not server.is_accepting(), "the refusal")
            sender.sendall(ndjson(events("a", range(100, 200))))
            sender.shutdown(socket.SHUT_WR)
            assert server.metric(ACCEPTED) == 0
        assert sender.recv(1) == b""
    assert (server.metric(ACCEPTED), len(server.rejected())) == (200, 1)
    server.kill()
    server.start()
    assert numbers(server) == list(range(200))


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_a_sender_that_is_cut_off_sees_a_reset(server, end):
    with connect(server) as sender:
        send_marked(server, sender, 0, b'{"id": "a", "n": 1}')
        getattr(server, end)()
        with pytest.raises(ConnectionResetError):
            sender.recv(1)
    server.start()
    assert numbers(server) == [0]


def test_a_stop_does_not_wait_for_a_failing_disk_and_says_what_is_lost(serve, failing):
    server = serve(lines_stream(), failing.environment)
    with connect(server) as sender, failing.fault("write", server.data_dir / "log"):
        sender.sendall(ndjson(events("a", range(3))))
        sender.shutdown(socket.SHUT_WR)
        wait_until(lambda: not server.is_accepting(), "the refusal")
        server.stop()
        with pytest.raises(ConnectionResetError):
            sender.recv(1)
    assert "3 events that were read from `lines` were not stored" in server.log()


def test_senders_wait_their_turn_when_memory_is_short(serve):
    server = serve(lines_stream(), limits={"memory": "16MiB", "request_time": "200ms"})

    def send_long_lines(first):
        send(server, b"".join(padded(n, 150_000) for n in range(first, first + 5)))

    with ThreadPoolExecutor(80) as pool:
        list(pool.map(send_long_lines, range(0, 400, 5)))
    assert sorted(numbers(server)) == list(range(400))


@pytest.mark.flood
def test_lines_that_grow_are_stored_in_smaller_batches(serve):
    steps = {"n": "int64", "wide": {"type": "float", "shape": [4000], "default": 0.5}}
    server = serve(lines_stream(steps=steps), limits={"memory": "16MiB", "request_time": "200ms"})
    never_fits = {"id": "a", "_steps": {"n": [-1] * 1000}}
    send(server, ndjson([*events("a", range(500)), never_fits, *events("a", [500])]))
    assert numbers(server) == list(range(501))
    assert len(server.rejected()) == 1


def test_a_sender_beyond_the_limit_on_connections_waits(serve):
    server = serve(lines_stream(), limits={"connections": 1})
    with connect(server) as first:
        send_marked(server, first, 0, b"")
        assert server.post(events("a", [-1])).status == 503
        with connect(server) as second:
            second.sendall(ndjson(events("a", [1])))
            wait_until(lambda: "streams.s.lines: new connections must wait" in server.log(), "it")
            finish(first)
            finish(second)
    assert numbers(server) == [0, 1]


def test_an_open_connection_follows_a_reload(server):
    steps = {"n": "int64", "m": {"type": "int64", "default": 0}}
    with connect(server) as sender:
        send_marked(server, sender, 0, b"")
        reload(server, lines_stream(version=2, steps=steps))
        sender.sendall(b'{"id": "a", "n": 1, "m": 7}\n')
        finish(sender)
    assert [record["m"] for record in server.drain()] == [[0, 7]]


def test_a_reload_cannot_add_move_or_remove_a_listener(server):
    for name, streams in [
        ("s", {"s": stream()}),
        ("s", {"s": stream(lines="127.0.0.1:1")}),
        ("s", {"t": stream()}),
        ("t", {"s": lines_stream(), "t": lines_stream()}),
    ]:
        server.configure(streams=streams)
        assert f"streams.{name}.lines: a listener cannot be added, moved or" in hang_up(server)


def test_a_port_in_use_is_named(server, tmp_path):
    address = f"127.0.0.1:{server.ports['lines_s']}"
    server.configure(stream(lines=address))
    result = seqd("serve", "-c", server.config, cwd=tmp_path)
    assert result.returncode == 1
    assert f"streams.s.lines: cannot listen on {address}" in result.stderr


def test_an_http_request_is_hung_up_on_with_nothing_stored(server):
    with connect(server) as browser:
        browser.sendall(b"POST / HTTP/1.1\r\nHost: seqd\r\n\r\n" + ndjson(events("page", [1])))
        with pytest.raises(ConnectionResetError):
            browser.recv(1)
    send(server, ndjson(events("a", [1])))
    assert [record["id"] for record in server.drain()] == ["a"]
    assert server.rejected() == []
