"""A slow disk slows the replies down. Only one that stands still has events refused."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.common import wait_until
from harness.disks import FailingDisk
from harness.load import (
    KIB,
    MIB,
    assert_drains_to,
    assert_refusal,
    batches,
    body,
    padded_stream,
)

pytestmark = pytest.mark.threaded


@pytest.fixture(scope="module")
def failing(tmp_path_factory):
    return FailingDisk(tmp_path_factory.mktemp("faults"))


def test_a_long_publish_is_not_a_stalled_output(serve, failing):
    server = serve(
        padded_stream(output={"shards": 32}), failing.environment, limits={"memory": "64MiB"}
    )
    server.send(body(range(400), end=True))
    server.wait_for_metric("seqd_records_written_total", 400)
    more = range(400, 800)
    # Each file and each index takes a sync of 0.1 s, so the flush takes over 6 s.
    with ThreadPoolExecutor() as pool, failing.fault("slow_sync", server.output_dir):
        flush = pool.submit(server.flush)
        wait_until(lambda: server.metrics()["seqd_log_lag_bytes"] > 0, "the flush to begin")
        for numbers in batches(more, 10):
            server.send(body(numbers, pad=100 * KIB, end=True))
        flush.result()
    assert len(more) * 100 * KIB > 32 * MIB, "the log must get too far ahead"
    assert "refusing events" not in server.log()
    assert_drains_to(server, range(800))


@pytest.mark.parametrize("fault", ["hang", "hang_sync"])
def test_a_log_that_hangs_is_not_ready(serve, failing, fault):
    server = serve(padded_stream(close={"idle": "2s"}), failing.environment)
    with ThreadPoolExecutor() as pool:
        with failing.fault(fault, server.data_dir / "log"):
            waiting = pool.submit(server.send, body([1], lambda _: 1))
            wait_until(lambda: server.metrics()["seqd_ready"] == 0, "the hang to be noticed")
            assert_refusal(server.call("GET", "/readyz", listener="admin"))
            assert_refusal(server.post(body([2])))
            assert server.call("GET", "/healthz", listener="admin").status == 200
            assert not waiting.done()
        waiting.result()
    server.send(body([3], lambda _: 1))
    assert server.is_accepting()
    assert [record["n"] for record in server.drain()] == [[1, 3]], "the hang is no idle time"
