"""Files: their names, shards, rotation and compression."""

import re
import shutil
from datetime import datetime, timezone

import pytest

from harness import records
from harness.common import events, stream, wait_until, xxh64


def sessions(keys):
    return [{"id": key, "n": 1, "_end": True} for key in keys]


def today():
    return datetime.now(timezone.utc).date().isoformat()


def test_a_streams_folder_holds_only_finished_files_named_as_documented(serve):
    server = serve(node="n1", output_dir="elsewhere")
    folder = server.folder / "elsewhere"
    days = [today()]
    server.send(sessions(["a"]))
    server.wait_for_metric("seqd_sequences_closed_total", 1, reason="end")
    assert records.files(folder / "s") == []

    server.flush()
    server.flush()
    days.append(today())
    (path,) = records.files(folder / "s")
    pattern = rf"s/dt=({'|'.join(days)})/s-n1-\d+-[^-/]+\.tfrecord"
    assert re.fullmatch(pattern, str(path.relative_to(folder)))


def test_the_shard_is_xxh64_of_the_key(serve):
    server = serve(stream(output={"shards": 3}))
    keys = [f"key-{n}" for n in range(60)]
    server.send(sessions(keys))
    server.flush()
    found = {
        record["id"]: int(path.name.split("-")[-2])
        for path in server.files()
        for record in records.read([path])
    }
    assert found == {key: xxh64(key.encode()) % 3 for key in keys}


def test_rotation_by_count_gives_files_that_sort_by_time(serve):
    server = serve(stream(output={"shards": 1, "rotate": {"records": 2}}))
    server.send(sessions("abcde"))
    wait_until(lambda: len(server.files()) == 2, "two full files")
    server.flush()
    contents = [[record["id"] for record in records.read([path])] for path in server.files()]
    assert contents == [["a", "b"], ["c", "d"], ["e"]]


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_rotation_by_size_counts_bytes_before_compression(serve, compression):
    output = {"shards": 1, "compression": compression, "rotate": {"size": "64KiB"}}
    server = serve(stream(steps={"text": "string"}, output=output))
    server.send([{"id": n, "text": "x" * 10_000, "_end": True} for n in range(30)])
    assert len(server.drain()) == 30
    sizes = [len(records.decompress(path)) for path in server.files()]
    assert len(sizes) == 5
    assert all(abs(size - 65536) < 10_500 for size in sizes[:-1])


def test_one_event_and_then_silence_gives_a_file(serve):
    server = serve(stream(close={"idle": "50ms"}, output={"rotate": {"age": "100ms"}}))
    server.send(events("a", [1]))
    wait_until(server.files, "a file")
    assert [record["n"] for record in server.records()] == [[1]]


@pytest.mark.parametrize(("compression", "suffix"), [("gzip", ".gz"), ("zstd", ".zst")])
def test_a_compressed_file_written_over_many_requests_is_read_whole(serve, compression, suffix):
    output = {"shards": 1, "compression": compression}
    server = serve(stream(steps={"text": "string"}, output=output))
    texts = [f"{n} " * 5000 for n in range(100)]
    for text in texts:
        server.send({"id": "a", "text": text, "_end": True})
    server.flush()

    (path,) = server.files()
    assert path.name.endswith(".tfrecord" + suffix)
    assert path.stat().st_size < sum(map(len, texts)) / 10
    # Reading also requires that a gzip file is one member.
    assert [record["text"] for record in records.read([path])] == [[text] for text in texts]


def test_alternating_event_shapes_make_no_extra_files(serve):
    steps = {"n": "int64", "added": {"type": "int64", "default": 0}}
    server = serve(stream(steps=steps, output={"shards": 1}))
    server.send(
        [{"id": "a", "n": 1, "_end": True}, {"id": "a", "n": 1, "added": 1, "_end": True}] * 1000
    )
    server.flush()
    assert len(server.files()) == 1
    assert len(records.read_raw(server.files())) == 2000


def test_names_and_session_ids_do_not_repeat_after_data_dir_is_wiped(serve):
    server = serve(node="n1", data_dir="state", output_dir="data/out")
    for _ in range(2):
        server.send(sessions(["a"]))
        server.stop()
        shutil.rmtree(server.folder / "state")
        server.start()
    first, second = records.read(server.files())
    assert first["seqd_session"] != second["seqd_session"]


def test_an_output_that_cannot_publish_keeps_the_server_refusing(serve):
    server = serve(stream(output={"rotate": {"age": "200ms"}}))
    (server.output_dir / "s").write_text("in the way")
    server.send(events("a", [1], end=True))
    wait_until(lambda: server.post(events("b", [])).status == 503, "a refusal")
    # Each try saves the ledger, so its time tells how many there have been.
    tries = set()
    wait_until(
        lambda: tries.update([(server.data_dir / "ledger").stat().st_mtime_ns]) or len(tries) > 2,
        "three tries",
    )
    assert "accepting events again" not in server.log()
    (server.output_dir / "s").unlink()
    wait_until(lambda: server.post(events("b", [])).status == 200, "the recovery")
    assert [record["id"] for record in server.records()] == ["a"]
