"""Stored formats: what an earlier release wrote is opened, and what a later one wrote is not.

The scripts in tests/fixtures show what was sent to each archived data_dir before its kill -9."""

import json
import struct
import subprocess

import pytest

import seqd as package
from harness import features, records
from harness.common import ROOT, seqd
from harness.reloading import contents, hang_up, reload
from harness.replay import replay, replay_gauges
from harness.server import Server
from harness.topics import Topic

ARCHIVES = sorted((ROOT / "tests/fixtures").glob("data_dir-*.tar.gz"))
PRESSED = sorted((ROOT / "tests/fixtures").glob("memory_pressure-*.tar.gz"))
FEATURES = sorted((ROOT / "tests/fixtures").glob("features-*.tar.gz"))
assert ARCHIVES
assert FEATURES
assert PRESSED

NAMES = "id", "seqd_part", "seqd_schema_version", "seqd_closed_by", "label", "n"
EXPECTED = [
    ("resting", 0, 1, "memory", 1, [1]),
    ("resting", 1, 2, "flush", 1, [2]),
    ("carried", 0, 2, "flush", 2, [1, 2, 3]),
    ("drafted", 0, 2, "max_steps", 3, [1, 2, 3]),
    ("drafted", 1, 2, "flush", 3, [4]),
    ("ending", 0, 2, "end", -1, [1]),
    ("keyed", 0, 2, "flush", -1, [1, 2]),
    ("logged", 0, 2, "max_steps", 4, [1, 2, 3]),
    ("logged", 1, 2, "flush", 4, [4]),
]


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name)
def old(request, tmp_path):
    """A server that has not been started, on a copy of an archive."""
    subprocess.run(["tar", "-xzf", request.param, "-C", tmp_path], check=True)
    server = Server(tmp_path)
    yield server
    if server.process:
        server.stop()


def test_an_archived_data_dir_gives_exactly_its_records(old):
    drafts = [path.read_bytes() for path in records.files(old.output_dir / "_tmp")]
    assert any(draft.startswith(b"\x1f\x8b") for draft in drafts)
    assert (old.data_dir / "checkpoint").exists()
    old.start()

    # Retries: one of each kind from the checkpoint, and one from the log.
    old.send([{"id": "drafted", "n": 1, "event": "e1"}, {"id": "carried", "n": 3, "event": "e3"}])
    for n, key in [(1, "early"), (2, "late")]:
        reply = old.post({"id": "keyed", "n": n}, headers={"Idempotency-Key": key})
        assert reply.outcome == (200, 1, 0)
    old.wait_for_metric("seqd_events_duplicate_total", 4)
    old.send({"id": "resting", "n": 2})

    # Only a session that is waiting out its grace ends on this.
    config = json.loads(old.config.read_text())
    config["streams"]["s"]["close"]["grace"] = "1ms"
    reload(old, **config)
    old.wait_for_metric("seqd_sequences_closed_total", 1, reason="end")

    found = {tuple(record[name] for name in NAMES[:2]): record for record in old.drain()}
    rows = [tuple(record[name] for name in NAMES) for record in old.records()]
    assert sorted(rows) == sorted(EXPECTED)
    assert found["resting", 0]["seqd_session"] == found["resting", 1]["seqd_session"]
    assert found["carried", 0]["price"] == [0.5, 0.5, 2]
    assert found["logged", 0]["price"] == [1, 2, 3]
    assert found["ending", 0].steps["tags"] == [[b"a", "é".encode()]]
    assert old.files("ballast") == []


def test_an_archived_data_dir_remembers_its_schemas(old):
    old.start()
    config = json.loads(old.config.read_text())
    config["streams"]["ballast"] = {"session_key": "id", "steps": {"text": "float"}}
    old.configure(**config)
    assert "streams.ballast.steps.text: the type is float, but was string" in hang_up(old)


@pytest.mark.parametrize("old", PRESSED, ids=lambda path: path.name, indirect=True)
def test_a_log_written_under_memory_pressure_is_cut_as_its_writer_cut_it(old, request):
    """If this fails, a rule has changed without a new version: see src/session/session_rules.h."""
    expected = json.loads((old.folder / "expected.json").read_text())
    # Reading the records takes most of the time, and a cut that has moved shows in the gauges too.
    if "0.1.0" not in request.node.name and not request.config.getoption("long"):
        assert replay_gauges(old) == expected["gauges"]
        return
    found = replay(old)
    assert found["records"] == expected["records"]
    assert found["gauges"] == expected["gauges"]


@pytest.mark.parametrize("old", FEATURES, ids=lambda path: path.name, indirect=True)
def test_what_later_features_stored_gives_what_it_gave_its_writer(old):
    expected = json.loads((old.folder / "expected.json").read_text())
    found = features.resume(old)
    for name in expected:
        assert found[name] == expected[name], name

    for folder in "s", "imu", "flat", "sound", "_served/s":
        table = package.read(old.output_dir / folder).read_all()
        read = zip(table["id"].to_pylist(), table["seqd_length"].to_pylist(), strict=True)
        written = [(each["id"], each["seqd_length"]) for each in records.read(old.files(folder))]
        assert sorted(read) == sorted(written)


@pytest.mark.systems
@pytest.mark.parametrize("old", FEATURES[-1:], ids=lambda path: path.name, indirect=True)
def test_a_source_reads_on_from_its_archived_offsets(old, broker):
    """One partition's are in the log, and the other's in the checkpoint."""
    topic = Topic(broker, 2, "fed", **features.KEPT)
    topic.produce(features.topic_messages(1, 2, 3, 4))
    config = features.without_sources(json.loads(old.config.read_text()))
    config["streams"]["fed"]["source"] = topic.source()
    old.configure(**config)
    old.start()
    old.wait_for_metric("seqd_steps_pending", 8, stream="fed")
    found = sorted((record["id"], record["n"]) for record in old.drain("fed"))
    assert found == topic.each_has([1, 2, 3, 4])


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc ^ 0xFFFFFFFF


def raise_block_file_version(path):
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, 8, 200)
    struct.pack_into("<I", data, 12, crc32c(data[:12]))
    path.write_bytes(data)
    return path


def log_id(data_dir):
    varint = (data_dir / "identity").read_bytes()[16 + 12 : -12]
    return sum((byte & 0x7F) << 7 * index for index, byte in enumerate(varint))


def raise_last_frame_version(folder):
    """The last frame, since that one could be mistaken for a torn write and trimmed."""
    path = max(folder.glob("*.log"))
    data = bytearray(path.read_bytes())
    last = at = 0
    while data[at : at + 3] == b"sql":
        last, at = at, at + 28 + struct.unpack_from("<I", data, at + 16)[0]
    data[last + 3] = 200
    salted = struct.pack("<Q", log_id(folder.parent)) + data[last : last + 24]
    struct.pack_into("<I", data, last + 24, crc32c(salted))
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("name", ["identity", "schemas", "ledger", "checkpoint", "log"])
def test_a_newer_format_is_refused_and_left_untouched(old, name):
    raise_version = raise_last_frame_version if name == "log" else raise_block_file_version
    path = raise_version(old.data_dir / name)
    # A start that went ahead would have a new schema version to record.
    config = json.loads(old.config.read_text())
    config["streams"]["s"]["version"] += 1
    old.configure(**config)
    before = contents(old.data_dir)

    result = seqd("serve", "-c", old.config, cwd=old.folder)
    assert result.returncode == 1
    assert f"{path.relative_to(old.folder)} has format version 200" in result.stderr
    assert "run the newer seqd" in result.stderr
    assert contents(old.data_dir) == before
