"""limits.memory is a bound on resident size, whatever senders do. `pytest -rP` shows the peaks."""

import gzip
import random
import resource
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import pytest

from harness import records
from harness.client import head
from harness.common import is_sanitized, wait_until
from harness.load import (
    KIB,
    MIB,
    assert_drains_to,
    assert_each_once,
    batches,
    body,
    folder_bytes,
    insist,
    padded_stream,
    post_until_heard,
    pump,
)

LIMITS = {"memory": "64MiB"}
BOUND = 96 * MIB
UNCUT = {"max_steps": 10_000_000, "max_bytes": "1GiB"}


@pytest.fixture(autouse=True, scope="module")
def _no_sanitizer():
    if is_sanitized():
        pytest.skip("a sanitizer's own memory would be measured")


@pytest.fixture
def server(serve):
    return serve(padded_stream(close=UNCUT), limits=LIMITS, threads=2)


def assert_within_bound(server):
    peak = server.memory_bytes()
    print(f"peak resident size: {peak / MIB:.1f} MiB")
    assert peak < BOUND


def crash(server):
    assert_within_bound(server)
    server.kill()
    server.start()


def assert_kept_within_bound(server, numbers):
    assert_drains_to(server, numbers)
    assert_within_bound(server)


@contextmanager
def half_sent_bodies(server, count, size):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with ExitStack() as clients:
        for _ in range(min(count, most // 2)):
            client = clients.enter_context(server.connect_raw())
            with suppress(ConnectionError):  # it was turned away
                client.send(head(f"Content-Length: {2 * size}") + b" " * size)
        yield


@pytest.fixture(scope="module")
def bombs():
    """Each is a gibibyte of white space."""
    return {
        "gzip": gzip.compress(b" " * (16 * MIB)) * 64,
        "zstd": records.zstd(b" " * (128 * MIB), "--long=27") * 8,
    }


def throw_bombs(server, bombs, count):
    def throw(encoding):
        return post_until_heard(server, bombs[encoding], {"Content-Encoding": encoding}).status

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(throw, list(bombs) * count)) <= {413, 503}


@pytest.mark.parametrize("ids", [{}, {"dedupe_by": "n"}], ids=["plain", "with_ids"])
@pytest.mark.flood
def test_a_million_keys_and_a_kill_9(serve, ids):
    server = serve(padded_stream(**ids), limits=LIMITS)
    pump(server, range(700_000), 10_000)
    crash(server)
    pump(server, range(690_000 if ids else 700_000, 1_000_000), 10_000)
    assert_kept_within_bound(server, range(1_000_000))


@pytest.mark.flood
def test_large_sessions_after_small_ones_of_which_some_live_on(server):
    """The survivors lie all over the heap, and the holes between them fit no large session."""
    small = range(130_000)
    pump(server, small, 10_000)
    sent = len(small)
    for size in (2 * KIB, 20 * KIB, 100 * KIB, 1000 * KIB) * 2:
        survivors = range(sent, sent + len(small) // 20)
        large = range(survivors.stop, survivors.stop + 12 * MIB // size)
        pump(server, survivors, 10_000, key=lambda n: n * 20 % len(small))
        pump(server, large, 2 * MIB // size, pad=size)
        sent = large.stop
    for _ in range(4):
        survivors = range(sent, sent + len(small) // 20)
        large = range(survivors.stop, survivors.stop + 200)
        pump(server, survivors, 10_000, key=lambda n: n * 20 % len(small))
        pump(server, large, 100, pad=100 * KIB)
        sent = large.stop
    assert_kept_within_bound(server, range(sent))
    assert server.metrics()["seqd_memory_compactions_total"] > 0


@pytest.mark.flood
def test_one_session_larger_than_the_budget(serve):
    server = serve(padded_stream(close=UNCUT, order_by="n"), limits=LIMITS)
    tiny, large = range(1_500_000), range(1_500_000, 1_510_000)
    pump(server, tiny[::-1], 50_000, key=lambda _: 1)
    pump(server, large[::-1], 200, key=lambda _: 1, pad=10 * KIB)
    assert_kept_within_bound(server, range(large.stop))


def test_thousands_of_half_sent_bodies(server):
    with half_sent_bodies(server, 3000, 60 * KIB):
        wait_until(lambda: server.metrics()["seqd_memory_bytes"] > 20 * MIB, "the bodies")
        assert server.is_accepting()
    insist(server, body(range(1000), pad=10 * KIB))
    assert_kept_within_bound(server, range(1000))


def test_compression_bombs(server, bombs):
    throw_bombs(server, bombs, 8)
    # With 503 it would be sent for ever, since a server always has other requests.
    with half_sent_bodies(server, 20, 20 * KIB):
        for encoding, bomb in bombs.items():
            assert server.post(bomb, headers={"Content-Encoding": encoding}).status == 413
    insist(server, body([1]))
    assert_kept_within_bound(server, [1])


@pytest.mark.parametrize("threads", [2, 8])
def test_large_bodies_at_once(serve, threads):
    server = serve(padded_stream(), limits=LIMITS, threads=threads)
    pump(server, range(12_000), 1000, senders=8, pad=8 * KIB)
    assert_kept_within_bound(server, range(12_000))


@pytest.mark.parametrize("threads", [2, 8])
@pytest.mark.flood
def test_everything_at_once(serve, bombs, threads):
    server = serve(padded_stream(close=UNCUT, dedupe_by="n"), limits=LIMITS, threads=threads)

    def hold_connections():
        for size in (4 * KIB, 20 * KIB, 50 * KIB):
            with half_sent_bodies(server, 1000, size):
                pass

    pump(server, range(400_000), 10_000)
    with ThreadPoolExecutor(5) as pool:
        jobs = [
            pool.submit(hold_connections),
            pool.submit(throw_bombs, server, bombs, 8),
            pool.submit(pump, server, range(400_000, 600_000), 5000),
            pool.submit(pump, server, range(600_000, 610_000), 1000, senders=4, pad=8 * KIB),
            pool.submit(pump, server, range(610_000, 615_000), 100, key=lambda _: -1, pad=9 * KIB),
        ]
    for job in jobs:
        job.result()
    assert_kept_within_bound(server, range(615_000))


@pytest.mark.flood
def test_a_restart_on_a_history_ten_times_the_budget(server):
    """One session lives through all of it, and still the log does not grow with the history."""
    history = range(1, 10 * 1024 + 1)
    server.send(body([0]))
    for start in history[::1024]:
        pump(server, range(start, start + 1024), 32, pad=64 * KIB, end=True)
        assert folder_bytes(server.data_dir / "log") < 160 * MIB
    crash(server)
    assert server.metric("seqd_sessions_open") == 1
    assert_kept_within_bound(server, range(history.stop))


def test_a_lower_limit_holds_once_the_old_sessions_have_been_read_back(serve):
    """The first start must repeat what the old limit allowed. No later one does."""
    server = serve(padded_stream(), limits={"memory": "512MiB"})
    pump(server, range(600_000), 10_000)
    server.wait_for_metric("seqd_sessions_open", 600_000)
    assert server.memory_bytes() > BOUND
    server.kill()
    server.configure(padded_stream(), limits=LIMITS)
    server.start()
    wait_until(lambda: server.memory_bytes("VmRSS") < BOUND, "memory to be given back")
    server.kill()
    server.start()
    assert_kept_within_bound(server, range(600_000))


@pytest.mark.parametrize("pad", [0, 10 * KIB])
def test_ten_megabytes_fit_and_what_never_can_gets_413(server, pad):
    numbers = range(10_000_000 // len(body([100_000], pad=pad)))
    server.send(body(numbers, pad=pad))
    for count in (2200, 3000):  # the first fits until it is decoded
        reply = server.post(body(range(count), pad=10 * KIB))
        assert reply.status == 413
        assert "limits.memory" in reply.json["error"]
    assert_kept_within_bound(server, numbers)


def test_the_quietest_sessions_are_cut_first_and_go_on(server):
    keys = random.Random(1).sample(range(60), 60)
    for key in keys:
        server.send(body([key], pad=700 * KIB))
        server.send(body([key], key=lambda _: 100))
    server.flush()
    cut = server.records()
    assert 0 < len(cut) < len(keys)
    assert {int(record["id"]) for record in cut} == set(keys[: len(cut)])
    assert {record["seqd_closed_by"] for record in cut} == {"memory"}

    server.send(body([-1], key=lambda _: keys[0]))
    parts = [record for record in server.drain() if int(record["id"]) == keys[0]]
    assert [(part["seqd_part"], part["n"]) for part in parts] == [(0, [keys[0]]), (1, [-1])]


@pytest.mark.flood
@pytest.mark.parametrize("spacing", [1, 10], ids=["windows_that_wait", "a_run_for_each_step"])
def test_tiny_steps_of_windows_in_large_events_and_a_kill_9(serve, spacing):
    """Each step is held in many times its size, so one event takes most of the budget, or more."""
    window = {"steps": 1000, "wait": "1h"}
    server = serve(padded_stream(order_by="n", close={"gap": 1}, window=window), limits=LIMITS)
    numbers = range(0, (1_000_000 if spacing == 1 else 300_000) * spacing, spacing)
    for some in batches(numbers, 250_000):
        insist(server, b'{"id":1,"_steps":[%s]}' % b",".join(b'{"n":%d}' % n for n in some))
        crash(server)
    server.flush(close_all=True)
    assert_within_bound(server)
    incomplete = records.files(server.output_dir / "_incomplete")
    assert bool(incomplete) == (spacing > 1)
    assert_each_once(server.files() + incomplete, numbers)
