"""`seqd import` on public data sets, against what Python makes of the same files."""

import csv
import json
from collections import defaultdict
from datetime import UTC, datetime

import numpy as np
import pytest
import tensorflow as tf

from harness import records
from harness.common import (
    sample,
    stream,
)
from harness.import_folder import (
    NAME_FIELDS,
    SPEECH,
    Folder,
    samples_of,
)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def microseconds(text, layout):
    return int(datetime.strptime(text, layout).replace(tzinfo=UTC).timestamp()) * 10**6


def parse_records(folder, steps):
    """The key and numeric steps of each record: for long ones, much faster than Folder.records."""
    spec = {
        name: tf.io.FixedLenSequenceFeature(
            feature.get("shape", []), tf.float32 if feature["type"] == "float" else tf.int64
        )
        for name, feature in steps.items()
    }
    key = {"id": tf.io.FixedLenFeature([], tf.string)}
    raws = records.read_raw(folder.files())
    parsed = [tf.io.parse_single_sequence_example(raw, key, spec) for raw in raws]
    return [(context["id"].numpy().decode(), lists) for context, lists in parsed]


def test_diginetica_views(folder):
    path = sample("clicks/diginetica-sample_train-item-views.csv")
    steps = {"timeframe": "int64", "item_id": "int64", "eventdate": "timestamp"}
    context = {"user_id": {"type": "int64", "default": -1}}
    folder.configure(
        {"session_key": "session_id", "order_by": "timeframe", "context": context, "steps": steps}
    )
    assert "Wrote 2986 records (2986 sessions, 12391 steps)" in folder.load(path)

    sessions = defaultdict(list)
    for view in csv.DictReader(path.read_text().splitlines(), delimiter=";"):
        sessions[view["session_id"]].append(view)
    found = folder.records("session_id")
    assert [record["session_id"] for record in found] == sorted(sessions)
    for record in found:
        views = sessions[record["session_id"]]
        users = [-1] + [int(view["user_id"]) for view in views if view["user_id"] != "NA"]
        views.sort(key=lambda view: int(view["timeframe"]))
        assert record["user_id"] == users[-1]
        assert record["timeframe"] == [int(view["timeframe"]) for view in views]
        assert record["item_id"] == [int(view["item_id"]) for view in views]
        assert record["eventdate"] == [microseconds(v["eventdate"], "%Y-%m-%d") for v in views]


def test_otto_sessions(folder):
    path = sample("clicks/otto-train.jsonl")
    steps = {"aid": "int64", "ts": "timestamp", "type": "string"}
    folder.configure(
        {"session_key": "session", "steps_at": "events", "order_by": "ts", "steps": steps}
    )
    assert "Wrote 20 records (20 sessions, 862 steps)" in folder.load(path)
    assert {
        record["session"]: list(zip(*(record[name] for name in steps), strict=True))
        for record in folder.records("session")
    } == {
        str(line["session"]): [(e["aid"], e["ts"] * 1000, e["type"]) for e in line["events"]]
        for line in map(json.loads, path.read_text().splitlines())
    }


def test_a_walk_with_an_inertial_sensor(folder):
    path = sample("sensors/ngimu-short_walk.csv")

    def vector(pattern):
        return {"type": "float", "shape": [3], "from": [pattern.format(axis) for axis in "XYZ"]}

    steps = {
        "time": {"type": "float", "from": "Time (s)"},
        "gyroscope": vector("Gyroscope {} (deg/s)"),
        "accelerometer": vector("Accelerometer {} (g)"),
    }
    folder.configure(stream(steps=steps, order_by="time"))
    folder.load("--session-per-file", path)
    found = parse_records(folder, steps)
    assert [key for key, _ in found] == [path.stem] * 2
    parts = [np.column_stack([lists[name] for name in steps]) for _, lists in found]
    assert [len(part) for part in parts] == [10_000, 6_539]
    expected = np.loadtxt(path, delimiter=",", skiprows=1).astype(np.float32)
    assert np.array_equal(np.vstack(parts), expected)


def test_a_year_of_air_quality(folder):
    path = sample("sensors/AirQualityUCI.csv")
    header, *rows = csv.reader(path.read_text().splitlines(), delimiter=";")
    rows = [row for row in rows if row[0]]
    layout = "%d/%m/%Y %H.%M.%S"
    steps = {"time": {"type": "timestamp", "from": ["Date", "Time"], "format": layout}}
    for i in range(2, 15):
        steps[f"c{i}"] = {"type": "float", "from": header[i], "missing": [-200], "default": -999}
    folder.configure(stream(steps=steps, order_by="time"))
    assert "Read 9357 events" in folder.load("--session-per-file", path)

    [(_, record)] = parse_records(folder, steps)
    assert record["time"].numpy().tolist() == [
        microseconds(" ".join(row[:2]), layout) for row in rows
    ]
    for i in range(2, 15):
        column = np.array([float(row[i].replace(",", ".")) for row in rows], np.float32)
        assert np.array_equal(record[f"c{i}"], np.where(column == -200, -999, column)), header[i]


def test_spoken_digits(folder):
    path = sample("speech")
    folder.configure(SPEECH)
    assert "Read 20 events from 20 files" in folder.load(*NAME_FIELDS, path)
    for record, file in zip(folder.records(), sorted(path.iterdir()), strict=True):
        label, speaker, _ = file.stem.split("_")
        assert (record["id"], record["label"], record["speaker"]) == (
            file.stem,
            int(label),
            speaker,
        )
        audio, rate = tf.audio.decode_wav(file.read_bytes())
        assert record["wave_sample_rate"] == rate
        assert np.array_equal(samples_of(record), audio[:, 0])
