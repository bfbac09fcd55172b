"""The commands `check` and `cat`, and what all commands share."""

import base64
import json
import os
import struct
import zlib

import pytest
import tensorflow as tf

from harness import records
from harness.common import ROOT, events, sample, seqd, stream

CONFIG = """\
streams:
  s:
    session_key: id
    steps:
      n: int64
"""


@pytest.fixture
def check(tmp_path):
    def run(text, **options):
        (tmp_path / "seqd.yaml").write_text(text)
        return seqd("check", "-c", "seqd.yaml", cwd=tmp_path, **options)

    return run


def cat(*arguments):
    result = seqd("cat", *arguments)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.split("\n")[:-1]]


def test_help_goes_to_standard_output():
    for command in [[], ["serve"], ["check"], ["cat"]]:
        result = seqd(*command, "--help")
        assert result.returncode == 0
        assert " ".join(["seqd", *command]) in result.stdout


def test_bad_usage_exits_with_2():
    for arguments in [[], ["dance"], ["serve"], ["cat"], ["cat", "--limit", "x", "."]]:
        result = seqd(*arguments)
        assert (result.returncode, result.stdout) == (2, ""), arguments
        assert result.stderr


def test_the_example_config_passes_and_check_writes_nothing(check, tmp_path):
    assert check((ROOT / "config/seqd.yaml").read_text()).returncode == 0
    assert [path.name for path in tmp_path.iterdir()] == ["seqd.yaml"]


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("    close: {idle: 30}", "30s"),
        ("    clsoe: {}", "close"),
        ("    order_by: ts", "ts"),
        ("      m: int32", "int64"),
        ("      m: {type: float, shape: [0, 2]}", "shape"),
        ("      seqd_m: int64", "seqd_"),
        ("      n: float", "n"),
        ("data_dir: ${SEQD_NOT_SET}", "SEQD_NOT_SET"),
    ],
)
def test_a_mistake_is_named_with_file_and_line(check, line, advice):
    result = check(CONFIG + line + "\n")
    assert result.returncode == 2
    assert advice in result.stderr.partition("seqd.yaml:6:")[2], result.stderr


def test_a_value_can_come_from_the_environment(check):
    config = CONFIG + "    close:\n      idle: ${IDLE}\n"
    assert check(config, env=os.environ | {"IDLE": "5m"}).returncode == 0
    assert check(config, env=os.environ | {"IDLE": "soon"}).returncode == 2


def test_a_listener_beyond_loopback_needs_public_streams(check):
    config = "listen: {http: '0.0.0.0:8470'}\n" + CONFIG
    result = check(config)
    assert result.returncode == 2
    assert "public: true" in result.stderr
    assert check(config + "    public: true\n").returncode == 0


def test_check_says_that_tensorflow_cannot_read_zstd(check):
    result = check(CONFIG + "    output: {compression: zstd}\n")
    assert result.returncode == 0
    assert "TensorFlow" in result.stdout + result.stderr


@pytest.mark.parametrize("compression", ["none", "gzip", "zstd"])
def test_cat_prints_a_folder_but_not_what_is_set_aside(serve, compression):
    steps = {"x": "float", "blob": "bytes"}
    output = {"compression": compression}
    server = serve(stream(context={"label": "int64"}, steps=steps, output=output))
    server.send({"id": "a", "label": 1, "_steps": {"x": [0.9, 2], "blob": ["/w==", "ImEK"]}})
    server.send({"id": "unlabelled", "x": 1, "blob": ""})
    server.flush(close_all=True)

    (line,) = cat(server.output_dir)
    assert (line["context"]["id"], line["context"]["label"]) == (["a"], [1])
    assert line["feature_lists"] == {"x": [[0.9], [2]], "blob": [[{"base64": "/w=="}], ['"a\n']]}


def test_cat_filters_and_limits(server):
    server.send([event for key in "abcde" for event in events(key, [1])])
    server.flush(close_all=True)
    assert len(cat("--limit", "2", server.output_dir)) == 2
    assert len(cat("--where", "seqd_length=1", server.output_dir)) == 5
    (line,) = cat("--where", "id=d", "--limit", "1", server.output_dir)
    assert line["context"]["id"] == ["d"]


def test_cat_tells_compression_by_content_and_names_damaged_files(server, tmp_path):
    server.send(events("a", [1]))
    server.flush(close_all=True)
    (path,) = server.files()
    data, copy = path.read_bytes(), tmp_path / "copy"
    copy.write_bytes(zlib.compress(data))
    assert cat(copy) == cat(path)

    for damaged in [data[:-1], data[:20] + bytes([data[20] ^ 1]) + data[21:]]:
        copy.write_bytes(damaged)
        result = seqd("cat", copy)
        assert (result.returncode, result.stdout) == (1, "")
        assert str(copy) in result.stderr
    assert seqd("cat", tmp_path / "absent").returncode == 1


def as_stored(printed):
    """Undoes cat's JSON: text and base64 to bytes, and numbers with a fraction to float32."""
    match printed:
        case {"base64": text}:
            return base64.b64decode(text)
        case dict():
            return {name: as_stored(value) for name, value in printed.items()}
        case list():
            return [as_stored(value) for value in printed]
        case str():
            return printed.encode()
        case float():
            return struct.unpack("f", struct.pack("f", printed))[0]
    return printed


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("audioset-bal_train-g.tfrecord", 14),
        ("audioset-bal_train-P.tfrecord", 3),
        ("tfx-sequence-eval.tfrecord.gz", 4500),
    ],
)
def test_cat_agrees_with_tensorflow_on_other_writers_sequences(name, count):
    path = sample(f"tfrecord/{name}")
    found = records.read([path])
    assert len(found) == count
    assert as_stored(cat(path)) == [{"context": r.context, "feature_lists": r.steps} for r in found]


def test_cat_agrees_with_tensorflow_on_flat_examples():
    path = sample("tfrecord/tfx-penguin-train.tfrecord.gz")
    examples = [tf.train.Example.FromString(raw) for raw in records.read_raw([path])]
    assert len(examples) == 234
    assert as_stored(cat(path)) == [
        {
            "features": {
                name: records.values(each) for name, each in example.features.feature.items()
            }
        }
        for example in examples
    ]
