"""Damage in data_dir: a clear stop, and `seqd salvage`."""

from collections import Counter

import pytest

from harness import records
from harness.common import events, seqd, stream


def flip(path, needle):
    data = bytearray(path.read_bytes())
    data[data.index(needle)] ^= 0x01
    path.write_bytes(data)


def segments(server):
    return sorted((server.data_dir / "log").glob("*.log"))


def refuse_then_salvage(server, damaged=None):
    """Returns what salvage says, having checked that the start stops and that nothing is lost."""
    before = damaged.read_bytes() if damaged else None
    start = seqd("serve", "-c", server.config, cwd=server.folder)
    assert start.returncode == 1
    assert "seqd salvage" in start.stderr
    result = seqd("salvage", "-c", server.config, cwd=server.folder)
    assert result.returncode == 0, result.stderr
    if damaged:
        assert f"{damaged.name} is damaged at offset" in start.stderr
        (copy,) = server.data_dir.glob(f"damaged-*/**/{damaged.name}")
        assert copy.read_bytes() == before
    server.start()
    return result.stdout


def steps(found):
    return {record["id"]: record["n"] for record in found}


def set_aside(server):
    return records.read(sorted(server.output_dir.glob("_salvaged/*/s/*/*")))


def test_a_damaged_frame_costs_only_its_own_events(server):
    server.send(events("published", [1], end=True))
    server.flush()
    server.send(events("open", [1]))
    server.send(events("victim", [1]) + events("open", [2]))
    server.send(events("open", [3]) + events("closed", [4], end=True))
    server.kill()
    flip(segments(server)[0], b"victim")

    account = refuse_then_salvage(server, segments(server)[0])
    assert "lost: the events in" in account
    server.send(events("open", [5]))
    found = server.drain()
    assert len(found) == 3
    assert steps(found) == {"published": [1], "open": [1, 3, 5], "closed": [4]}
    assert set_aside(server) == []


def test_records_that_may_be_published_already_are_set_aside(server):
    server.send(events("victim", [1], end=True))
    server.send(events("published", [2], end=True))
    server.flush()
    server.send(events("later", [3], end=True))
    server.kill()
    flip(segments(server)[0], b"victim")

    assert "1 records that may repeat" in refuse_then_salvage(server, segments(server)[0])
    assert Counter(record["id"] for record in server.drain()) == Counter(
        ["victim", "published", "later"]
    )
    assert steps(set_aside(server)) == {"published": [2]}


def test_events_outlive_the_loss_of_the_settings_before_them(server):
    server.send(events("a", [1, 2]))
    server.kill()
    flip(segments(server)[0], b"session_key")
    refuse_then_salvage(server, segments(server)[0])
    assert steps(server.drain()) == {"a": [1, 2]}


def test_a_damaged_checkpoint_is_rebuilt_from_a_whole_log(server):
    server.send(events("victim", [1]) + events("published", [2], end=True))
    server.stop()
    flip(server.data_dir / "checkpoint", b"victim")
    assert "lost" not in refuse_then_salvage(server, server.data_dir / "checkpoint")
    assert sorted(record["id"] for record in server.drain()) == ["published", "victim"]


def test_a_damaged_checkpoint_costs_only_the_damaged_sessions(serve):
    server = serve(stream(steps={"n": "int64", "pad": {"type": "string", "default": ""}}))
    server.send(events("before", [1]) + events("victim", [2]) + events("after", [3]))
    for _ in range(3):
        server.send({"id": "filler", "n": 0, "pad": "x" * 5_000_000, "_end": True})
    server.stop()
    assert int(segments(server)[0].stem, 16) > 0, "the log's start should have been given up"
    flip(server.data_dir / "checkpoint", b"victim")
    flip(server.data_dir / "checkpoint", b"session_key")

    account = refuse_then_salvage(server, server.data_dir / "checkpoint")
    assert "lost: the open sessions" in account
    assert Counter(record["id"] for record in server.drain()) == {
        "before": 1,
        "after": 1,
        "filler": 3,
    }


@pytest.mark.parametrize("needle", [b"step 10000.", b"label 10000."])
def test_a_session_that_loses_some_steps_or_held_values_gives_no_wrong_window(serve, needle):
    text = {"type": "string", "default": ""}
    server = serve(
        stream(
            steps={"n": "int64", "pad": text, "label": text | {"hold": True}},
            order_by="n",
            close={"gap": 1},
            window={"steps": 100, "wait": "1h"},
        )
    )
    labels = [{"n": n, "label": f"label {n}."} for n in range(20_000)]
    samples = [{"n": n, "pad": f"step {n}."} for n in range(20_000)]
    server.send({"id": "victim", "_steps": samples + labels})
    server.send({"id": "other", "_steps": labels[:100] + samples[:100]})
    for _ in range(3):
        server.send({"id": "filler", "n": 0, "pad": "x" * 5_000_000})
    server.stop()
    flip(server.data_dir / "checkpoint", needle)

    assert "lost: the open sessions" in refuse_then_salvage(server, server.data_dir / "checkpoint")
    (found,) = server.drain()
    assert (found["id"], found["label"]) == ("other", [each["label"] for each in labels[:100]])


def test_without_a_ledger_nothing_is_published_twice(server):
    server.send(events("published", [1], end=True) + events("open", [2]))
    server.flush()
    server.kill()
    (server.data_dir / "ledger").unlink()
    assert "lost: the record of what has been published" in refuse_then_salvage(server)
    assert sorted(record["id"] for record in server.drain()) == ["open", "published"]
    assert steps(set_aside(server)) == {"published": [1]}


def test_a_removed_draft_is_named_and_its_records_are_set_aside(serve):
    server = serve(stream(output={"shards": 1, "rotate": {"records": 2}}))
    server.send(
        events("a", [1], end=True) + events("b", [2], end=True) + events("c", [3], end=True)
    )
    server.wait_for_metric("seqd_files_published_total", 1)
    server.kill()
    (draft,) = server.output_dir.glob("_tmp/*/*")
    draft.unlink()
    assert "held 1 unpublished records" in refuse_then_salvage(server)
    assert steps(server.drain()) == {"a": [1], "b": [2]}
    assert steps(set_aside(server))["c"] == [3]


def test_a_damaged_draft_is_not_published(serve):
    server = serve(stream(output={"shards": 1, "rotate": {"records": 2}}))
    server.send(
        [*events("a", [1], end=True), *events("b", [2], end=True), *events("victim", [3], end=True)]
    )
    server.wait_for_metric("seqd_files_published_total", 1)
    server.kill()
    flip(*server.output_dir.glob("_tmp/*/*"), b"victim")
    assert "is damaged, and held 1 unpublished records" in refuse_then_salvage(server)
    assert steps(server.drain()) == {"a": [1], "b": [2]}


def test_a_lost_flush_does_not_publish_its_sessions_again(server):
    server.send(events("a", [1]))
    server.flush(close_all=True)
    server.send(events("b", [2]))
    server.kill()
    flip(segments(server)[0], b"\x04\x01sql")
    refuse_then_salvage(server, segments(server)[0])
    assert sorted(record["id"] for record in server.drain()) == ["a", "b"]


def test_a_log_that_is_gone_is_called_a_loss(server):
    server.send(events("a", [1]))
    server.stop()
    segments(server)[0].unlink()
    assert "lost: any events acknowledged after 2" in refuse_then_salvage(server)
    assert steps(server.drain()) == {"a": [1]}


@pytest.mark.parametrize("name", ["identity", "schemas"])
def test_damage_to_the_small_files_costs_no_event(server, name):
    server.send(events("a", [1]))
    server.kill()
    flip(server.data_dir / name, b"seqd-")
    assert seqd("serve", "-c", server.config, cwd=server.folder).returncode == 1
    result = seqd("salvage", "-c", server.config, cwd=server.folder)
    assert result.stdout.endswith("data can be served again\n"), result.stderr
    server.start()
    assert steps(server.drain()) == {"a": [1]}


def test_a_sound_data_dir_is_left_alone_and_a_running_server_is_refused(server):
    server.send(events("a", [1]))
    busy = seqd("salvage", "-c", server.config, cwd=server.folder)
    assert (busy.returncode, "in use" in busy.stderr) == (1, True)
    server.kill()
    result = seqd("salvage", "-c", server.config, cwd=server.folder)
    assert (result.returncode, result.stdout) == (0, "data is not damaged\n")
    assert not list(server.data_dir.glob("damaged-*"))
    server.start()
    assert steps(server.drain()) == {"a": [1]}
