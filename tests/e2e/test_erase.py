"""seqd erase: a key leaves every file, and all else stays as it was."""

import fcntl
import itertools
import json
import shutil
import signal
import subprocess

import pytest

from harness import records
from harness.clock import Clock, markers
from harness.common import ROOT, SEQD, events, ndjson, seqd, stream, wait_until
from harness.disks import fill, preload, small_disk
from harness.erasing import (
    all_items,
    assert_adds_up,
    erase,
    holders,
    listings,
    snapshot,
    without,
)
from harness.guides import run_blocks
from harness.imports import run_import
from harness.server import ANY_PORT

KEY = "visitor-1"
SECRET = "private-page"
TIMES = itertools.count(1_900_000_000_000, 1000)


def clicks_stream(**output):
    steps = {"n": "int64", "page": "string", "time": "timestamp"}
    output = {"shards": 1, **output}
    return stream(steps=steps, order_by="time", archive=True, close={"min_steps": 2}, output=output)


def clicks(key, count, end=True):
    page = SECRET if key == KEY else "home"
    steps = [{"id": key, "n": n, "page": page, "time": next(TIMES)} for n in range(count)]
    return [*steps, {"id": key, "_end": True}] if end else steps


def others(count=12):
    return [event for n in range(count) for event in clicks(f"other-{n}", 2 + n % 3)]


def publish_history(server):
    """The key is the first and last of a shared file, alone in another, incomplete and rejected."""
    server.send(clicks(KEY, 3) + others() + clicks(KEY, 2))
    server.send(clicks(KEY, 1) + clicks("short", 1))
    server.flush()
    server.send(clicks(KEY, 4))
    server.flush()
    server.send(others(2))
    server.flush()
    assert server.post([{"id": KEY, "n": SECRET}, {"id": "wrong", "n": "x"}]).status == 400
    wait_until(lambda: len(server.rejected()) == 2, "the rejected lines")


def assert_erased(folder, before):
    assert holders(folder, KEY, SECRET) == []
    after = all_items(folder)
    assert {path: after[path] for path in after if path in before} == without(before, KEY)
    assert_adds_up(folder / "out")


@pytest.mark.parametrize(
    ("is_running", "output"),
    [
        (True, {}),
        (True, {"compression": "gzip", "split": {"train": 60, "eval": 40}}),
        (True, {"compression": "zstd", "record": "flat", "shards": 2}),
        (False, {}),
    ],
)
def test_no_byte_of_a_key_is_left_and_all_else_goes_on(serve, is_running, output):
    server = serve(clicks_stream(**output))
    publish_history(server)
    before = all_items(server.data_dir)
    untouched = {
        path: path.stat().st_ino for path in before if KEY.encode() not in b"".join(before[path])
    }
    server.send(clicks(KEY, 2) + clicks("closed", 2))
    server.send(clicks(KEY, 2, end=False) + clicks("open", 2, end=False))
    if not is_running:
        server.kill()

    done = erase(server.folder, "--key", KEY)

    assert_erased(server.data_dir, before)
    assert untouched
    assert untouched == {path: path.stat().st_ino for path in untouched}
    assert KEY not in done.stdout + done.stderr
    for path in before.keys() - untouched.keys():
        assert f"{path.name}: " in done.stdout
    summary = " ".join(done.stdout.split())
    assert "open sessions 1 records 5 (12 steps) archived events 19 rejected lines 1" in summary
    assert "backups" in done.stdout.partition("Out of reach")[2]
    if not is_running:
        server.start()
    server.send(clicks("open", 1) + clicks(KEY, 2))
    server.flush()
    found = [records.parse(raw) for raw in records.read_raw(server.files())]
    lengths = {each["id"]: each["seqd_length"] for each in found}
    assert (lengths["open"], lengths["closed"], lengths[KEY]) == (3, 2, 2)


@pytest.mark.parametrize("is_running", [True, False])
def test_a_dry_run_counts_and_changes_nothing(serve, is_running):
    server = serve(clicks_stream())
    publish_history(server)
    if not is_running:
        server.stop()
    folder = server.output_dir if is_running else server.data_dir
    before = snapshot(folder), server.rejected()
    dry = erase(server.folder, "--key", KEY, "--key", "nobody", "--dry-run").stdout
    assert (snapshot(folder), server.rejected()) == before
    assert "Keys: 2 given, 1 found in files" in dry
    real = erase(server.folder, "--key", KEY).stdout
    changes = [line.split()[2:] for line in dry.splitlines() if line.startswith("would")]
    assert changes == [line.split()[1:] for line in real.splitlines() if line.startswith("re")]
    assert len(changes) == 6


def test_other_streams_stay(serve):
    server = serve(streams={"s": clicks_stream(), "s2": clicks_stream()})
    for name in "s", "s2":
        server.send(clicks(KEY, 2) + clicks(KEY, 1), name)
        server.post([{"id": KEY, "n": "x"}], f"/v1/streams/{name}/events")
    server.flush()
    before = {path: data for path, data in snapshot(server.data_dir).items() if "s2" in path.parts}
    erase(server.folder, "--key", KEY)
    assert before == {path: path.read_bytes() for path in before}
    assert len(holders(server.data_dir, KEY)) == 4
    assert all("s2" in path.parts for path in holders(server.data_dir, KEY))


def test_markers_add_up_whether_their_day_is_marked_before_or_after(serve, tmp_path):
    clock = Clock(tmp_path, "2030-06-01")
    server = serve(clicks_stream(), clock.environment, node="a-1")
    publish_history(server)
    # An import with the same node, into the same day, which no marker counts.
    (server.folder / "old.ndjson").write_bytes(ndjson(clicks(KEY, 5) + others(1)))
    flags = ["-c", "seqd.yaml", "--stream", "s", "--date", "2030-06-01", "old.ndjson"]
    assert seqd("import", *flags, cwd=server.folder).returncode == 0
    clock.set("2030-06-02")
    server.send(clicks(KEY, 2) + others(3))
    wait_until(lambda: markers(server.output_dir), "the first day's marker")

    erase(server.folder, "--key", KEY)
    erase(server.folder, "--key", "other-0")
    assert_adds_up(server.output_dir)
    first = markers(server.output_dir)["2030-06-01"]["a-1"]
    assert first["erased"] == {"files": 1, "records": 5, "steps": 13}

    clock.set("2030-06-03")
    server.send(others(1))
    wait_until(lambda: "2030-06-02" in markers(server.output_dir), "the second day's marker")
    assert_adds_up(server.output_dir)
    assert markers(server.output_dir)["2030-06-02"]["a-1"]["records"] == 2
    # The emptied manifest still tells that the import was done.
    assert seqd("import", *flags, cwd=server.folder).returncode == 0
    assert holders(server.data_dir, KEY) == []


@pytest.fixture
def stopped(serve, tmp_path):
    """A killed server's folder, with a marked day and an open session."""
    clock = Clock(tmp_path, "2020-06-01")
    server = serve(clicks_stream(), clock.environment, node="a")
    publish_history(server)
    clock.set("2020-06-02")
    server.send(clicks(KEY, 2, end=False))
    wait_until(lambda: markers(server.output_dir), "the marker")
    server.flush()
    server.kill()
    return server.folder


def test_a_marker_that_was_late_is_corrected_by_the_next_run(stopped):
    (marker,) = stopped.glob("data/out/_meta/s/done/dt=2020-06-01/a.json")
    old = marker.read_bytes()
    marker.unlink()
    erase(stopped, "--key", KEY)
    assert not marker.exists()
    marker.write_bytes(old)
    erase(stopped, "--key", "nobody")
    assert_adds_up(stopped / "data/out")


def test_manifests_and_markers_that_were_shipped_are_not_missed(stopped):
    shutil.rmtree(stopped / "data/out/_meta")
    erase(stopped, "--key", KEY)
    assert holders(stopped / "data", KEY, SECRET) == []
    assert listings(stopped / "data/out") == {}


def sweep(folder, variable, library):
    """Runs an erase from the same start, with the fault at each step in turn."""
    start = folder / "start"
    shutil.copytree(folder / "data", start)
    for step in itertools.count(1):
        shutil.rmtree(folder / "data")
        shutil.copytree(start, folder / "data")
        done = erase(folder, "--key", KEY, status=None, environment=library | {variable: str(step)})
        if done.returncode == 0:
            assert step > 15
            return
        yield step, done


def assert_whole(folder, before):
    after, erased = all_items(folder), without(before, KEY)
    for path, old in before.items():
        assert after.get(path) in (old, erased.get(path))


def test_a_kill_at_each_step_is_finished_by_a_second_run(stopped, tmp_path):
    library, data = preload("crash_at", tmp_path), stopped / "data"
    before = all_items(data)
    for step, done in sweep(stopped, "KILL_AT", library):
        assert done.returncode == -signal.SIGKILL, done.stderr
        assert_whole(data, before)
        if step % 2:
            erase(stopped, "--key", "nobody", environment=library)
            assert_adds_up(data / "out")
        erase(stopped, "--key", KEY, environment=library)
        assert_erased(data, before)


def test_a_kill_at_each_step_beside_a_running_server(serve, tmp_path):
    library = preload("crash_at", tmp_path)
    server = serve(clicks_stream())
    for step in itertools.count(1):
        server.send(clicks(KEY, 2) + others(1) + clicks(KEY, 1, end=False))
        done = erase(
            server.folder, "--key", KEY, status=None, environment=library | {"KILL_AT": str(step)}
        )
        if done.returncode == 0:
            break
        erase(server.folder, "--key", KEY, environment=library)
        assert holders(server.data_dir, KEY, SECRET) == []
    assert step > 15
    assert_adds_up(server.output_dir)
    assert len(server.drain()) == step


def test_a_manifest_that_a_killed_server_still_owed_is_corrected(serve, tmp_path):
    server = serve(clicks_stream())
    server.send(clicks(KEY, 2) + others(2))
    server.kill()
    library = preload("crash_at", tmp_path)
    # An erase publishes as the server would, so it can be killed between a file and its manifest.
    for _ in sweep(server.folder, "KILL_AT", library):
        if server.files():
            break
    assert listings(server.output_dir) == {}
    erase(server.folder, "--key", KEY, environment=library)
    assert holders(server.data_dir, KEY, SECRET) == []
    assert_adds_up(server.output_dir)


def test_a_disk_that_fills_at_any_write_leaves_all_adding_up(stopped, tmp_path):
    library, data = preload("crash_at", tmp_path), stopped / "data"
    before = all_items(data)
    for _, done in sweep(stopped, "FULL_AT", library):
        assert done.returncode == 1
        assert "No space left" in done.stderr
        assert "run it again" in done.stderr
        assert_whole(data, before)
        assert_adds_up(data / "out")
        erase(stopped, "--key", KEY, environment=library)
        assert_erased(data, before)


def test_it_needs_room_for_one_file_only(tmp_path):
    settings = stream(steps={"text": "string"}, output={"rotate": {"records": 10}})
    rows = [{"id": f"k{n}", "text": "x" * 20_000} for n in range(100)]
    (tmp_path / "disk").mkdir()
    with small_disk(tmp_path / "disk", "8m") as disk:
        config = {"output_dir": str(disk / "out"), "listen": ANY_PORT, "streams": {"s": settings}}
        (tmp_path / "seqd.yaml").write_text(json.dumps(config))
        (tmp_path / "rows.ndjson").write_bytes(ndjson(rows))
        command = ["import", "-c", "seqd.yaml", "--stream", "s", "rows.ndjson"]
        assert seqd(*command, cwd=tmp_path).returncode == 0
        (tmp_path / "keys").write_text("".join(f"k{n}\n" for n in range(0, 100, 3)))
        (disk / "spare").write_bytes(bytes(250_000))
        fill(disk)
        before = all_items(disk)
        assert "room for a copy" in erase(tmp_path, "--keys", "keys", status=1).stderr
        assert all_items(disk) == before
        (disk / "spare").unlink()
        erase(tmp_path, "--keys", "keys")
        assert sum(map(len, all_items(disk).values())) == 66


def test_it_waits_for_those_who_share_the_lock(tmp_path):
    run_import(tmp_path, stream(), events(KEY, [1]))
    command = [SEQD, "erase", "-c", "seqd.yaml", "--stream", "s", "--key", KEY]
    with (tmp_path / "data/out/_tmp/erase.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as child:
            try:
                assert child.stderr.readline().startswith("waiting for an import")
                assert holders(tmp_path / "data", KEY)
            finally:
                fcntl.flock(lock, fcntl.LOCK_UN)
    assert child.returncode == 0
    assert holders(tmp_path / "data", KEY) == []


def test_a_rewritten_file_keeps_its_permissions_and_large_ones_stay_one_member(tmp_path):
    settings = stream(steps={"text": "string"}, output={"compression": "gzip", "shards": 1})
    rows = [{"id": f"k{n}", "text": str(n) * 50_000} for n in range(60)]
    (path,) = records.files(run_import(tmp_path, settings, rows))
    path.chmod(0o640)
    erase(tmp_path, "--key", "k7")
    assert path.stat().st_mode & 0o777 == 0o640
    assert len(records.read([path])) == 59
    assert_adds_up(tmp_path / "data/out")


@pytest.mark.systems
def test_with_kafka_no_byte_is_left_in_any_partition(cluster):
    nodes = [cluster.add(clicks_stream()) for _ in range(2)]
    cluster.wait_until_shared(*nodes)
    publish_history(nodes[0])
    before = all_items(cluster.output_dir)
    nodes[1].send(clicks(KEY, 2) + clicks(KEY, 2, end=False))
    assert cluster.topic in erase(nodes[0].folder, "--key", KEY).stdout
    assert holders(nodes[0].data_dir, KEY, SECRET) + holders(cluster.output_dir, KEY, SECRET) == []
    assert without(before, KEY).items() <= all_items(cluster.output_dir).items()
    assert_adds_up(cluster.output_dir)


def test_verify_checks_the_archive_and_cat_says_what_it_is(stopped):
    out = stopped / "data/out"
    assert "archived" not in seqd("verify", out).stdout
    path = records.files(out / "_raw")[0]
    total = sum(line["events"] for line in listings(out, "raw_manifest").values())
    assert f"{total} archived events" in seqd("verify", out / "_raw").stdout
    for command in "cat", "stats":
        assert "seqd replay" in seqd(command, path).stderr
    lines, whole = records.decompress(path), path.read_bytes()
    for data, fault in [
        (whole[:-3], "cut short"),
        (records.zstd(lines[:-5]), "cut short within this line"),
        (records.zstd(lines.replace(b"}\n", b"\n", 1)), "line 1 at offset 0"),
        (records.zstd(lines.partition(b"\n")[2]), "number of events"),
        (records.zstd(lines.replace(b"home", b"away")), "the manifest lists"),
    ]:
        path.write_bytes(data)
        done = seqd("verify", out / "_raw")
        assert done.returncode == 1
        assert fault in done.stderr


def test_the_guide_runs(tmp_path):
    page = (ROOT / "docs/erase.md").read_text()
    output = run_blocks(page.partition("\n## Keys")[0], tmp_path)
    assert "Keys: 2 given, 2 found in files" in output
    assert holders(tmp_path / "data", "ann-", "bob-") == []
    assert holders(tmp_path / "data", "cy-")
