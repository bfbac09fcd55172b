"""Real 400 Hz motion data, sent as gateways send it, gives the windows that NumPy cuts from it."""

import random

import numpy as np
import pytest

from harness import windows
from harness.common import sample, seqd, wait_until
from harness.server import Server
from harness.tcp import read_rows

GAP_S, STEPS, STRIDE = 0.05, 128, 64
PACKET_ROWS = 20
COLUMNS = ["Time (s)"] + [
    f"{sensor} {axis} ({unit})"
    for sensor, unit in [("Gyroscope", "deg/s"), ("Accelerometer", "g")]
    for axis in "XYZ"
]


def settings(wait):
    return {
        "session_key": "id",
        "order_by": "time",
        "steps": {
            "time": {"type": "float", "from": COLUMNS[0]},
            "motion": {"type": "float", "from": COLUMNS[1:]},
        },
        "close": {"gap": GAP_S},
        "window": {"steps": STEPS, "stride": STRIDE, "wait": wait},
    }


@pytest.fixture(scope="module")
def walk():
    """The file's packets, without those that dropouts have taken."""
    rows = read_rows(sample("sensors/ngimu-short_walk.csv"))
    packets = np.split(rows, range(PACKET_ROWS, len(rows), PACKET_ROWS))
    lost = {first + n for first in (40, 45, 200, 333, 334, 600, 820) for n in range(2)}
    return [packet for number, packet in enumerate(packets) if number not in lost]


def as_csv(rows):
    lines = ["walk," + ",".join(map(repr, row.tolist())) for row in rows]
    return "\n".join([",".join(["id", *COLUMNS]), *lines]) + "\n"


def post(server, packets, number):
    headers = {"Content-Type": "text/csv", "Idempotency-Key": str(number)}
    rows = np.vstack(packets)
    assert server.post(as_csv(rows), headers=headers).outcome == (200, len(rows), 0)


def rows_of(record):
    return np.hstack([record.steps["time"], record.steps["motion"]]).astype(np.float32)


def assert_windows(output_dir, expected, rows):
    whole, incomplete = windows.published(output_dir)
    assert {record["seqd_closed_by"] for record in whole} == {"window"}
    np.testing.assert_array_equal(sorted(map(rows_of, whole), key=lambda w: w[0, 0]), expected)
    once = np.vstack([rows_of(each)[each["seqd_overlap"] :] for each in whole + incomplete])
    np.testing.assert_array_equal(once[np.argsort(once[:, 0], kind="stable")], rows)
    assert "late" not in {record["seqd_closed_by"] for record in incomplete}


def window_count(server):
    return server.metric("seqd_sequences_closed_total", reason="window")


def test_reordering_dropouts_and_kills_change_no_window(serve, walk):
    """Windows are written all along. So that no pause of the machine can outlast `wait`, the
    packets that overtake each other share a request."""
    server = serve(settings("50ms"))
    rng = random.Random(1)
    for number, at in enumerate(range(0, len(walk), 20)):
        packets = walk[at : at + 20]
        rng.shuffle(packets)
        post(server, packets, number)
        if number % 9 == 4:
            wait_until(lambda: window_count(server) > 0, "a window")
            (server.stop if number == 13 else server.kill)()
            server.start()
            post(server, packets, number)  # as if the reply had been lost
    server.flush(close_all=True)
    rows = np.vstack(walk)
    assert_windows(server.output_dir, windows.cut(rows, GAP_S, STEPS, STRIDE), rows)


def test_packets_in_any_order_within_the_wait_give_the_same(serve, walk):
    server = serve(settings("1h"))
    for number, packet in enumerate(random.Random(2).sample(walk, len(walk))):
        post(server, [packet], number)
        if number % 200 == 100:
            (server.stop if number == 300 else server.kill)()
            server.start()
    server.flush(close_all=True)
    rows = np.vstack(walk)
    assert_windows(server.output_dir, windows.cut(rows, GAP_S, STEPS, STRIDE), rows)


def test_an_import_gives_the_same(walk, tmp_path):
    place = Server(tmp_path)
    place.configure(settings("1s"))
    (tmp_path / "walk.csv").write_text(as_csv(np.vstack(random.Random(3).sample(walk, len(walk)))))
    result = seqd("import", "-c", place.config, "--stream", "s", "walk.csv", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    rows = np.vstack(walk)
    assert_windows(place.output_dir, windows.cut(rows, GAP_S, STEPS, STRIDE), rows)


def test_a_backlog_beside_live_data_is_a_run_of_its_own(serve, walk):
    server = serve(settings("50ms"))
    backlog, live = walk[:405], walk[405:]
    post(server, live[:10], "first")
    wait_until(lambda: window_count(server) > 0, "the live run to fix its start")
    for at in range(0, len(backlog), 10):
        post(server, backlog[at : at + 10] + live[at + 10 : at + 20], at)
        if at == 200:
            server.kill()
            server.start()
    server.flush(close_all=True)
    apart = [windows.cut(np.vstack(each), GAP_S, STEPS, STRIDE) for each in (backlog, live)]
    rows = np.vstack(walk)
    together = windows.cut(rows, GAP_S, STEPS, STRIDE)
    assert apart[1][0][0, 0] not in [window[0, 0] for window in together]
    assert_windows(server.output_dir, apart[0] + apart[1], rows)
