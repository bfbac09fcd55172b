"""`seqd.read` gives what TensorFlow reads, with the types of the stream's schema."""

import datetime
import itertools
import random
import runpy
import shutil

import numpy as np
import pyarrow as pa
import pytest
import tensorflow as tf

import seqd
from harness import records
from harness.common import events, sample, stream
from harness.imports import import_random_stream, run_import, write_reader

UTC_US = pa.timestamp("us", "UTC")


def read_table(path, **options):
    table = seqd.read(path, **options).read_all()
    table.validate(full=True)
    return table


def stored_type(kind):
    """The type in which TensorFlow would give it."""
    if pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
        return pa.list_(stored_type(kind.value_type))
    return {pa.string(): pa.binary(), UTC_US: pa.int64()}.get(kind, kind)


def stored_rows(table):
    return table.cast(pa.schema((f.name, stored_type(f.type)) for f in table.schema)).to_pylist()


def plain(tensor):
    if isinstance(tensor, tf.RaggedTensor):
        return tensor.to_list()
    value = tensor.numpy()
    return value if isinstance(value, bytes) else value.tolist()


def rows_by_generated_reader(folder, path):
    parse = runpy.run_path(str(write_reader(folder)))["parse"]
    parsed = [parse(raw) for file in records.files(path) for raw in records.read_raw([file])]
    return [{name: plain(each) for name, each in (one | two).items()} for one, two in parsed]


def flatten(value):
    if isinstance(value, list):
        return [each for inner in value for each in flatten(inner)]
    return [] if value is None else [value]


def write_records(path, messages):
    with tf.io.TFRecordWriter(str(path)) as writer:
        for message in messages:
            writer.write(message.SerializeToString())
    return path


def fill(feature, values):
    """`values` is a kind and its list, or None for a Feature of no kind."""
    feature.SetInParent()
    if values:
        getattr(feature, values[0]).SetInParent()
        getattr(feature, values[0]).value.extend(values[1])


def sequence_example(context, lists):
    message = tf.train.SequenceExample()
    for name, values in context.items():
        fill(message.context.feature[name], values)
    for name, steps in lists.items():
        message.feature_lists.feature_list[name].SetInParent()
        for values in steps:
            fill(message.feature_lists.feature_list[name].feature.add(), values)
    return message


def assert_has_tensorflows_values(path):
    """For records with no schema. TensorFlow parses each feature as one of any length."""
    table = read_table(path)
    raws = records.read_raw([path])
    found = list(map(records.parse, raws))
    context = {name for record in found for name in record.context}
    lists = {name for record in found for name in record.steps}
    assert set(table.column_names) == context | lists

    def specs(names):
        def dtype(kind):
            if hasattr(kind, "value_type"):
                return dtype(kind.value_type)
            return {pa.int64(): tf.int64, pa.float32(): tf.float32}.get(kind, tf.string)

        return {name: tf.io.RaggedFeature(dtype(table[name].type)) for name in names}

    by_context, by_step, _ = tf.io.parse_sequence_example(raws, specs(context), specs(lists))
    rows = stored_rows(table)
    for name in context:
        assert [flatten(row[name]) for row in rows] == by_context[name].to_list()
    for name in lists:
        steps = [[flatten(step) for step in row[name] or []] for row in rows]
        assert steps == by_step[name].to_list()
    return table


@pytest.mark.parametrize("seed", range(25))
def test_random_streams_read_as_in_tensorflow(tmp_path, seed):
    path, settings = import_random_stream(tmp_path, seed)
    table = read_table(path, batch_size=seed % 5 + 1)
    assert stored_rows(table) == rows_by_generated_reader(tmp_path, path)

    some = random.Random(seed).sample(table.column_names, 3)
    assert read_table(path, columns=some).equals(table.select(some))
    assert set(settings["steps"]) < set(table.column_names)


@pytest.mark.parametrize("seed", range(25))
def test_random_records_of_other_writers_read_as_in_tensorflow(tmp_path, seed):
    dice = random.Random(seed)
    makers = {
        "int64_list": lambda: dice.getrandbits(64) - 2**63,
        "float_list": dice.random,
        "bytes_list": lambda: dice.choice([b"", b"a", "é".encode(), b"\xff\0"][: 3 + seed % 2]),
    }
    sizes = [[1], [1], [3], [0, 1], [0], [0, 2, 5], [1, None], [2, None]]
    features = {name: (dice.choice(list(makers)), dice.choice(sizes)) for name in "abcdefgh"}

    def values(name):
        kind, size = features[name][0], dice.choice(features[name][1])
        return None if size is None else (kind, [makers[kind]() for _ in range(size)])

    messages = [
        sequence_example(
            {name: values(name) for name in "abcd" if dice.random() < 0.9},
            {
                name: [values(name) for _ in range(dice.randrange(4))]
                for name in "efgh"
                if dice.random() < 0.9
            },
        )
        for _ in range(20)
    ]
    assert_has_tensorflows_values(write_records(tmp_path / "other.tfrecord", messages))


def test_types_and_shapes_come_from_the_schema(tmp_path):
    settings = stream(
        context={"at": "timestamp", "tags": {"type": "string", "shape": [-1]}},
        steps={
            "n": "int64",
            "blob": "bytes",
            "xyz": {"type": "float", "from": ["x", "y", "z"]},
            "frame": {"type": "float", "shape": [2, 1]},
            "points": {"type": "int64", "shape": [-1, 2]},
        },
    )
    step = {"n": 1, "blob": "/w==", "x": 1, "y": 2, "z": 3, "frame": [[4], [5]], "points": [[6, 7]]}
    path = run_import(tmp_path, settings, [{"id": "é", "at": 1766650000123, "tags": [], **step}])
    table = read_table(path).drop_columns("seqd_session")
    at = datetime.datetime(2025, 12, 25, 8, 6, 40, 123000, datetime.timezone.utc)
    expected = {
        "id": (pa.string(), "é"),
        "at": (UTC_US, at),
        "tags": (pa.list_(pa.string()), []),
        "frame_shape": (pa.list_(pa.int64(), 2), [2, 1]),
        "points_shape": (pa.list_(pa.int64(), 2), [-1, 2]),
        "seqd_length": (pa.int64(), 1),
        "seqd_part": (pa.int64(), 0),
        "seqd_closed_by": (pa.string(), "eof"),
        "seqd_schema_version": (pa.int64(), 1),
        "n": (pa.list_(pa.int64()), [1]),
        "blob": (pa.list_(pa.binary()), [b"\xff"]),
        "xyz": (pa.list_(pa.list_(pa.float32(), 3)), [[1, 2, 3]]),
        "frame": (pa.list_(pa.list_(pa.list_(pa.float32(), 1), 2)), [[[4], [5]]]),
        "points": (pa.list_(pa.list_(pa.list_(pa.int64(), 2))), [[[6, 7]]]),
    }
    assert table.column_names == list(expected)
    assert {name: (table[name].type, table[name][0].as_py()) for name in expected} == expected


DEFAULTS = [
    "type: int64, default: TRUE",
    "type: int64, default: 1e3",
    "type: int64, default: 010",
    'type: int64, default: "-9223372036854775808"',
    "type: float, default: -.inf, allow_nan: true",
    "type: float, default: 1e39, allow_nan: true",
    "type: float, default: .NaN, allow_nan: true",
    'type: float, default: "nan(ind)", allow_nan: true',
    "type: float, default: .1",
    "type: float, shape: [2, 2], default: [1, 2, 3, 4]",
    "type: string, default: no",
    "type: string, default: 1.50",
    'type: string, default: "null"',
    'type: string, default: "\\u2028 \\x85 \\U0001F600"',
    "type: string, default: 2026-01-01",
    "type: bytes, default: -_8",
    "type: bytes, default: +/8=",
    "type: timestamp, default: 0",
    "type: timestamp, unit: s, default: 1766650000.5",
    'type: timestamp, format: "%d/%m/%Y %H:%M %z", default: "02/03/2001 04:05 +0100"',
    'type: timestamp, format: "%Y%m%d%H", default: "2014102100"',
    'type: timestamp, format: "%Y%m%d%H", unit: s, default: 1413849600',
    "type: timestamp, from: [day, clock], default: 2001-02-03T04:05:06Z",
]


def test_an_older_record_gets_the_default_that_the_server_would_write(tmp_path):
    run_import(tmp_path, stream(), events("old", [1, 2]))
    added = ", ".join(f"f{number}: {{{each}}}" for number, each in enumerate(DEFAULTS))
    settings = f"{{version: 2, session_key: id, steps: {{n: int64, {added}}}}}"
    path = run_import(tmp_path, settings, events("new", [1, 2]))
    names = [f"f{number}" for number in range(len(DEFAULTS))]
    old, new = stored_rows(read_table(path, columns=names))
    np.testing.assert_equal(old, new)


def test_windows_and_audio_have_their_context(serve):
    settings = stream(
        steps={"wave": {"type": "float", "shape": [2]}},
        audio={"feature": "wave", "sample_rate": 8000},
        window={"steps": 2, "stride": 1},
    )
    server = serve(settings)
    server.send([{"id": "a", "wave": [n, n]} for n in range(3)])
    server.flush(close_all=True)
    path = server.output_dir / "s"
    names = ["seqd_overlap", "wave_sample_rate", "wave_padding"]
    assert read_table(path, columns=names).to_pydict() == dict(
        zip(names, [[0, 1], [8000, 8000], [0, 0]], strict=True)
    )


def test_context_that_an_incomplete_record_lacks_is_null(tmp_path):
    context = {"label": "int64", "box": {"type": "string", "shape": [2]}}
    sent = [{"id": "a", "n": 1, "label": 3}, {"id": "b", "n": 2, "box": ["x", "y"]}]
    path = run_import(tmp_path, stream(context=context, output={"shards": 1}), sent)
    table = read_table(path.parent / "_incomplete/s", columns=["id", "label", "box"])
    assert table.to_pydict() == {"id": ["a", "b"], "label": [3, None], "box": [None, ["x", "y"]]}


def test_other_writers_records_in_a_streams_folder_get_its_schema(tmp_path):
    path = run_import(tmp_path, stream(), events("ours", [1]))
    flat = sequence_example({"n": ("int64_list", [5, 6, 7])}, {})
    write_records(path / "theirs.tfrecord", [flat])
    assert read_table(path, columns=["id", "seqd_length"]).to_pydict() == {
        "id": ["ours", ""],
        "seqd_length": [1, 3],
    }


def test_a_stream_that_was_copied_without_its_meta_gets_what_its_data_shows(tmp_path):
    path = run_import(tmp_path, stream(), events("a", [1, 2]))
    copy = shutil.copytree(path, tmp_path / "copy")
    with_schema = read_table(path)
    assert read_table(copy).select(with_schema.column_names).equals(with_schema)


@pytest.mark.parametrize(
    ("name", "rows", "types"),
    [
        (
            "audioset-bal_train-g.tfrecord",
            14,
            {"labels": pa.list_(pa.int64()), "audio_embedding": pa.list_(pa.binary())},
        ),
        ("audioset-bal_train-P.tfrecord", 3, {"video_id": pa.string()}),
        ("tfx-sequence-eval.tfrecord.gz", 4500, {"i": pa.int64()}),
        ("tfx-penguin-train.tfrecord.gz", 234, {"body_mass_g": pa.float32()}),
    ],
)
def test_public_files_read_as_in_tensorflow(name, rows, types):
    table = assert_has_tensorflows_values(sample(f"tfrecord/{name}"))
    assert len(table) == rows
    assert {name: table[name].type for name in types} == types


def test_a_public_file_of_another_message_is_refused():
    with pytest.raises(ValueError, match=r"elwc.tfrecord: record 1 at offset 0: .* another kind"):
        seqd.read(sample("tfrecord/ranking-train_elwc.tfrecord"))


def test_a_name_in_both_the_context_and_the_lists_gives_two_columns(tmp_path):
    message = sequence_example({"a": ("int64_list", [1])}, {"a": [("float_list", [2])]})
    path = write_records(tmp_path / "f", [message])
    assert read_table(path).to_pylist() == [{"a": 1, "steps.a": [2]}]


def test_kinds_that_disagree_are_an_error_only_for_that_column(tmp_path):
    kinds = itertools.product(["int64_list", "float_list"], [[1]])
    messages = [sequence_example({"a": kind, "b": ("int64_list", [7])}, {}) for kind in kinds]
    path = write_records(tmp_path / "f", messages)
    with pytest.raises(ValueError, match=r"record 2 .*: a: expected int64_list, got float_list"):
        read_table(path)
    assert read_table(path, columns=["b"]).to_pydict() == {"b": [7, 7]}


def test_a_file_of_no_records_gives_no_rows(tmp_path):
    assert len(read_table(write_records(tmp_path / "f", []))) == 0
