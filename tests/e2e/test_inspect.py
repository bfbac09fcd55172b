"""`seqd verify` and `seqd stats`, on the server's files and on other writers'."""

import gzip
import itertools
import json
import math
import re
import subprocess
import zlib
from collections import Counter, defaultdict

import numpy as np
import pytest
import tensorflow as tf

from harness import records
from harness.common import ROOT, SEQD, events, example_config, is_sanitized, sample, seqd, stream
from harness.readers import write_records

KINDS = {int: "int64", float: "float", bytes: "bytes"}
EXACT_DISTINCT_MAX = 2048


def fill(feature, values):
    if values:
        getattr(feature, f"{KINDS[type(values[0])]}_list").value.extend(values)


def sequence(context=None, **lists):
    message = tf.train.SequenceExample()
    for name, values in (context or {}).items():
        fill(message.context.feature[name], values)
    for name, steps in lists.items():
        for values in steps:
            fill(message.feature_lists.feature_list[name].feature.add(), values)
    return message.SerializeToString()


def succeed(*arguments):
    done = seqd(*arguments)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def stats(*arguments):
    return json.loads(succeed("stats", "--json", *arguments))


def faults(*paths):
    done = seqd("verify", *paths)
    assert done.returncode == 1, done.stdout
    return done.stderr.splitlines()


def check_feature(found, columns):
    """`columns` has, for each record with the feature, the values of each of its steps."""
    entries = [entry for column in columns for entry in column]
    values = [value for entry in entries for value in entry]
    widths = list(map(len, entries))
    assert found["kind"] == KINDS[type(values[0])]
    assert (found["records"], found["values"]) == (len(columns), len(values))
    assert found["empty"] == widths.count(0)
    assert (found["each"]["min"], found["each"]["max"]) == (min(widths), max(widths))
    distinct = len(set(values))
    assert found["distinct_is_exact"] == (distinct <= EXACT_DISTINCT_MAX)
    assert found["distinct"] == pytest.approx(distinct, 0 if found["distinct_is_exact"] else 0.02)
    if found["kind"] == "bytes":
        found, values = found["size"], list(map(len, values))
    stored = np.float32 if isinstance(values[0], float) else int
    assert (stored(found["min"]), stored(found["max"])) == (min(values), max(values))
    assert found["mean"] == pytest.approx(np.mean(values))


@pytest.mark.parametrize(
    "name",
    [
        "audioset-bal_train-g.tfrecord",
        "audioset-bal_train-P.tfrecord",
        "tfx-sequence-eval.tfrecord.gz",
        "tfx-penguin-train.tfrecord.gz",
    ],
)
def test_stats_and_verify_agree_with_tensorflow(name):
    path = sample(f"tfrecord/{name}")
    read = records.read([path])
    context, lists = defaultdict(list), defaultdict(list)
    for record in read:
        for feature, values in record.context.items():
            context[feature].append([values])
        for feature, steps in record.steps.items():
            lists[feature].append(steps)
    lengths = [len(steps) for columns in lists.values() for steps in columns]

    assert f"{len(read)} records, {sum(lengths)} steps" in succeed("verify", path)
    found = stats(path)
    assert (found["records"], found["steps"]) == (len(read), sum(lengths))
    assert found["bytes"] == path.stat().st_size
    for part, features in [("context", context), ("feature_lists", lists)]:
        assert set(found[part]) == set(features)
        for feature, columns in features.items():
            check_feature(found[part][feature], columns)


@pytest.mark.parametrize("command", ["cat", "stats", "verify"])
def test_another_kind_of_message_is_named(command):
    path = sample("tfrecord/ranking-train_elwc.tfrecord")
    done = seqd(command, path)
    assert done.returncode == 1
    assert f"{path}: record 1 at offset 0: it holds another kind of message" in done.stderr


@pytest.mark.parametrize("layout", ["sequence", "flat"])
def test_overlap_is_counted_once_and_is_no_fault(serve, layout):
    steps = {
        "n": "int64",
        "grid": {"type": "int64", "shape": [1, 2]},
        "tags": {"type": "int64", "shape": [-1]},
    }
    window = {"steps": 4, "stride": 3}
    server = serve(stream(steps=steps, window=window, output={"record": layout}))
    server.send([{"id": "a", "n": n, "grid": [n, n], "tags": [n] * n} for n in range(12)])
    server.flush(close_all=True)
    folders = [server.output_dir / "s", server.output_dir / "_incomplete"]
    found = stats(*folders)
    features = found["context"] | found["feature_lists"]
    assert (found["records"], found["steps"], found["steps_without_overlap"]) == (4, 14, 12)
    assert [features[name]["values"] for name in [*steps, "grid_shape"]] == [12, 24, 66, 8]
    assert features["n"]["mean"] == 5.5
    assert "steps    14, or 12 without the overlap" in succeed("stats", *folders)
    vocabulary = stats("--vocab", "tags", *folders)["values"]
    assert vocabulary == [{"value": n, "count": n} for n in range(11, 0, -1)]
    assert "4 records, 14 steps (12 without the overlap)" in succeed("verify", *folders)


@pytest.mark.parametrize(
    ("context", "fault"),
    [
        ({"seqd_overlap": [2]}, "the record has 2 steps, of which one must be new"),
        ({"seqd_overlap": [-1]}, "seqd_overlap is not a number of steps"),
        ({"seqd_overlap": [1], "seqd_closed_by": [b"late"]}, "only a window has overlap"),
        ({"seqd_overlap": [1], "seqd_part": [0]}, "its session's first record"),
        ({"seqd_closed_by": [b"window"]}, "it is a window, but has no seqd_overlap"),
    ],
)
def test_an_impossible_overlap_is_a_fault_and_hides_no_value(tmp_path, context, fault):
    path = write_records(tmp_path / "a", [sequence(context, n=[[1], [2]])])
    assert fault in faults(path)[0]
    assert stats(path)["feature_lists"]["n"]["values"] == 2


def write_all(folder, contents):
    """One file for each of `contents`, in the order in which seqd visits them."""
    for number, content in enumerate(contents):
        (folder / f"{number:05}").write_bytes(content)


@pytest.fixture
def small_file(tmp_path_factory):
    """The bytes of three records, and for each byte the place of its record."""
    messages = [sequence({"id": [n]}, n=[[n]] * n) for n in (1, 2, 3)]
    places = []
    for number, message in enumerate(messages, 1):
        places += [f"record {number} at offset {len(places)}"] * (len(message) + 16)
    return write_records(tmp_path_factory.mktemp("small") / "file", messages).read_bytes(), places


def test_verify_notices_a_cut_inside_any_record(small_file, tmp_path):
    data, places = small_file
    cuts = [at for at in range(1, len(data)) if places[at - 1] == places[at]]
    write_all(tmp_path, [data[:at] for at in cuts])
    for at, line in zip(cuts, faults(tmp_path), strict=True):
        assert f": {places[at]}: " in line
        assert "cut short" in line


def test_verify_notices_any_changed_byte(small_file, tmp_path):
    data, places = small_file
    write_all(tmp_path, [data[:at] + bytes([b ^ 4]) + data[at + 1 :] for at, b in enumerate(data)])
    for place, line in zip(places, faults(tmp_path), strict=True):
        assert f": {place}: " in line


@pytest.mark.parametrize("compress", [gzip.compress, zlib.compress, records.zstd])
def test_verify_notices_any_cut_in_a_compressed_file(small_file, tmp_path, compress):
    data = compress(small_file[0])
    write_all(tmp_path, [data[:at] for at in range(1, len(data) + 1)])
    done = seqd("verify", tmp_path)
    assert done.returncode == 1
    assert done.stdout == (
        f"{len(data) - 1} faults; 1 good file (0 in manifests), 3 records, 6 steps\n"
    )


def test_verify_notices_cuts_in_another_writers_records(tmp_path):
    data = sample("tfrecord/audioset-bal_train-g.tfrecord").read_bytes()
    ends = list(itertools.accumulate(len(raw) + 16 for raw in records.unframe(data)))
    cuts = [
        (at, f": record {number} at offset {start}: ")
        for number, (start, end) in enumerate(itertools.pairwise([0, *ends]), 1)
        for at in [start + 1, start + 8, start + 12, (start + end) // 2, end - 4, end - 1]
    ]
    write_all(tmp_path, [data[:at] for at, _ in cuts])
    for (_, place), line in zip(cuts, faults(tmp_path), strict=True):
        assert place in line


def test_verify_names_lists_that_do_not_line_up(tmp_path):
    good = sequence(a=[[1]], b=[[1]])
    write_records(tmp_path / "1", [good, sequence(a=[[1]], b=[[1], [2]])])
    write_records(tmp_path / "2", [sequence({"seqd_length": [2]}, a=[[1]])])
    uneven, misstated = faults(tmp_path)
    assert f"record 2 at offset {len(good) + 16}: " in uneven
    assert "a has 1 and b has 2" in uneven
    assert "seqd_length is 2, but the length of a is 1" in misstated


def test_verify_warns_of_files_that_trouble_readers(small_file, tmp_path):
    write_all(tmp_path, [b"", gzip.compress(small_file[0]) * 2])
    done = seqd("verify", tmp_path)
    assert (done.returncode, done.stdout) == (
        0,
        "2 good files (0 in manifests), 6 records, 12 steps\n",
    )
    empty, members = done.stderr.splitlines()
    assert "warning: it has no records" in empty
    assert "warning: it has several gzip members" in members


def publish(serve, **output):
    """Five sessions of three steps, in files of 2, 2 and 1 records."""
    server = serve(stream(output={"shards": 1, "rotate": {"records": 2}, **output}))
    server.send([event for key in "abcde" for event in events(key, [1, 2, 3])])
    server.flush(close_all=True)
    server.stop()
    return server


@pytest.mark.parametrize(
    "output",
    [
        {},
        {"compression": "gzip", "split": {"train": 50, "eval": 50}},
        {"compression": "zstd", "record": "flat"},
    ],
)
def test_the_servers_files_match_their_manifests(serve, output):
    server = publish(serve, **output)
    summary = f"({len(server.files())} in manifests), 5 records, 15 steps"
    assert summary in succeed("verify", server.output_dir)
    assert summary in seqd("verify", ".", cwd=server.output_dir / "s").stdout
    assert stats(server.output_dir)["histogram"] == [{"min": 3, "max": 3, "records": 5}]


def test_a_manifest_reveals_what_framing_cannot(serve):
    server = publish(serve)
    path, other, last = server.files()
    first, second = records.read_raw([path])
    for messages, complaint in [
        ([first], "it has 1 of the 2 records that the manifest lists"),
        ([first, second, first], "the manifest lists only 2 records"),
        ([second, first], "its crc32c is"),
    ]:
        (line,) = faults(write_records(path, messages))
        assert complaint in line

    path.unlink()
    assert "2 good files (2 in manifests)" in succeed("verify", server.output_dir)
    done = seqd("verify", last.rename(last.with_name("stray")))
    assert done.returncode == 0
    assert "warning: no manifest of its stream lists it" in done.stderr
    (server.output_dir / "_meta/s/manifest/torn.jsonl").write_text('{"file": "s/')
    (line,) = faults(other)
    assert "torn.jsonl:1: this line of the manifest is damaged" in line


def test_lengths_fall_into_buckets_that_double(tmp_path):
    path = write_records(tmp_path / "file", [sequence(n=[[0]] * n) for n in [1, 2, 3, 4, 7, 20]])
    found = stats(path)
    assert found["length"] == {"min": 1, "max": 20, "mean": pytest.approx(37 / 6)}
    buckets = [(each["min"], each["max"], each["records"]) for each in found["histogram"]]
    assert buckets == [(1, 1, 1), (2, 3, 2), (4, 7, 2), (16, 20, 1)]
    rows = [line.split() for line in succeed("stats", path).splitlines()]
    assert ["2-3", "2", "#" * 40] in rows
    assert ["n", "int64", "6", "37", "1", "0", "0", "1"] in rows


def test_stats_of_awkward_values(tmp_path):
    name = '\x1b[2J"\u202e'
    first = {"x": [math.nan, -math.inf, -0.0, 0.0, 2.5], "n": [-(2**63), 2**63 - 1], name: [1]}
    path = write_records(
        tmp_path / "file", [sequence(first), sequence({name: [b"ab"], "unset": []})]
    )
    found = stats(path)["context"]
    assert [found["x"][key] for key in ["min", "max", "not_finite", "distinct"]] == [0, 2.5, 2, 4]
    assert [found["n"]["min"], found["n"]["max"]] == first["n"]
    assert (found[name]["kind"], found["unset"]["kind"]) == ("bytes+int64", "none")
    assert "\x1b" not in succeed("stats", path)


def test_a_vocabulary_lists_frequent_values_first(tmp_path):
    steps = [[b"b", b"a\n"], [b"\xff"], [b"b"]]
    path = write_records(tmp_path / "file", [sequence(word=steps, n=[[10], [9], [-1]])])
    assert stats("--vocab", "word", path)["values"] == [
        {"value": "b", "count": 2},
        {"value": "a\n", "count": 1},
        {"value": {"base64": "/w=="}, "count": 1},
    ]
    assert succeed("stats", "--vocab", "n", path) == "1\t-1\n1\t9\n1\t10\n"
    assert len(succeed("stats", "--vocab", "word", path).splitlines()) == 3
    done = seqd("stats", "--vocab", "absent", path)
    assert (done.returncode, done.stdout) == (1, "")
    assert 'no record has a feature "absent"' in done.stderr


def test_a_vocabulary_agrees_with_tensorflow():
    path = sample("tfrecord/audioset-bal_train-g.tfrecord")
    expected = Counter(n for record in records.read([path]) for n in record.context["labels"])
    found = stats("--vocab", "labels", path)
    assert {each["value"]: each["count"] for each in found["values"]} == expected
    assert found["is_exact"]


def test_a_vocabulary_too_large_for_memory_keeps_the_frequent_values(tmp_path):
    rare = (b"%016d" % n * 4096 for n in range(1400))
    path = write_records(tmp_path / "file", (sequence({"word": [word, b"the"]}) for word in rare))
    done = seqd("stats", "--vocab", "word", path)
    assert done.returncode == 0
    assert done.stdout.startswith("1400\tthe\n")
    assert "a count may be up to 1 too low" in done.stderr


@pytest.mark.skipif(is_sanitized(), reason="sanitizers reserve memory of their own")
def test_a_file_larger_than_the_memory_allowed(tmp_path):
    limit_bytes, count, width = 16 << 20, 1000, 70
    messages = (
        sequence(word=[[b"%0512d" % (n * width + i) for i in range(width)]]) for n in range(count)
    )
    path = write_records(tmp_path / "file", messages)
    assert path.stat().st_size > 2 * limit_bytes

    def within_limit(*arguments):
        return subprocess.check_output(["prlimit", f"--data={limit_bytes}", SEQD, *arguments, path])

    assert b"1000 records" in within_limit("verify")
    found = json.loads(within_limit("stats", "--json"))["feature_lists"]["word"]
    assert not found["distinct_is_exact"]
    assert found["distinct"] == pytest.approx(count * width, 0.02)


def test_the_manuals_commands_run(serve, monkeypatch):
    server = serve(example_config())
    steps = {"token_ids": [12, 51, 51], "confidence": [0.5, 1, 1]}
    server.send([{"session_id": "s-100", "label": 1, "_steps": steps}], "tokens")
    server.flush(close_all=True)
    monkeypatch.chdir(server.folder)
    commands = re.findall(r"^seqd (.*)", (ROOT / "docs/inspecting.md").read_text(), re.MULTILINE)
    record, table, counts, vocabulary, verdict = (succeed(*each.split()) for each in commands)
    assert json.loads(record)["feature_lists"]["token_ids"] == [[12], [51], [51]]
    assert "token_ids int64 1 3 1 12 51 2" in " ".join(table.split())
    assert json.loads(counts)["steps"] == 3
    assert vocabulary == "2\t51\n1\t12\n"
    assert verdict == "1 good file (1 in manifests), 1 record, 3 steps\n"
