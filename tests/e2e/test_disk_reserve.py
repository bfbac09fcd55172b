"""What is acknowledged has room on the disk, however many records it becomes."""

import itertools
import shutil
import socket

import pytest

from harness import records, windows
from harness.common import stream, wait_until
from harness.disks import small_disk
from harness.load import (
    KIB,
    MIB,
    assert_drains_to,
    assert_each_once,
    assert_refusal,
    body,
    folder_bytes,
    padded_stream,
)

LARGE = "x" * (20 * KIB)
GAPS = {"order_by": "n", "close": {"gap": 1}}
WITH_DEFAULT = {"context": {"note": {"type": "string", "default": LARGE}}}
WITH_CONTEXT = {"context": {"note": "string"}}


@pytest.fixture
def disk(tmp_path_factory):
    with small_disk(tmp_path_factory.mktemp("disk"), "24m") as path:
        yield path


@pytest.fixture
def serve_on_disk(disk, serve):
    """Asks for the disk first, so that it outlasts the server."""
    return lambda settings: serve(settings, data_dir=str(disk / "data"))


def leave_free(server, disk, size):
    (disk / "ballast").write_bytes(bytes(shutil.disk_usage(disk).free - size))
    wait_until(
        lambda: size - MIB < server.metrics()["seqd_disk_free_bytes"] <= size, "a new measure"
    )


def one_session(_):
    return 1


def send_until_refused(server, size, key):
    """Sends numbers that have gaps between them, and returns those that were acknowledged."""
    numbers = itertools.count(0, 10)
    acknowledged = []
    for _ in range(1000):
        batch = list(itertools.islice(numbers, size))
        reply = server.post(body(batch, key))
        if reply.status != 200:
            assert_refusal(reply)
            return acknowledged
        acknowledged += batch
    pytest.fail("nothing was refused")


@pytest.mark.parametrize("size", [10, 300])
@pytest.mark.parametrize(
    ("settings", "key"),
    [
        pytest.param(GAPS | WITH_DEFAULT, one_session, id="gaps_with_a_default"),
        pytest.param(GAPS | WITH_CONTEXT, one_session, id="gaps_with_context"),
        pytest.param(WITH_DEFAULT, None, id="sessions_with_a_default"),
        pytest.param({"close": {"max_steps": 1}} | WITH_CONTEXT, one_session, id="short_parts"),
    ],
)
def test_a_flush_has_room_for_all_that_was_acknowledged(serve_on_disk, settings, key, size):
    server = serve_on_disk(stream(**settings))
    if settings["context"]["note"] == "string":
        server.send({"id": 1, "note": LARGE})
        server.wait_for_metric("seqd_sessions_open", 1)
    acknowledged = send_until_refused(server, size, key)
    assert len(acknowledged) * len(LARGE) > 10 * MIB, "too much of the disk went unused"
    assert_drains_to(server, acknowledged)
    assert "No space left" not in server.log()


def test_a_flush_has_room_for_a_file_in_each_shard(serve_on_disk, disk):
    server = serve_on_disk(stream(output={"shards": 1024}))
    leave_free(server, disk, 5 * MIB)
    acknowledged = send_until_refused(server, 20, None)
    assert len(acknowledged) > 100
    assert_drains_to(server, acknowledged)
    assert "No space left" not in server.log()


def test_steps_without_gaps_reserve_one_record(serve_on_disk):
    server = serve_on_disk(stream(**GAPS, **WITH_DEFAULT))
    server.send(body(range(5000), one_session))
    server.wait_for_metric("seqd_steps_pending", 5000)
    assert server.metrics()["seqd_disk_reserved_bytes"] < 2 * MIB


@pytest.mark.parametrize("stop", ["kill", "stop"])
def test_the_reserve_for_gaps_outlasts_a_restart(serve, stop):
    server = serve(stream(**GAPS, **WITH_DEFAULT))
    server.send(body(range(0, 5000, 10), one_session))
    getattr(server, stop)()
    server.start()
    assert 500 * len(LARGE) < server.metrics()["seqd_disk_reserved_bytes"] < 600 * len(LARGE)


def test_a_flush_that_outgrows_the_disk_is_published_in_pieces(serve_on_disk, disk, tmp_path):
    server = serve_on_disk(stream(**GAPS, **WITH_DEFAULT))
    numbers = range(0, 6000, 10)
    server.send(body(numbers, one_session))
    leave_free(server, disk, 6 * MIB)
    assert_refusal(server.call("POST", "/v1/flush?close=all", listener="admin"))

    def ship():
        is_done = server.is_accepting()
        for path in server.files():
            shutil.move(path, tmp_path / path.name)
        return is_done

    wait_until(ship, "the flush to finish")
    server.flush()
    assert_each_once(server.files() + records.files(tmp_path), numbers)


@pytest.mark.parametrize(
    ("settings", "data"),
    [
        pytest.param(padded_stream(), body(range(40), pad=100 * KIB), id="large"),
        pytest.param(
            stream(**GAPS, **WITH_DEFAULT), body(range(0, 30000, 10), one_session), id="many_gaps"
        ),
    ],
)
def test_a_request_that_the_disk_cannot_take_is_refused_alone(serve_on_disk, settings, data):
    server = serve_on_disk(settings)
    for n in range(3):
        reply = server.post(data)
        assert_refusal(reply)
        assert "fewer events" in reply.json["error"]
        server.send(body([n]))
    assert "refusing events" not in server.log()
    assert server.log().count("refusing a request to stream s") == 1
    assert_drains_to(server, range(3))


def test_rejected_events_leave_room_for_the_rest(serve_on_disk):
    server = serve_on_disk(padded_stream())
    bad = [{"id": 1, "n": "none", "pad": "x" * KIB}] * 500
    for _ in range(60):
        assert server.post(bad).json.get("rejected") == 500
    assert 4 * MIB < folder_bytes(server.data_dir / "rejected") < 13 * MIB
    server.send(body([1]))
    assert_drains_to(server, [1])


@pytest.mark.parametrize("is_one_request", [False, True])
def test_a_context_that_comes_after_the_gaps_needs_room_for_each(serve_on_disk, is_one_request):
    server = serve_on_disk(stream(**GAPS, **WITH_CONTEXT))
    numbers = range(0, 30000, 10)
    steps = [{"id": 1, "n": n} for n in numbers]
    context = [{"id": 1, "note": LARGE}]
    if is_one_request:
        assert_refusal(server.post(steps + context))
    server.send(steps)
    server.wait_for_metric("seqd_steps_pending", len(numbers))
    server.flush()  # which returns once the store has the sessions' new figures
    assert_refusal(server.post(context))
    server.send({"id": 1, "note": "small"})
    assert_drains_to(server, numbers)


def test_lines_that_have_no_room_together_are_stored_in_parts(serve_on_disk):
    """A `lines` sender cannot be asked to send fewer. The shipper here frees the disk."""
    server = serve_on_disk(stream(lines="127.0.0.1:0", **GAPS, **WITH_DEFAULT))
    numbers = list(range(0, 30_000, 10))
    shipped = []

    def ship():
        server.flush(close_all=True)
        for path in server.files():
            shipped.extend(n for record in records.read([path]) for n in record["n"])
            path.unlink()
        return len(shipped) >= len(numbers)

    with socket.create_connection(("127.0.0.1", server.ports["lines_s"])) as sender:
        sender.sendall(body(numbers, one_session))
        wait_until(ship, "all of the lines")
    assert sorted(shipped) == numbers
    assert server.metric("seqd_events_accepted_total") == len(numbers)


@pytest.mark.parametrize(("wait", "size"), [("0s", 300), ("1h", 10)])
@pytest.mark.parametrize("repeats", ["overlap", "held_value"])
def test_a_flush_has_room_for_what_windows_repeat(serve_on_disk, repeats, wait, size):
    """Either way, a step takes 20 KiB of the output."""
    is_held = repeats == "held_value"
    pad = {"type": "string", "default": "", "hold": is_held}
    server = serve_on_disk(
        stream(
            steps={"n": "int64", "x": {"type": "int64", "default": 0}, "pad": pad},
            order_by="n",
            close={"gap": 1},
            window={"steps": 40, "stride": 40 if is_held else 1, "wait": wait},
        )
    )
    if is_held:
        server.send({"id": 1, "n": 0, "pad": LARGE})
        server.wait_for_metric("seqd_sessions_open", 1)
    rest = {"x": 0} if is_held else {"pad": "x" * 500}
    for count in range(0, 3000, size):
        reply = server.post([{"id": 1, "n": n, **rest} for n in range(count, count + size)])
        if reply.status != 200:
            break
    assert_refusal(reply)
    assert count * len(LARGE) > 5 * MIB, "too much of the disk went unused"
    whole, incomplete = windows.drain(server)
    assert windows.new_values(whole + incomplete, "n") == list(range(count))
    assert "No space left" not in server.log()
