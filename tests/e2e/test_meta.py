"""Splits, and what is under _meta: manifests, indexes and schemas."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import records
from harness.common import events, seqd, stream, wait_until, xxh64
from harness.load import CONNECTION_LOST
from harness.reloading import reload


def sessions(keys):
    return [{"id": key, "n": 1, "_end": True} for key in keys]


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc ^ 0xFFFFFFFF


def manifest(server):
    paths = records.files(server.output_dir / "_meta/s/manifest")
    assert all(path.suffix == ".jsonl" for path in paths)
    lines = [json.loads(line) for path in paths for line in path.read_text().splitlines()]
    return sorted(lines, key=lambda line: line["file"])


def indexes(server):
    return {
        path.name: path.read_text() for path in records.files(server.output_dir / "_meta/s/index")
    }


def records_in(path):
    return [records.parse(raw) for raw in records.unframe(records.decompress(path))]


def line_for(server, path):
    found = records_in(path)
    (version,) = {record["seqd_schema_version"] for record in found}
    return {
        "file": str(path.relative_to(server.output_dir)),
        "records": len(found),
        "steps": sum(len(record["n"]) for record in found),
        "bytes": path.stat().st_size,
        "crc32c": crc32c(path.read_bytes()),
        "schema_version": version,
    }


def index_for(path):
    text, offset = "", 0
    for raw in records.unframe(path.read_bytes()):
        text += f"{offset} {len(raw) + 16}\n"
        offset += len(raw) + 16
    return text


def assert_meta_describes_the_files(server):
    paths = server.files()
    assert paths
    assert manifest(server) == [line_for(server, path) for path in paths]
    plain = [path for path in paths if path.suffix == ".tfrecord"]
    assert indexes(server) == {f"{path.name}.idx": index_for(path) for path in plain}


@pytest.mark.parametrize("compression", ["none", "gzip", "zstd"])
def test_five_records_rotating_at_two_are_listed_as_2_2_1(serve, compression):
    server = serve(
        stream(output={"shards": 1, "rotate": {"records": 2}, "compression": compression})
    )
    server.send([event for n in range(1, 6) for event in events(n, range(n), end=True)])
    server.flush()
    counts = [(line["records"], line["steps"]) for line in manifest(server)]
    assert counts == [(2, 3), (2, 7), (1, 5)]
    assert_meta_describes_the_files(server)


def test_the_index_of_one_record_is_one_line_that_counts_its_framing(server):
    server.send(sessions(["a"]))
    (record,) = server.drain()
    assert list(indexes(server).values()) == [f"0 {len(record.raw) + 16}\n"]


def test_incomplete_sequences_are_in_no_split_manifest_or_index(serve):
    server = serve(stream(close={"min_steps": 2}, output={"split": {"train": 50, "eval": 50}}))
    server.send(events("short", [1], end=True) + events("long", [1, 2], end=True))
    server.flush()
    (incomplete,) = server.files("_incomplete/s")
    assert incomplete.parent.parent == server.output_dir / "_incomplete/s"
    assert [line["steps"] for line in manifest(server)] == [2]
    assert_meta_describes_the_files(server)


def test_the_split_is_the_documented_hash_and_independent_of_the_shard(serve):
    split = {"train": 50, "eval": 30, "test": 20}
    server = serve(stream(close={"max_steps": 1}, output={"shards": 2, "split": split}))
    keys = [f"key-{n}" for n in range(200)]
    server.send([event for key in keys for event in events(key, [1, 2], end=True)])
    server.flush()
    found = [(each["id"], path.parts[-3]) for path in server.files() for each in records_in(path)]
    by_percentile = ["eval"] * 30 + ["test"] * 20 + ["train"] * 50
    expected = [(key, by_percentile[xxh64(key.encode(), seed=1) % 100]) for key in keys]
    assert sorted(found) == sorted(expected * 2)
    assert len({(path.parts[-3], path.name.split("-")[-2]) for path in server.files()}) == 6


def test_each_version_leaves_a_schema_that_is_a_streams_settings(server):
    server.send(sessions(["a"]))
    price = {"type": "float", "default": 0}
    reload(server, stream(version=2, steps={"n": "int64", "price": price}))
    server.send(sessions(["b"]))
    server.flush()
    assert sorted(line["schema_version"] for line in manifest(server)) == [1, 2]
    paths = records.files(server.output_dir / "_meta/s/schemas")
    assert {path.name: "price" in path.read_text() for path in paths} == {
        "v1.yaml": False,
        "v2.yaml": True,
    }


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_kill_9_leaves_each_file_listed_and_indexed_once(serve, compression):
    output = {"rotate": {"records": 7}, "split": {"train": 70, "eval": 30}}
    settings = stream(output={**output, "compression": compression})
    server = serve(settings)
    seeded = random.Random(compression)
    acknowledged = []

    def send(first):
        for start in range(first, first + 400, 20):
            try:
                server.send(sessions(range(start, start + 20)))
            except CONNECTION_LOST:
                return
            acknowledged.extend(range(start, start + 20))

    with ThreadPoolExecutor(1) as pool:
        for first in range(0, 6000, 1000):
            goal = len(server.files()) + seeded.randint(1, 8)
            sender = pool.submit(send, first)
            wait_until(lambda goal=goal: len(server.files()) >= goal, "files")
            server.kill()
            sender.result()
            server.start()
    keys = [int(record["id"]) for record in server.drain()]
    assert len(keys) == len(set(keys))
    assert set(keys) >= set(acknowledged)
    assert_meta_describes_the_files(server)
    verdict = seqd("verify", server.output_dir / "s")
    assert (verdict.returncode, verdict.stderr) == (0, "")
