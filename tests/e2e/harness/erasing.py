"""Runs `seqd erase`, and checks what it leaves without seqd's help."""

import ctypes
import json
import os
import struct
from collections import Counter
from functools import cache

import tensorflow as tf

from harness import records
from harness.clock import markers
from harness.common import seqd


def erase(folder, *flags, status=0, environment=None, **options):
    """Erases from the stream `s` of `folder`/seqd.yaml. Any status passes for None."""
    command = ["erase", "-c", "seqd.yaml", "--stream", "s", *flags]
    done = seqd(*command, cwd=folder, env=os.environ | (environment or {}), **options)
    assert status in (None, done.returncode), done.stdout + done.stderr
    return done


class Hash128(ctypes.Structure):
    _fields_ = [("low", ctypes.c_uint64), ("high", ctypes.c_uint64)]


XXH3 = ctypes.CDLL("libxxhash.so.0").XXH3_128bits
XXH3.argtypes, XXH3.restype = [ctypes.c_char_p, ctypes.c_size_t], Hash128


def xxh3(data):
    result = XXH3(data, len(data))
    return struct.pack("<QQ", result.low, result.high)


def hashes(keys, name="s"):
    """As docs/storage.md defines them."""
    scope = xxh3(name.encode())
    return "".join(xxh3(scope + xxh3(key.encode()))[:11].hex() + "\n" for key in keys)


def post_erase(server, keys, query="stream=s", headers=None):
    """Only the server's part of an erase."""
    return server.call("POST", f"/v1/erase?{query}", hashes(keys), headers, listener="admin")


def snapshot(folder):
    return {path: path.read_bytes() for path in records.files(folder)}


@cache
def _unzstd(data):
    return records.zstd(data, "-d")


def content(path):
    """Decompressed. Only a file with no suffix, as under _tmp, is told by its content."""
    data = path.read_bytes()
    return _unzstd(data) if data.startswith(b"\x28\xb5\x2f\xfd") else records.decompress(path)


def holders(folder, *needles):
    """The files in which any of these texts stands."""
    found = {path: content(path) for path in records.files(folder)}
    return [path for path, data in found.items() if any(each.encode() in data for each in needles)]


def items(path):
    """A file's records or lines, as bytes."""
    data = content(path)
    return data.splitlines(keepends=True) if ".ndjson" in path.name else records.unframe(data)


def all_items(folder):
    paths = [*folder.rglob("*.tfrecord*"), *folder.rglob("*.ndjson*")]
    return {path: items(path) for path in paths if path.suffix not in (".idx", ".new")}


def without(found, needle):
    """What `all_items()` should give once the records and lines with that text are erased."""
    kept = {
        path: [each for each in had if needle.encode() not in each] for path, had in found.items()
    }
    return {path: left for path, left in kept.items() if left}


def listings(root, folder="manifest"):
    lines = [
        json.loads(line)
        for path in root.glob(f"_meta/s/{folder}/*.jsonl")
        for line in path.read_text().splitlines()
    ]
    return {line["file"]: line for line in lines}


def _numbers(raw, name):
    record = records.parse(raw)
    if name in record.steps:
        return record[name]
    return records.values(tf.train.Example.FromString(raw).features.feature[name])


def _assert_listed(root, path, line):
    found = items(path)
    steps = sum(records.parse(raw)["seqd_length"] for raw in found)
    assert (line["records"], line["steps"]) == (len(found), steps)
    if "first_time" in line:
        times = [time for raw in found for time in _numbers(raw, "time")]
        assert (line["first_time"], line["last_time"]) == (min(times), max(times))
    if path.suffix == ".tfrecord" and root / "s" in path.parents:
        index, offset = "", 0
        for raw in found:
            index += f"{offset} {len(raw) + 16}\n"
            offset += len(raw) + 16
        assert (root / f"_meta/s/index/{path.name}.idx").read_text() == index


def _assert_counted(counts, listed, day, node):
    sums = Counter()
    for name, line in listed.items():
        is_a_servers = "T" in name.rpartition("-")[2]
        if f"dt={day}/s-{node}-" in name and is_a_servers:
            sums.update(files=1, records=line["records"], steps=line["steps"])
    for count in "files", "records", "steps":
        assert counts.get(count, 0) == sums[count], (day, counts)


def assert_adds_up(root):
    """Manifests, indexes and markers describe just the files that are there. `verify` passes, which
    checks their sizes and checksums."""
    listed, archived = listings(root), listings(root, "raw_manifest")
    served = listings(root, "served_manifest")
    assert {root / name for name in served} == set(records.files(root / "_served/s"))
    assert {root / name for name in listed} == set(records.files(root / "s"))
    assert {root / name for name in archived} == set(records.files(root / "_raw/s"))
    assert {path.stem for path in root.glob("_meta/s/index/*")} == {
        path.name for path in root.glob("s/**/*.tfrecord")
    }
    for name, line in (listed | served).items():
        _assert_listed(root, root / name, line)
    for name, line in archived.items():
        assert line["events"] == len(items(root / name))
    for day, nodes in markers(root).items():
        for node, marker in nodes.items():
            _assert_counted(marker, listed, day, node)
            _assert_counted(marker.get("served", {}), served, day, node)
    names = "s", "_raw", "_served", "_incomplete"
    folders = [root / name for name in names if (root / name).exists()]
    done = seqd("verify", root, *folders)
    assert done.returncode == 0, done.stderr
    assert "no manifest" not in done.stderr
