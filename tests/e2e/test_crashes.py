"""kill -9 while senders retry, and what a crash or a bad disk leaves in the log."""

import random
import shutil
import struct
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import records
from harness.common import events, seqd, stream, wait_until
from harness.load import CONNECTION_LOST, KIB, assert_drains_to, body, padded_stream

BATCHES_MAX = 20_000  # for each sender
FRAME_HEAD_BYTES = 28


class RetryingSender:
    """Posts rising numbers to keys of its own, each batch until it is acknowledged."""

    def __init__(self, server, index, uses_header):
        self.server = server
        self.first = index * 10_000_000
        self.uses_header = uses_header
        self.acknowledged = range(self.first, self.first)
        self.retries = 0

    def post(self, numbers, end):
        data = body(numbers, key=lambda n: self.first + n % 5, pad=4 * KIB, end=end)
        headers = {"Idempotency-Key": str(numbers)} if self.uses_header else {}
        try:
            return self.server.post(data, headers=headers).outcome == (200, len(numbers), 0)
        except CONNECTION_LOST:
            self.retries += 1
            time.sleep(0.01)
            return False

    def run(self, is_done):
        seeded = random.Random(self.first)
        for _ in range(BATCHES_MAX):
            start = self.acknowledged.stop
            batch = range(start, start + seeded.randint(1, 30)), seeded.random() < 0.1
            # Now and then a reply is lost on its way, so the batch is sent twice.
            for _ in range(1 + (seeded.random() < 0.1)):
                wait_until(lambda batch=batch: self.post(*batch), "an acknowledgement")
            self.acknowledged = range(self.first, batch[0].stop)
            if is_done.is_set():
                return


def take_files(server, to):
    for path in server.files():
        assert not (to / path.name).exists(), "a file came back"
        path.rename(to / path.name)


def keep_ports(server, settings):
    """So that a sender that retries cannot reach whoever gets the old port next."""
    listen = {name: f"127.0.0.1:{port}" for name, port in server.ports.items()}
    server.configure(settings, listen=listen, threads=2)


@pytest.mark.parametrize(
    "by", ["dedupe_by", pytest.param("Idempotency-Key", marks=pytest.mark.threaded)]
)
def test_retries_through_kill_9_are_stored_once_and_in_order(serve, tmp_path, by):
    ids = {"dedupe_by": "n"} if by == "dedupe_by" else {}
    settings = padded_stream(close={"max_steps": 40}, output={"rotate": {"size": "1MiB"}}, **ids)
    server = serve(settings, threads=2)
    keep_ports(server, settings)
    senders = [RetryingSender(server, index, not ids) for index in range(4)]
    seeded = random.Random(by)
    is_done = threading.Event()

    def acknowledged():
        return sum(len(sender.acknowledged) for sender in senders)

    with ThreadPoolExecutor(len(senders)) as pool:
        runs = [pool.submit(sender.run, is_done) for sender in senders]
        try:
            for round_number in range(8):
                goal = acknowledged() + seeded.randint(1, 2500)
                wait_until(lambda goal=goal: acknowledged() >= goal, "acknowledgements")
                if round_number == 4:
                    wait_until(lambda: server.metrics()["seqd_checkpoints_total"], "a checkpoint")
                take_files(server, tmp_path)
                server.kill()
                server.start()
        finally:
            is_done.set()
    for run in runs:
        run.result()

    assert records.files(tmp_path)
    assert all(sender.retries for sender in senders)
    server.flush(close_all=True)
    take_files(server, tmp_path)
    found = defaultdict(list)
    for record in sorted(
        records.read(records.files(tmp_path)), key=lambda r: (r["n"][0], r["seqd_part"])
    ):
        found[int(record["id"])] += record["n"]
    assert found == {
        sender.first + key: list(sender.acknowledged[key::5])
        for sender in senders
        for key in range(5)
    }


@pytest.mark.parametrize("end", [False, True], ids=["open", "ended"])
def test_resending_the_second_half_after_kill_9_stores_each_once(serve, end):
    server = serve(stream(dedupe_by="n"))
    server.send(events("a", range(1, 101), end=end))
    server.kill()
    server.start()
    server.send(events("a", range(51, 101)))
    assert [record["n"] for record in server.drain()] == [list(range(1, 101))]


def frames_with(marker, log):
    """The start and end of each frame of a segment that holds the marker."""
    start = 0
    while start < len(log):
        end = start + FRAME_HEAD_BYTES + struct.unpack_from("<I", log, start + 16)[0]
        if marker in log[start:end]:
            yield start, end
        start = end


def test_the_last_frame_may_be_cut_at_any_offset(server, tmp_path):
    server.send(events("whole", [1, 2]))
    server.send(events("torn", [3]))
    server.kill()
    (segment,) = (server.data_dir / "log").iterdir()
    log = segment.read_bytes()
    ((start, end),) = frames_with(b"torn", log)
    shutil.copytree(server.data_dir, tmp_path / "crashed")
    for size in range(start, end):
        shutil.rmtree(server.data_dir)
        shutil.copytree(tmp_path / "crashed", server.data_dir)
        segment.write_bytes(log[:size])
        server.start()
        server.send(events("after", [4]))
        assert_drains_to(server, [1, 2, 4])
        server.kill()


def contents(folder):
    return {path: path.read_bytes() for path in records.files(folder)}


def assert_refuses_to_start(server, *words):
    before = contents(server.data_dir)
    result = seqd("serve", "-c", server.config, cwd=server.folder)
    assert result.returncode == 1
    assert all(word in result.stderr for word in words), result.stderr
    assert "listening" not in result.stderr
    assert contents(server.data_dir) == before


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :]


def test_a_flipped_byte_within_the_log_stops_the_start(server):
    for key in ("first", "middle", "last"):
        server.send(events(key, [1]))
    server.kill()
    (segment,) = (server.data_dir / "log").iterdir()
    log = segment.read_bytes()
    ((start, end),) = frames_with(b"middle", log)
    for at in range(start, end):
        segment.write_bytes(flipped(log, at))
        assert_refuses_to_start(server, segment.name, f"offset {start}", "seqd salvage")


@pytest.mark.parametrize("name", ["checkpoint", "ledger", "identity"])
def test_a_flipped_byte_in_another_file_stops_the_start(server, name):
    server.send(events("open", [1]) + events("ended", [2], end=True))
    server.stop()
    path = server.data_dir / name
    whole = path.read_bytes()
    for at in range(0, len(whole), len(whole) // 10):
        path.write_bytes(flipped(whole, at))
        assert_refuses_to_start(server, name)
