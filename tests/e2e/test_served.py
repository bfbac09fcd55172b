"""Snapshots among the rest: manifests, markers, inspecting, erasing and salvage."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import records
from harness.clock import Clock, markers
from harness.common import events, seqd, wait_until
from harness.disks import FailingDisk
from harness.erasing import assert_adds_up, erase, holders, listings, post_erase
from harness.live import READER, live_stream, read, served, session_path, snapshot
from harness.reloading import reload
from test_erase_state import KEY, NOTES, VALUE, private
from test_salvage import flip, refuse_then_salvage, segments

FIRST, SECOND = "2030-06-01", "2030-06-02"
CUT_NOTES = live_stream(**NOTES, close={"max_steps": 2}, output={"shards": 1})


def counts(files, records, steps):
    return {"files": files, "records": records, "steps": steps}


def end_day(server, clock):
    clock.set(SECOND)
    return wait_until(lambda: markers(server.output_dir).get(FIRST), "the marker")["a"]


@pytest.mark.parametrize("is_recounted", [False, True])
def test_a_marker_counts_snapshots_apart_through_a_kill_and_erases(serve, tmp_path, is_recounted):
    clock = Clock(tmp_path, FIRST)
    server = serve(CUT_NOTES, clock.environment, node="a")
    server.send(events("early", [1]) + events("late", [1, 2]) + events("stays", [1, 2, 3]))
    snapshot(server, "early", "r1")
    snapshot(server, "stays", "r2")
    server.flush()
    snapshot(server, "late", "r3")
    server.kill()
    erase(server.folder, "--key", "early")
    if is_recounted:
        (server.data_dir / "ledger-supplement").unlink()
    server.start()
    expected = {"version": 1, **counts(1, 1, 2)}
    assert end_day(server, clock) == expected | {
        "served": counts(2, 2, 5) | {"erased": counts(0, 1, 1)}
    }
    server.stop()
    erase(server.folder, "--key", "late")
    assert markers(server.output_dir)[FIRST]["a"] == expected | {
        "served": counts(1, 1, 3) | {"erased": counts(1, 2, 3)}
    }
    assert_adds_up(server.output_dir)


def test_verify_stats_and_cat_know_snapshots(serve):
    server = serve(live_stream(output={"split": {"train": 99, "eval": 1}}))
    server.send(events("a", [1, 2]))
    taken = [snapshot(server, "a", name).raw for name in ("r1", "r2")]
    server.flush(close_all=True)
    root, folder = server.output_dir, server.output_dir / "_served"
    assert seqd("verify", root).stdout == "1 good file (1 in manifests), 1 record, 2 steps\n"
    assert seqd("verify", root, folder).stdout == (
        "2 good files (2 in manifests), 3 records (2 snapshots), 6 steps\n"
    )
    assert "records  2, 2 of them snapshots" in seqd("stats", folder).stdout
    assert json.loads(seqd("stats", "--json", folder).stdout)["snapshots"] == 2
    assert "snapshots" not in seqd("stats", "--json", root).stdout
    (line,) = seqd("cat", folder, "--where", "seqd_request=r2").stdout.splitlines()
    assert '"r2"' in line

    (path,) = server.files("_served")
    os.truncate(path, len(taken[0]) + 16)
    cut = seqd("verify", folder)
    assert (cut.returncode, "manifest" in cut.stderr) == (1, True), cut.stderr


@pytest.mark.parametrize(
    ("end", "compression"), [(None, "gzip"), ("stop", "zstd"), ("kill", "none")]
)
def test_an_erase_leaves_no_byte_of_snapshots_or_kept_steps(serve, end, compression):
    server = serve(CUT_NOTES | {"output": {"compression": compression}})
    server.send(private(range(5)) + events("other", range(5)))
    server.stop()  # so that the checkpoint has the kept steps
    server.start()
    kept = []
    for request in "published", "unpublished":
        assert snapshot(server, KEY, request)["note"] == [VALUE] * 5
        kept.append(snapshot(server, "other", request).raw)
        if request == "published":
            server.flush()
    if end:
        getattr(server, end)()
    assert "live snapshots   2\n" in erase(server.folder, "--key", KEY).stdout
    assert holders(server.folder, KEY, VALUE) == []
    assert served(server) == kept
    assert_adds_up(server.output_dir)
    if end:
        server.start()
    assert read(server, KEY) is None
    server.send(events(KEY, [9]))
    assert (read(server, KEY)["n"], read(server, "other")["n"]) == ([9], [0, 1, 2, 3, 4])


def test_a_snapshot_that_was_read_before_an_erase_is_refused_after_it(serve, tmp_path):
    disk = FailingDisk(tmp_path)
    server = serve(live_stream(**NOTES), disk.environment)
    log = server.data_dir / "log"

    def race():
        """Holds the erase in its sync while the session is read. The snapshot gets 404 if it is so
        slow that it reads only after that."""
        server.send(private([1]))
        before = set(os.listdir(log))
        with ThreadPoolExecutor() as pool, server.connect() as client:
            with disk.fault("hang_sync", log):
                erasing = pool.submit(post_erase, server, [KEY])
                wait_until(lambda: set(os.listdir(log)) - before, "the erase's own segment")
                client.request("POST", f"{session_path(KEY)}/snapshot?id=late", headers=READER)
                assert read(server, KEY)["n"] == [1]
            reply = client.getresponse()
            assert erasing.result().status == 200
            assert reply.status in (404, 503)
            return reply.status == 503 and reply.read()

    assert b"an erase came between" in wait_until(race, "a snapshot to meet an erase")
    server.stop()
    assert holders(server.folder, KEY, VALUE) == []


def test_salvage_keeps_each_readable_snapshot_once_and_sets_doubtful_ones_aside(serve):
    server = serve(live_stream())
    server.send(events("a", [1]))
    taken = {name: snapshot(server, "a", name).raw for name in ("sure", "victim", "doubtful")}
    server.flush()
    taken["later"] = snapshot(server, "a", "later").raw
    server.kill()
    flip(segments(server)[0], b"victim")
    assert "1 records that may repeat" in refuse_then_salvage(server, segments(server)[0])
    assert served(server) == list(taken.values())
    aside = sorted(server.output_dir.glob("_salvaged/*/_served/s/*/*"))
    assert records.read_raw(aside) == [taken["doubtful"]]
    assert_adds_up(server.output_dir)


def test_a_snapshot_whose_settings_were_lost_is_listed_under_its_own_version(serve):
    server = serve(live_stream())
    server.send(events("a", [1]))
    taken = [snapshot(server, "a", "old").raw]
    added = {"n": "int64", "victim": {"type": "int64", "default": 0}}
    reload(server, live_stream(version=2, steps=added))
    taken.append(snapshot(server, "a", "new").raw)
    server.kill()
    flip(segments(server)[0], b"victim")
    refuse_then_salvage(server, segments(server)[0])
    assert served(server) == taken
    listed = listings(server.output_dir, "served_manifest")
    assert sorted(line["schema_version"] for line in listed.values()) == [1, 2]
    assert_adds_up(server.output_dir)
