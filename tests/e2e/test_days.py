"""A day's marker comes after its files, counts them and closes the day, whatever the clock does."""

import datetime
import fcntl
import json
import shutil
import subprocess
import sys

import pytest

from harness import records
from harness.clock import Clock, markers
from harness.common import PATIENCE_S, events, stream, wait_until
from harness.disks import fill, small_disk
from harness.programs import manual_block
from harness.reloading import reload

FIRST, SECOND, THIRD = "2030-06-01", "2030-06-02", "2030-06-03"
ONE_SHARD = stream(output={"shards": 1})


def after(days):
    return str(datetime.date.fromisoformat(FIRST) + datetime.timedelta(days))


def counts(files=0, records=0, steps=0):
    return {"version": 1, "files": files, "records": records, "steps": steps}


@pytest.fixture
def clock(tmp_path):
    return Clock(tmp_path, FIRST)


@pytest.fixture
def node(serve, clock):
    return serve(ONE_SHARD, clock.environment, node="a")


def wait_for_marker(server, day, stream="s"):
    found = wait_until(lambda: markers(server.output_dir, stream).get(day), f"a marker of {day}")
    return found["a"]


def days_of_keys(server):
    server.flush(close_all=True)
    paths = server.files()
    return {each["id"]: path.parent.name[3:] for path in paths for each in records.read([path])}


def manifest_lines(server):
    paths = sorted(server.output_dir.glob("_meta/s/manifest/*"))
    return [json.loads(line) for path in paths for line in path.read_text().splitlines()]


def test_midnight_publishes_the_days_files_and_then_marks_it(node, clock):
    node.send(events("a", [1, 2], end=True) + events("open", [3]))
    node.flush()
    node.send(events("b", [4], end=True))
    assert markers(node.output_dir) == {}
    clock.set(FIRST, "23:59:59")
    assert wait_for_marker(node, FIRST) == counts(2, 2, 3)
    assert [line["file"] for line in manifest_lines(node)] == [
        str(path.relative_to(node.output_dir)) for path in node.files()
    ]
    assert days_of_keys(node) == {"a": FIRST, "b": FIRST, "open": SECOND}
    assert list(markers(node.output_dir)) == [FIRST]


def test_the_counts_outlast_kills_and_files_that_are_moved_away(node, clock):
    for number in range(3):
        node.send(events(f"k{number}", [1, 2], end=True))
        node.flush()
        node.kill()
        for name in ("s", "_meta"):
            shutil.rmtree(node.output_dir / name)
        node.start()
    clock.set(SECOND)
    assert wait_for_marker(node, FIRST) == counts(3, 3, 6)
    node.kill()
    shutil.rmtree(node.output_dir / "_meta")
    node.start()
    clock.set(THIRD)
    wait_for_marker(node, SECOND)
    assert markers(node.output_dir) == {SECOND: {"a": counts()}}


def test_after_a_long_stop_the_last_31_days_and_those_with_files_are_marked(node, clock):
    node.send(events("a", [1], end=True))
    node.stop()
    clock.set(after(100))
    node.start()
    wait_for_marker(node, after(99))
    expected = {FIRST: counts(1, 1, 1)} | {after(day): counts() for day in range(69, 100)}
    assert markers(node.output_dir) == {day: {"a": each} for day, each in expected.items()}


@pytest.mark.parametrize("jump", [1, 365])
def test_when_the_clock_comes_back_a_sequence_takes_the_next_day_that_is_not_marked(
    node, clock, jump
):
    node.send(events("before", [1], end=True))
    clock.set(after(jump))
    wait_for_marker(node, after(jump - 1))
    clock.set(FIRST)
    node.send(events("back", [1], end=True))
    node.kill()
    node.start()
    assert days_of_keys(node) == {"before": FIRST, "back": SECOND}
    clock.set(THIRD)
    assert wait_for_marker(node, SECOND) == counts(1, 1, 1)


def test_a_reload_adds_a_streams_markers_and_a_removed_one_gets_its_last(node, clock):
    node.send(events("a", [1]))
    reload(node, node="a", streams={"t": stream()})
    clock.set(THIRD)
    wait_for_marker(node, SECOND, "t")
    assert markers(node.output_dir) == {FIRST: {"a": counts(1, 1, 1)}}
    assert markers(node.output_dir, "t") == {FIRST: {"a": counts()}, SECOND: {"a": counts()}}


def test_a_marker_waits_for_an_erase_while_events_go_on(node, clock):
    node.send(events("a", [1], end=True))
    with (node.output_dir / "_tmp/erase.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        clock.set(SECOND)
        node.send(events("b", [1], end=True))
        assert days_of_keys(node) == {"a": FIRST, "b": SECOND}
        assert markers(node.output_dir) == {}
    assert wait_for_marker(node, FIRST) == counts(1, 1, 1)


def test_damaged_sums_of_an_erase_hold_back_the_marker_but_no_event(node, clock):
    sums = node.output_dir / f"_tmp/erased/s/dt={FIRST}/a"
    sums.parent.mkdir(parents=True)
    sums.write_text("not what an erase wrote")
    clock.set(SECOND)
    wait_until(lambda: "cannot mark" in node.log(), "the warning")
    node.send(events("a", [1]))
    assert days_of_keys(node) == {"a": SECOND}
    assert markers(node.output_dir) == {}
    assert node.log().count(f"dt={FIRST}/a") == 1
    sums.unlink()
    assert wait_for_marker(node, FIRST) == counts()


def test_a_marker_waits_for_room_on_a_full_disk(serve, clock, tmp_path):
    (tmp_path / "disk").mkdir()
    with small_disk(tmp_path / "disk", "16m") as disk:
        node = serve(ONE_SHARD, clock.environment, node="a", data_dir=str(disk / "data"))
        node.send(events("a", [1], end=True))
        ballast = fill(disk)
        wait_until(lambda: not node.is_accepting(), "the refusal")
        clock.set(SECOND)
        ballast.unlink()
        assert wait_for_marker(node, FIRST) == counts(1, 1, 1)
        node.stop()


@pytest.mark.parametrize("harm", ["unlink", "damage"])
def test_without_its_supplement_a_day_is_counted_from_its_manifests(node, clock, harm):
    node.send(events("a", [1, 2], end=True))
    node.stop()
    supplement = node.data_dir / "ledger-supplement"
    supplement.unlink() if harm == "unlink" else supplement.write_text("damaged")
    node.start()
    node.send(events("b", [1], end=True))
    clock.set(SECOND)
    assert wait_for_marker(node, FIRST) == counts(2, 2, 3)


def test_a_day_on_which_the_first_release_ran_too_counts_its_files(
    node, clock, release, monkeypatch
):
    for key, program in [("a", release), ("b", None), ("c", release), ("d", None)]:
        node.stop()
        with monkeypatch.context() as patch:
            if program:
                patch.setattr("harness.server.SEQD", program)
            node.start()
        node.send(events(key, [1], end=True))
    clock.set(SECOND)
    assert wait_for_marker(node, FIRST) == counts(4, 4, 4)


def test_a_manifest_has_the_first_and_last_time_of_each_file(serve):
    def at(key, *seconds):
        return [{"id": key, "ts": 1_766_650_000 + each} for each in seconds] + events(key, [], True)

    steps = {"ts": {"type": "timestamp", "unit": "s"}}
    server = serve(stream(steps=steps, order_by="ts", output={"shards": 1}))
    server.send(at("a", 5, 3) + at("b", 9, 7) + at("c", 4))
    server.flush()
    server.send(at("d", 2))
    server.kill()
    server.start()
    server.flush()
    ranges = [(line["first_time"], line["last_time"]) for line in manifest_lines(server)]
    assert ranges == [
        (1_766_650_003_000_000, 1_766_650_009_000_000),
        (1_766_650_002_000_000, 1_766_650_002_000_000),
    ]


def test_the_manuals_nightly_job_waits_for_every_node(serve, clock, tmp_path):
    settings = {"output_dir": str(tmp_path / "data/out"), "streams": {"clicks": stream()}}
    nodes = [serve(None, clock.environment, node=name, **settings) for name in "ab"]
    for each in nodes:
        each.send(events("k", [1], end=True), "clicks")
    nodes[1].kill()
    clock.set(SECOND)
    wait_for_marker(nodes[0], FIRST, "clicks")
    code = manual_block("days.md", "# nightly.py").replace("sleep(60)", "sleep(0.05)")
    command = [sys.executable, "-c", code, FIRST]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as job:
        try:
            assert job.stdout.readline() == f"waiting for {FIRST}\n"
            nodes[1].start()
            assert job.communicate(timeout=PATIENCE_S)[0].endswith("training on 2 sessions\n")
        finally:
            job.kill()
