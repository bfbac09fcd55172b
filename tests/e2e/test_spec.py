"""What `seqd spec` prints reads the server's records, in TensorFlow and in `tfrecord`."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from tensorflow_metadata.proto.v0 import schema_pb2

from harness import records
from harness.common import ROOT, SEQD, events, example_config, seqd, stream
from harness.programs import manual_block
from harness.readers import (
    REFUSALS,
    add,
    batch,
    by_key,
    example,
    plain,
    publish,
    reader_of,
    restart,
    spec,
    write_records,
)

LAYOUTS = ["sequence", "flat"]

SHAPED = stream(
    context={
        "label": "int64",
        "box": {"type": "float", "shape": [2, 2], "default": 0.5},
        "topics": {"type": "string", "shape": [-1], "default": ["none"]},
    },
    steps={
        "n": "int64",
        "blob": {"type": "bytes", "default": ""},
        "frames": {"type": "float", "shape": [2, 3], "dims": ["rows", "cols"]},
        "points": {"type": "int64", "shape": [-1, 2], "default": []},
    },
)
FRAME = [[1, 2, 3], [4, 5, 6]]
SHAPED_EVENTS = [
    {"id": "a", "n": 1, "frames": FRAME, "points": [[1, 2], [3, 4]], "blob": "AQA="},
    {"id": "a", "n": 2, "frames": FRAME, "label": 7, "topics": []},
    {"id": "b", "n": 3, "frames": FRAME, "points": [[5, 6]], "label": 8},
]


@pytest.fixture(params=["tf", "torch"])
def target(request):
    return request.param


@pytest.mark.parametrize("layout", LAYOUTS)
def test_parse_restores_shapes(serve, target, layout):
    server = publish(serve, SHAPED, SHAPED_EVENTS[:2], record=layout)
    (raw,) = records.read_raw(server.files())
    context, steps = plain(reader_of(server, target).parse(raw))
    assert steps == {
        "n": [1, 2],
        "blob": [b"\x01\x00", b""],
        "frames": [FRAME, FRAME],
        "points": [[[1, 2], [3, 4]], []],
    }
    assert isinstance(context.pop("seqd_session"), int)
    assert context == {
        "id": b"a",
        "label": 7,
        "box": [[0.5, 0.5], [0.5, 0.5]],
        "topics": [],
        "rows": 2,
        "cols": 3,
        "points_shape": [-1, 2],
        "seqd_length": 2,
        "seqd_part": 0,
        "seqd_closed_by": b"flush",
        "seqd_schema_version": 1,
    }


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_batch_pads_fixed_shapes_and_keeps_the_rest_ragged(serve, target, layout):
    settings = {**SHAPED, "close": {"min_steps": 0}}
    server = publish(serve, settings, [*SHAPED_EVENTS, {"id": "c", "label": 9}], record=layout)
    found = batch(reader_of(server, target), server.output_dir / "s")
    zeros = [[0, 0, 0], [0, 0, 0]]
    assert by_key(found, "frames") == {b"a": [FRAME] * 2, b"b": [FRAME, zeros], b"c": [zeros] * 2}
    assert by_key(found, "blob")[b"b"] == [b"", b""]
    assert by_key(found, "points") == {b"a": [[[1, 2], [3, 4]], []], b"b": [[[5, 6]]], b"c": []}
    assert by_key(found, "topics") == {b"a": [], b"b": [b"none"], b"c": [b"none"]}


def test_lengths_tell_data_from_padding(serve, target):
    server = publish(serve, stream(), events("a", [5, 0]) + events("b", [5]))
    found = batch(reader_of(server, target), server.output_dir)
    assert found["n"] == [[5, 0], [5, 0]]
    assert by_key(found, "seqd_length") == {b"a": 2, b"b": 1}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_older_records_take_the_defaults(serve, target, layout):
    first = stream(steps={"n": "int64", "gone": "int64"})
    server = publish(serve, first, [{"id": "old", "n": 1, "gone": 1}] * 2, record=layout)
    added = stream(
        version=2,
        context={
            "locale": {"type": "string", "default": "en"},
            "ids": {"type": "int64", "shape": [-1], "default": [4, 5]},
        },
        steps={
            "n": "int64",
            "xy": {"type": "float", "shape": [2], "default": [-1, 1.5]},
            "tags": {"type": "string", "shape": [-1], "default": ["a", "b"]},
            "none": {"type": "int64", "shape": [-1], "default": []},
        },
    )
    restart(server, added)
    add(server, [{"id": "new", "n": 2, "xy": [0, 0], "tags": [], "locale": "", "ids": []}])
    found = batch(reader_of(server, target), server.output_dir)
    assert by_key(found, "xy") == {b"old": [[-1, 1.5]] * 2, b"new": [[0, 0]] * 2}
    assert by_key(found, "tags") == {b"old": [[b"a", b"b"]] * 2, b"new": [[]]}
    assert by_key(found, "none") == {b"old": [[], []], b"new": [[]]}
    assert by_key(found, "locale") == {b"old": b"en", b"new": b""}
    assert by_key(found, "ids") == {b"old": [4, 5], b"new": []}
    assert "gone" not in found


@pytest.mark.parametrize("lost", ["schemas", "out/_meta"])
def test_either_history_remembers_a_default_that_was_dropped(serve, lost):
    server = publish(serve, stream(), events("old", [1]))
    restart(server, stream(version=2, steps={"n": "int64", "m": {"type": "int64", "default": 7}}))
    add(server, [{"id": "new", "n": 1, "m": 2}])
    server.stop()
    server.configure(stream(version=3, steps={"n": "int64", "m": "int64"}))
    (server.data_dir / lost).rename(server.folder / "lost")
    found = batch(reader_of(server), server.output_dir / "s")
    assert by_key(found, "m") == {b"old": [7], b"new": [2]}


def test_audio_context_is_read(serve, target):
    steps = {"wave": {"type": "float", "shape": [4]}}
    server = serve(stream(steps=steps, audio={"feature": "wave", "sample_rate": 8000}))
    assert server.post(b"\x00\x40" * 3, "/v1/streams/s/sessions/a/audio?end=true").status == 200
    server.flush()
    found = batch(reader_of(server, target), server.output_dir)
    assert found["wave"] == [[[0.5, 0.5, 0.5, 0]]]
    assert (found["wave_padding"], found["wave_sample_rate"]) == ([1], [8000])


def test_dual_tells_layouts_apart_within_one_file(serve, target, tmp_path):
    server = publish(serve, SHAPED, SHAPED_EVENTS[2:])
    foreign = example(id=[b"f"], label=[1], n=[8, 9], frames=[1.0, 2.0, 3.0, 4.0, 5.0, 6.0] * 2)
    write_records(tmp_path / "part-00000", [foreign, *records.read_raw(server.files())])
    found = batch(reader_of(server, target, "--dual"), tmp_path)
    assert found["n"] == [[8, 9], [3, 0]]
    assert found["frames"][0] == [FRAME, FRAME]
    assert found["points"] == [[[], []], [[[5, 6]]]]
    assert (found["seqd_length"], found["seqd_schema_version"]) == ([2, 1], [0, 1])
    with pytest.raises(REFUSALS, match="seqd spec --dual"):
        batch(reader_of(server, target), tmp_path)


def test_a_record_that_does_not_fit_names_the_feature(serve, target):
    reader = reader_of(serve(SHAPED), target, "--dual")
    good = {"label": [1], "n": [8], "frames": [0.0] * 6}
    assert plain(reader.parse(example(**good))[1]["n"]) == [8]
    for name, features in [
        ("frames", good | {"n": [8, 9]}),
        ("frames", good | {"frames": [0.0] * 7}),
        ("label", good | {"label": [1, 2]}),
        ("label", {"n": [8], "frames": [0.0] * 6}),
        ("points", good | {"points": [1, 2]}),
        ("points", good | {"points": [1, 2, 3], "points_lengths": [3]}),
    ]:
        with pytest.raises(REFUSALS, match=f"{name}: "):
            reader.parse(example(**features))


def test_a_record_that_is_cut_between_two_lists_does_not_take_the_default(serve):
    settings = stream(steps={"n": "int64", "z": {"type": "int64", "default": 7}})
    server = publish(serve, settings, [{"id": "a", "n": 1, "z": 2}])
    (raw,) = records.read_raw(server.files())
    last_list = raw.rindex(b"\n\x01z") - 2
    with pytest.raises(tf.errors.DataLossError):
        reader_of(server).parse(raw[:last_list])


def test_a_record_of_other_features_is_not_taken_for_an_empty_sequence(server, target):
    reader = reader_of(server, target, "--dual")
    other, empty = tf.train.SequenceExample(), tf.train.SequenceExample()
    other.feature_lists.feature_list["m"].feature.add().int64_list.value.append(1)
    empty.feature_lists.feature_list["n"].SetInParent()
    for raw in [example(m=[1, 2]), other.SerializeToString()]:
        with pytest.raises(REFUSALS, match="none of the step features of stream s"):
            reader.parse(raw)
    for raw in [example(seqd_length=[0]), empty.SerializeToString()]:
        assert plain(reader.parse(raw)[1]) == {"n": []}


def test_buckets_keep_like_lengths_together_and_a_seed_repeats_a_shuffle(serve):
    sent = [event for n in range(1, 21) for event in events(n, range(n))]
    server = publish(serve, stream(), sent, rotate={"records": 7})
    reader = reader_of(server)

    def lengths(**options):
        batches = reader.dataset(server.output_dir, 4, **options)
        return [plain(context["seqd_length"]) for context, _ in batches]

    shuffled = lengths(shuffle=20, seed=1, buckets=[6, 12])
    assert sorted(itertools.chain(*shuffled)) == list(range(1, 21))
    assert all(len({(n >= 6) + (n >= 12) for n in each}) == 1 for each in shuffled)
    assert shuffled == lengths(shuffle=20, seed=1, buckets=[6, 12])
    assert shuffled != lengths(buckets=[6, 12])


@pytest.fixture
def uneven_files(serve):
    """Files of 5, 5 and 1 records, and one of 2 that has no index."""
    sent = [{"id": n, "n": n} for n in range(13)]
    server = publish(serve, stream(), sent[:11], rotate={"records": 5})
    restart(server, stream(output={"shards": 1, "compression": "gzip"}))
    add(server, sent[11:])
    return server


def test_workers_divide_files_by_their_indexes(uneven_files):
    reader = reader_of(uneven_files, "torch")
    paths = reader.files(uneven_files.output_dir)
    indexes = sorted((uneven_files.output_dir / "_meta/s/index").iterdir())
    assert sorted(len(index.read_text().splitlines()) for index in indexes) == [1, 5, 5]

    def shares(paths, count, shuffle=0):
        parts = [reader.read(paths, (n, count), shuffle, seed=n) for n in range(count)]
        return [[int(steps["n"][0]) for _, steps in part] for part in parts]

    for count, shuffle in itertools.product([1, 2, 3, 7], [0, 4]):
        assert sorted(itertools.chain(*shares(paths, count, shuffle))) == list(range(13))
    assert shares(paths, 1, shuffle=4) != shares(paths, 1)
    assert list(map(len, shares(paths[:1], 2))) == [2, 3]
    shutil.rmtree(indexes[0].parent)
    assert list(map(len, shares(paths[:1], 2))) == [5, 0]


LOAD = """
import json, sys, torch, torch_reader
loader = torch_reader.dataset("data/out", 4, shuffle=8, num_workers=int(sys.argv[1]))
def epoch():
    return torch.cat([steps["n"][:, 0] for _, steps in loader]).tolist()
print(json.dumps([(torch.manual_seed(1), epoch(), epoch())[1:] for _ in range(2)]))
"""


@pytest.fixture
def torch_python():
    return os.environ.get("TORCH_PYTHON") or pytest.skip(
        "set TORCH_PYTHON to a Python that has torch and tfrecord"
    )


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_data_loader_gives_each_record_once_in_each_epoch(torch_python, uneven_files, workers):
    reader_of(uneven_files, "torch")
    output = subprocess.check_output([torch_python, "-c", LOAD, workers], cwd=uneven_files.folder)
    (first, second), again = json.loads(output)
    assert sorted(first) == sorted(second) == list(range(13))
    assert first != second
    assert again == [first, second]


LOAD_DAYS = """
import json, sys, torch_reader
loader = torch_reader.dataset(sys.argv[1:], 4, since="2026-12-25", until="2026-12-26")
print(json.dumps([steps["n"].tolist() for _, steps in loader]))
"""


def test_a_data_loader_takes_a_list_and_days(torch_python, server):
    reader_of(server, "torch", "--dual")
    folders = [server.folder / f"dt=2026-12-{day}" for day in range(24, 28)]
    for day, folder in enumerate(folders, 24):
        folder.mkdir()
        write_records(folder / "part", [example(n=[day])])
    output = subprocess.check_output([torch_python, "-c", LOAD_DAYS, *folders], cwd=server.folder)
    assert json.loads(output) == [[[25], [26]]]


@pytest.fixture
def manuals_folder(serve):
    """Has one record of the example config's `tokens`, and what the manual's commands write."""
    server = serve(example_config())
    steps = {"token_ids": [12, 51], "confidence": [0.5, 1]}
    server.send([{"session_id": "s-100", "label": 1, "_steps": steps}], "tokens")
    server.flush(close_all=True)
    (server.folder / "config").symlink_to(ROOT / "config")
    script = 'seqd() { "$0" "$@"; }\n' + manual_block("reading.md", "seqd spec")
    subprocess.run(["sh", "-ec", script, SEQD], cwd=server.folder, check=True)
    return server.folder


def test_the_manuals_tensorflow_lines_run(manuals_folder, monkeypatch, capsys):
    monkeypatch.chdir(manuals_folder)
    monkeypatch.syspath_prepend(manuals_folder)
    exec(manual_block("reading.md", "import tokens_reader"), {})
    assert re.findall(r"Tensor\((.*?), shape", capsys.readouterr().out) == [
        "[1]",
        "[2]",
        "[[12 51]]",
    ]


def test_the_manuals_pytorch_lines_run(torch_python, manuals_folder):
    command = [torch_python, "-c", manual_block("reading.md", "import tokens_torch")]
    output = subprocess.check_output(command, cwd=manuals_folder, text=True)
    assert output == "tensor([1]) tensor([2]) tensor([[12, 51]])\n"


def test_defaults_stay_text_and_the_module_passes_the_linters(serve, target):
    text = '"""\\\n# fmt: on\nraise SystemExit("é\u202e") {0} %s ' * 4
    floats = [0.1, -0.0, 1e-45, 3.4028234e38, 16777216, "nan", "-inf"]
    context = {
        "text": {"type": "string", "default": text},
        "floats": {"type": "float", "shape": [7], "default": floats, "allow_nan": True},
        "x" * 128: {"type": "int64", "shape": [2], "default": [-(2**63), 2**63 - 1]},
    }
    server = serve(stream(context=context))
    reader = reader_of(server, target, "--dual")
    found = plain(reader.parse(example(n=[1]))[0])
    assert found["text"] == text.encode()
    assert np.float32(found["floats"]).tobytes() == np.float32(list(map(float, floats))).tobytes()
    assert found["x" * 128] == [-(2**63), 2**63 - 1]
    for check in [["check"], ["format", "--check"]]:
        command = [sys.executable, "-m", "ruff", *check, "--no-cache", reader.__file__]
        subprocess.run([*command, "--config", ROOT / ".ruff.toml"], check=True)


def schema_of(server):
    schema = text_format.Parse(spec(server, "--for", "tfmd"), schema_pb2.Schema())
    return {feature.name: feature for feature in schema.feature}


def test_tfmd_puts_steps_in_the_sequence_struct(serve):
    server = publish(serve, SHAPED, SHAPED_EVENTS[:2])
    (raw,) = records.read_raw(server.files())
    stored = tf.train.SequenceExample.FromString(raw)
    features = schema_of(server)
    sequence = features.pop("##SEQUENCE##")
    steps = {feature.name: feature for feature in sequence.struct_domain.feature}
    assert sequence.type == schema_pb2.STRUCT
    assert set(features) == set(stored.context.feature)
    assert set(steps) == set(stored.feature_lists.feature_list)
    assert (steps["n"].type, steps["blob"].type) == (schema_pb2.INT, schema_pb2.BYTES)
    assert steps["frames"].value_counts.value_count[1].max == 6
    assert [dim.size for dim in features["box"].shape.dim] == [2, 2]


def test_tfmd_marks_added_features_optional_and_follows_the_layout(serve):
    server = serve(stream())
    steps = {"n": "int64", "tags": {"type": "string", "shape": [-1], "default": []}}
    context = {"age": {"type": "int64", "default": 0}}
    restart(server, stream(version=2, context=context, steps=steps, output={"record": "flat"}))
    add(server, events("a", [1]))
    (raw,) = records.read_raw(server.files())
    features = schema_of(server)
    assert set(features) == set(tf.train.Example.FromString(raw).features.feature)
    optional = {name for name, each in features.items() if each.presence.min_fraction < 1}
    assert optional == {"age", "tags", "tags_lengths"}
    assert not features["age"].HasField("shape")


WINDOWED = {**SHAPED, "window": {"steps": 3, "stride": 2}}
WINDOW_EVENTS = [{**SHAPED_EVENTS[0], "n": n, "label": 7} for n in range(8)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_windows_have_a_fixed_shape_and_their_overlap(serve, target, layout):
    server = publish(serve, WINDOWED, WINDOW_EVENTS, record=layout)
    reader = reader_of(server, target)
    found = batch(reader, server.output_dir)
    assert found["n"] == [[0, 1, 2], [2, 3, 4], [4, 5, 6]]
    assert found["seqd_overlap"] == [0, 1, 1]
    assert found["points"] == [[[[1, 2], [3, 4]]] * 3] * 3
    (rest,) = records.read_raw(server.files("_incomplete/s"))
    with pytest.raises(REFUSALS, match="not a window of 3 steps"):
        reader.parse(rest)
    assert plain(reader.parse(rest, any_length=True)[1]["n"]) == [7]
    if target == "tf":
        _, steps = reader.dataset(server.output_dir, 2, buckets=[2]).element_spec
        assert steps["frames"] == tf.TensorSpec([None, 3, 2, 3], tf.float32)
        assert steps["points"] == tf.RaggedTensorSpec([None, 3, None, 2], tf.int64, ragged_rank=2)
        _, steps = tf.data.TFRecordDataset(server.files()).map(reader.parse).element_spec
        assert (steps["n"].shape, steps["points"].shape[0]) == ([3], 3)


LOAD_WINDOWS = """
import json, torch_reader
batches = torch_reader.dataset("data/out", 2)
print(json.dumps([[list(s["frames"].shape), c["seqd_overlap"].tolist()] for c, s in batches]))
"""


def test_a_data_loader_stacks_windows(torch_python, serve):
    server = publish(serve, WINDOWED, WINDOW_EVENTS)
    reader_of(server, "torch")
    output = subprocess.check_output([torch_python, "-c", LOAD_WINDOWS], cwd=server.folder)
    assert json.loads(output) == [[[2, 3, 2, 3], [0, 1]], [[1, 3, 2, 3], [1]]]


def test_records_from_other_settings_never_pass_for_windows(serve, target):
    output = {"shards": 1}
    server = publish(serve, stream(close={"max_steps": 2}), events("cut", [1, 2]))
    for key, steps in {"long": 3, "now": 2}.items():
        restart(server, stream(version=2, window={"steps": steps}, output=output))
        add(server, events(key, range(steps)))
    reader = reader_of(server, target)

    def read(others):
        if target == "torch":
            context, steps = reader.pad(reader.read(reader.files(server.output_dir), others=others))
            return by_key(plain(context | steps), "n")
        return by_key(batch(reader, server.output_dir, others=others), "n")

    with pytest.raises(REFUSALS, match="not a window of 2 steps"):
        read("refuse")
    with pytest.raises(ValueError, match="others: expected"):
        read("drop")
    assert read("skip") == {b"now": [0, 1]}
    assert read("pad") == {b"cut": [1, 2, 0], b"long": [0, 1, 2], b"now": [0, 1, 0]}

    restart(server, stream(version=3))
    assert batch(reader_of(server, target), server.output_dir)["seqd_overlap"] == [0, 0, 0]


def test_batches_stay_full_when_other_records_are_skipped(serve, tmp_path):
    server = serve(stream(window={"steps": 2}))
    raws = [example(n=[n] * (2 + n % 2)) for n in range(100)]
    path = write_records(tmp_path / "mixed", raws)
    batches = reader_of(server, "tf", "--dual").dataset(path, 20, others="skip")
    evens = [[n, n] for n in range(0, 100, 2)]
    assert [plain(steps["n"]) for _, steps in batches] == [evens[:20], evens[20:40], evens[40:]]


def test_tfmd_gives_windows_their_length(serve):
    features = schema_of(publish(serve, WINDOWED, WINDOW_EVENTS))
    assert features["seqd_overlap"].presence.min_fraction == 1
    for feature in features["##SEQUENCE##"].struct_domain.feature:
        steps = feature.value_counts.value_count[0]
        assert (steps.min, steps.max) == (3, 3)
    flat = schema_of(publish(serve, WINDOWED, WINDOW_EVENTS, record="flat"))
    assert [dim.size for dim in flat["frames"].shape.dim] == [3, 2, 3]
    assert [dim.size for dim in flat["points_lengths"].shape.dim] == [3]
    assert not flat["points"].HasField("shape")


def test_mistakes_are_named(serve):
    server = publish(serve, stream(), events("a", [1]))

    def refusal(*flags, status=2):
        done = seqd("spec", "-c", server.config, *flags, cwd=server.folder)
        assert (done.returncode, done.stdout) == (status, "")
        return done.stderr

    assert 'no stream "t"; the streams are s' in refusal("--stream", "t")
    assert 'tf, torch or tfmd, not "jax"' in refusal("--stream", "s", "--for", "jax")
    assert "leave out --dual" in refusal("--stream", "s", "--for", "tfmd", "--dual")
    server.configure(stream(steps={"n": "float"}))
    assert "steps.n: the type is float, but was int64" in refusal("--stream", "s")
    (server.output_dir / "_meta/s/schemas/v1.yaml").write_text("steps: [")
    assert "v1.yaml is not a schema" in refusal("--stream", "s", status=1)
