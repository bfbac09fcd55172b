"""A disk that is full, fails or hangs is a state: seqd refuses, loses nothing, and comes back."""

import itertools
import shutil
import time
from contextlib import ExitStack

import pytest

from harness import records
from harness.common import is_sanitized, wait_until
from harness.disks import FailingDisk, fill, small_disk
from harness.load import (
    CONNECTION_LOST,
    KIB,
    MIB,
    assert_drains_to,
    assert_each_once,
    assert_refusal,
    body,
    insist,
    numbers_in,
    padded_stream,
)

REQUESTS_MAX = 5000

each_layout = pytest.mark.parametrize(
    "small", [("data_dir", "output_dir"), ("data_dir",), ("output_dir",)], ids="+".join
)


@pytest.fixture
def disk(tmp_path_factory):
    with small_disk(tmp_path_factory.mktemp("disk"), "16m") as path:
        yield path


@pytest.fixture
def serve_on_disk(disk, serve, tmp_path):
    """Asks for the disk first, so that it outlasts the server."""

    def start(small, **settings):
        places = {
            name: str((disk if name in small else tmp_path) / name)
            for name in ("data_dir", "output_dir")
        }
        return serve(padded_stream(**settings), **places)

    return start


@pytest.fixture(scope="module")
def failing(tmp_path_factory):
    return FailingDisk(tmp_path_factory.mktemp("faults"))


class Sender:
    """Never retries, so a refused event must not be in the output."""

    def __init__(self, server, pad=KIB, **shape):
        self.server = server
        self.shape = {"pad": pad, **shape}
        self.counter = itertools.count()
        self.acknowledged = []

    def post(self):
        numbers = list(itertools.islice(self.counter, 32))
        reply = self.server.post(body(numbers, **self.shape))
        if reply.status == 200:
            self.acknowledged += numbers
        else:
            assert_refusal(reply)
        return reply.status == 200

    def post_until_refused(self):
        assert not all(self.post() for _ in range(REQUESTS_MAX))

    def expect_recovery(self):
        wait_until(self.server.is_accepting, "events to be accepted again")
        assert self.post()


def take_files(server, to):
    for path in server.files():
        assert not (to / path.name).exists()
        shutil.move(path, to / path.name)


def assert_stays_refusing(sender, seconds=0.7):
    """seqd tries again twice a second. None of those tries may pass for a recovery."""
    server = sender.server
    recoveries = server.log().count("accepting events again")
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        assert not sender.post()
        assert_refusal(server.call("GET", "/readyz"))
        assert server.call("GET", "/healthz").status == 200
        time.sleep(0.01)
    assert server.metrics()["seqd_ready"] == 0
    assert server.log().count("accepting events again") == recoveries


@pytest.mark.parametrize("end", [True, False], ids=["records", "open_sessions"])
@each_layout
def test_seqd_fills_the_disk(serve_on_disk, tmp_path_factory, small, end):
    server = serve_on_disk(small)
    sender = Sender(server, end=end)
    taken = tmp_path_factory.mktemp("taken")
    if end and "output_dir" not in small:
        # Only the log is on the disk, and checkpoints keep that from filling it.
        assert all(sender.post() for _ in range(700))
    else:
        for _ in range(2):
            sender.post_until_refused()
            assert_stays_refusing(sender)
            server.flush(close_all=True)
            take_files(server, taken)
            sender.expect_recovery()
        assert len(sender.acknowledged) * KIB > 4 * MIB, "too much of the disk went unused"
    server.flush(close_all=True)
    assert_each_once(server.files() + records.files(taken), sender.acknowledged)


@pytest.mark.threaded
@each_layout
def test_another_program_fills_the_disk(serve_on_disk, disk, small):
    server = serve_on_disk(small, output={"rotate": {"records": 20}})
    sender = Sender(server, end=True)
    assert all(sender.post() for _ in range(10))
    ballast = fill(disk)
    sender.post_until_refused()
    assert_stays_refusing(sender)
    ballast.unlink()
    sender.expect_recovery()
    assert_drains_to(server, sender.acknowledged)


@pytest.mark.parametrize("stop", ["kill", "stop"])
@each_layout
def test_a_start_on_a_full_disk(serve_on_disk, disk, small, stop):
    server = serve_on_disk(small)
    sender = Sender(server, key=lambda n: n % 7)
    assert all(sender.post() for _ in range(10))
    getattr(server, stop)()
    ballast = fill(disk)
    server.start()
    assert not sender.post()
    # Readiness follows once the log that a kill left has been applied.
    wait_until(lambda: not server.is_accepting(), "the server to say that it is not ready")
    ballast.unlink()
    sender.expect_recovery()
    assert_drains_to(server, sender.acknowledged)


def test_time_spent_refusing_does_not_make_a_session_idle(serve_on_disk, disk):
    server = serve_on_disk(("data_dir", "output_dir"), close={"idle": "3s"})
    sender = Sender(server, key=lambda _: 1)
    assert sender.post()
    ballast = fill(disk)
    sender.post_until_refused()
    assert_stays_refusing(sender, 3.2)
    ballast.unlink()
    sender.expect_recovery()
    assert [record["n"] for record in server.drain()] == [sender.acknowledged]


@pytest.mark.threaded
@pytest.mark.parametrize("fault", ["write", "sync"])
@pytest.mark.parametrize("part", ["log", "out", "ledger"])
def test_a_failing_disk(serve, failing, part, fault):
    server = serve(padded_stream(output={"rotate": {"records": 20}}), failing.environment)
    sender = Sender(server, end=True)
    assert sender.post()
    with failing.fault(fault, server.data_dir / part):
        with ExitStack() as stack:
            if (part, fault) == ("log", "sync"):
                stack.enter_context(pytest.raises(CONNECTION_LOST))
            sender.post_until_refused()
        assert_stays_refusing(sender)
        assert_refusal(server.call("POST", "/v1/flush", listener="admin"))
    assert server.log().count("Input/output error") == 1
    sender.expect_recovery()
    assert_drains_to(server, sender.acknowledged)


def test_a_request_whose_sync_failed_is_stored_once_when_it_is_retried(serve, failing):
    server = serve(padded_stream(dedupe_by="n"), failing.environment)
    with failing.fault("sync", server.data_dir / "log"):
        with pytest.raises(CONNECTION_LOST):
            server.post(body(range(100)))
        server.kill()
    server.start()
    server.flush(close_all=True)
    assert len(numbers_in(server.files())) in (0, 100)
    insist(server, body(range(100)))
    assert_drains_to(server, range(100))


@pytest.mark.threaded
def test_a_blocked_output_gives_503_at_the_budget_and_memory_stays_flat(serve, failing):
    server = serve(padded_stream(), failing.environment, limits={"memory": "64MiB"})
    sender = Sender(server, pad=8 * KIB, end=True)
    with failing.fault("hang", server.output_dir):
        assert all(sender.post() for _ in range(40))
        before = server.metrics()["seqd_memory_bytes"], server.memory_bytes("RssAnon")
        sender.post_until_refused()
        assert len(sender.acknowledged) * 8 * KIB < 64 * MIB
        assert_stays_refusing(sender)
        assert server.metrics()["seqd_memory_bytes"] < before[0] + 8 * MIB
        assert is_sanitized() or server.memory_bytes("RssAnon") < before[1] + 8 * MIB
    sender.expect_recovery()
    assert_drains_to(server, sender.acknowledged)
