"""Moving from flat Examples: `record: flat`, `seqd convert` and `seqd compare`."""

import json
import random
import re

import pytest
import tensorflow as tf

from harness import records
from harness.common import ROOT, seqd, stream

SETTINGS = stream(
    context={"label": "int64", "locale": {"type": "string", "default": "en"}},
    steps={
        "item": "int64",
        "frame": {"type": "float", "shape": [2, 3]},
        "tags": {"type": "string", "shape": [-1]},
    },
)
KINDS = {"item": int, "frame": float, "label": int, "tags_lengths": int}


def session(key, seeded):
    """Its context and its steps."""
    steps = range(seeded.randint(0, 6))
    context = {"id": [key.encode()], "label": [seeded.randrange(2)], "locale": [b"de"]}
    return context, {
        "item": [[seeded.randint(-(2**63), 2**63 - 1)] for _ in steps],
        "frame": [[seeded.randint(-99, 99) / 8 for _ in range(6)] for _ in steps],
        "tags": [seeded.sample([b"", b"a", b"bc"], seeded.randint(0, 3)) for _ in steps],
    }


def sessions(count):
    seeded = random.Random(count)
    return [session(f"k{n}", seeded) for n in range(count)]


def flatten(context, steps):
    lists = {name: [value for step in each for value in step] for name, each in steps.items()}
    return context | lists | {"tags_lengths": [len(step) for step in steps["tags"]]}


def flats(count):
    return [flatten(*each) for each in sessions(count)]


def small(**changes):
    """A flat record of two steps. A change to None leaves the feature out."""
    features = {"id": [b"a"], "label": [1], "item": [7, 8], "frame": [0.5] * 12}
    features |= {"tags": [b"x"], "tags_lengths": [0, 1], **changes}
    return {name: values for name, values in features.items() if values is not None}


def feature(name, values):
    kind = type(values[0]) if values else KINDS.get(name, bytes)
    field = {int: "int64_list", float: "float_list", bytes: "bytes_list"}[kind]
    return tf.train.Feature(**{field: {"value": values}})


def write(path, examples, compression=""):
    with tf.io.TFRecordWriter(str(path), compression) as writer:
        for each in examples:
            features = {name: feature(name, values) for name, values in each.items()}
            writer.write(tf.train.Example(features={"feature": features}).SerializeToString())
    return path


def read_flat(paths):
    examples = [tf.train.Example.FromString(raw) for raw in records.read_raw(paths)]
    return [
        {name: records.values(each) for name, each in example.features.feature.items()}
        for example in examples
    ]


class Workbench:
    def __init__(self, folder):
        self.folder = folder
        self.config = folder / "seqd.yaml"
        self.config.write_text(json.dumps({"streams": {"s": SETTINGS}}))

    def run(self, command, *arguments):
        return seqd(command, "-c", self.config, "--stream", "s", *arguments, cwd=self.folder)

    def convert(self, source, layout, name):
        result = self.run("convert", "--to", layout, "--out", name, source)
        assert result.returncode == 0, result.stderr
        return self.folder / name

    def compare(self, first, second):
        """Takes the flat records of each set."""
        write(self.folder / "a", first)
        write(self.folder / "b", second)
        return self.run("compare", "a", "b")


@pytest.fixture
def bench(tmp_path):
    return Workbench(tmp_path)


def test_a_flat_record_joins_the_steps_and_counts_them(serve):
    steps = {"x": {"type": "int64", "shape": [2]}, "y": {"type": "int64", "shape": [-1]}}
    server = serve(stream(steps=steps, output={"record": "flat"}))
    server.send({"id": "a", "_steps": {"x": [[1, 2], [3, 4]], "y": [[], [5, 6, 7]]}, "_end": True})
    server.flush()
    (found,) = read_flat(server.files())
    assert (found["x"], found["seqd_length"]) == ([1, 2, 3, 4], [2])
    assert (found["y"], found["y_lengths"]) == ([5, 6, 7], [0, 3])


def test_each_layout_that_the_server_writes_converts_to_the_others_bytes(serve, bench):
    both = {name: {**SETTINGS, "output": {"record": name}} for name in ("flat", "sequence")}
    server = serve(streams=both)
    for name in both:
        for context, steps in sessions(20):
            steps["item"] = [item for (item,) in steps["item"]]
            steps["tags"] = [[tag.decode() for tag in step] for step in steps["tags"]]
            event = {"id": context["id"][0].decode(), "label": 1, "_steps": steps, "_end": True}
            server.send(event, name)
    server.flush()

    def without_session(raw, layout):
        message = {"flat": tf.train.Example, "sequence": tf.train.SequenceExample}[layout]
        example = message.FromString(raw)
        assert example.SerializeToString(deterministic=True) == raw
        del (example.features if layout == "flat" else example.context).feature["seqd_session"]
        return example.SerializeToString(deterministic=True)

    for source, layout in [("flat", "sequence"), ("sequence", "flat")]:
        converted = bench.convert(server.output_dir / source, layout, layout)
        found, expected = (
            sorted(without_session(raw, layout) for raw in records.read_raw(paths))
            for paths in ([converted], server.files(layout))
        )
        assert len(found) > 10
        assert found == expected
    assert bench.run("compare", *(server.output_dir / name for name in both)).returncode == 0


@pytest.mark.parametrize("suffix", ["", ".gz", ".zst"])
def test_tensorflows_flat_records_convert_to_sequences_and_back(bench, suffix):
    old = write(bench.folder / "old", flats(60), "GZIP" if suffix else "")
    new = bench.convert(old, "sequence", f"new.tfrecord{suffix}")
    back = bench.convert(new, "flat", f"back.tfrecord{suffix}")

    added = [{"seqd_length": [len(each["item"])], "frame_shape": [2, 3]} for each in flats(60)]
    assert [(record.context, record.steps) for record in records.read([new])] == [
        (context | more, steps) for (context, steps), more in zip(sessions(60), added, strict=True)
    ]
    assert read_flat([back]) == [each | more for each, more in zip(flats(60), added, strict=True)]
    for other in (new, back):
        result = bench.run("compare", old, other)
        assert (result.returncode, result.stdout) == (0, "equal: 60 records in each set\n")


def test_a_conversion_larger_than_its_buffer_is_one_gzip_member(bench):
    examples = [small(id=[b"%d" % n], tags=[random.Random(n).randbytes(2**20)]) for n in range(3)]
    examples.append(small(tags=[bytes(5 * 2**20)]))
    new = bench.convert(write(bench.folder / "old", examples), "flat", "new.gz")
    assert [each["tags"] for each in read_flat([new])] == [each["tags"] for each in examples]


def test_convert_keeps_undeclared_features_and_says_what_it_filled_in(bench):
    write(bench.folder / "old", [small(weight=[0.25])] * 2)
    result = bench.run("convert", "--to", "sequence", "--out", "new", "old")
    assert result.stdout == "2 records converted\n"
    assert result.stderr == "note: locale took its default where a record had none\n"
    record, _ = records.read([bench.folder / "new"])
    assert (record["weight"], record["locale"]) == (0.25, "en")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"item": [7, 8, 9]}, "frame has 2 steps, but item has 3"),
        ({"frame": [0.5] * 11}, "frame: has 11 values, which are not whole steps of 6"),
        ({"item": [7.0, 8.0]}, "item: expected int64_list, got float_list"),
        ({"item": None}, "item: is missing, and has no default"),
        ({"label": [1, 2]}, "label: has 2 values where its shape takes 1"),
        ({"tags_lengths": None}, "a flat record needs tags_lengths"),
        ({"tags_lengths": [1, 1]}, "tags_lengths does not add up"),
        ({"tags_lengths": [-1, 2]}, "tags_lengths does not add up"),
        ({"seqd_length": [3]}, "seqd_length is 3, but the step features have 2 steps"),
    ],
)
def test_a_record_that_does_not_fit_is_named_and_nothing_is_written(bench, changes, message):
    write(bench.folder / "old", [small(), small(**changes)])
    (bench.folder / "new").write_text("earlier")
    before = records.files(bench.folder)
    converted = bench.run("convert", "--to", "sequence", "--out", "new", "old")
    for result in (converted, bench.run("compare", "old", "old")):
        assert result.returncode == 1
        assert result.stderr.startswith("old: record 2")
        assert message in result.stderr
    assert records.files(bench.folder) == before
    assert (bench.folder / "new").read_text() == "earlier"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("convert --to flat --out ./old .", 2, "is also an input"),
        ("convert --to flat --out empty old", 2, "is a folder"),
        ("convert --to nested --out new old", 2, "flat or sequence"),
        ("convert --to flat --out new --stream t old", 2, 'no stream "t"; the streams are s'),
        ("convert --to flat --out new empty", 1, "no records"),
        ("convert --to flat --out new cut", 1, "cut: record 1"),
        ("convert --to flat --out absent/new old", 1, "cannot write absent/new"),
        ("compare old", 2, "expected two paths"),
        ("compare empty empty", 1, "neither set has any records"),
        ("compare old cut", 1, "cut: record 1"),
        ("compare old absent", 1, "absent"),
    ],
)
def test_a_mistake_is_explained(bench, arguments, status, message):
    data = write(bench.folder / "old", [small()]).read_bytes()
    (bench.folder / "cut").write_bytes(data[:-5])
    (bench.folder / "empty").mkdir()
    result = bench.run(*arguments.split())
    assert result.returncode == status
    assert message in result.stderr
    assert (bench.folder / "old").read_bytes() == data
    assert not (bench.folder / "new").exists()


def test_compare_finds_any_single_changed_value_across_layouts_and_orders(bench):
    new = bench.convert(write(bench.folder / "old", flats(30)), "sequence", "new")
    seeded = random.Random(4)
    for name in ["label", "locale", "item", "frame", "tags"] * 3:
        examples = flats(30)
        seeded.shuffle(examples)
        changed = next(each for each in examples if each[name])
        at = seeded.randrange(len(changed[name]))
        changed[name][at] += b"!" if name in ("locale", "tags") else 1
        result = bench.run("compare", write(bench.folder / "changed", examples), new)
        difference, summary = result.stdout.splitlines()
        assert result.returncode == 1
        assert difference.startswith(f'key "{changed["id"][0].decode()}": {name}')
        assert summary == "1 difference; records: 30 against 30"


@pytest.mark.parametrize(
    ("second", "difference"),
    [
        ([small(item=[7, 9])], "item, step 1: 8 against 9 (a: record 1; b: record 1)"),
        ([small(frame=[0.5] * 11 + [2.5])], "frame, step 1, value 5: 0.5 against 2.5"),
        ([small(tags_lengths=[1, 0])], "tags, step 0: 0 values against 1"),
        ([small(label=None)], "label: present against absent"),
        ([small(item=[7], frame=[0.5] * 6, tags_lengths=[1])], "2 steps against 1"),
        ([small(), small()], "only in the second set (b: record 2)"),
        ([small(id=[b"b"])], "only in the first set (a: record 1)"),
        ([], "only in the first set"),
    ],
)
def test_compare_says_where_the_sets_part(bench, second, difference):
    result = bench.compare([small()], second)
    assert result.returncode == 1
    assert result.stdout.startswith(f'key "a": {difference}')


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([small(id=[42])], [small(id=[b"42"])]),
        ([small()], [small(locale=[b"en"], undeclared=[1])]),
        ([small(frame=[float("nan"), 0.0] * 6)], [small(frame=[-float("nan"), -0.0] * 6)]),
        ([small(), small(label=[0])], [small(label=[0]), small()]),
    ],
)
def test_compare_overlooks_what_is_no_difference(bench, first, second):
    assert bench.compare(first, second).returncode == 0


def test_a_set_without_keys_is_matched_by_its_values(bench):
    result = bench.compare([small(id=None)], [small()])
    assert result.returncode == 0
    assert "the first set has no id" in result.stderr
    assert bench.compare([small(id=None, label=[0])], [small()]).returncode == 1


def test_compare_shows_the_first_ten_differences_and_counts_all(bench):
    changed = [each | {"label": [2]} for each in flats(25)]
    *shown, summary = bench.compare(flats(25), changed[::-1]).stdout.splitlines()
    assert [line.split('"')[1] for line in shown] == [f"k{n}" for n in range(10)]
    assert summary == "25 differences; records: 25 against 25"


def test_the_manuals_commands_run(tmp_path):
    (tmp_path / "config").symlink_to(ROOT / "config")
    (tmp_path / "old").mkdir()
    old = {"session_id": [b"s-100"], "label": [1], "token_ids": [12, 51], "confidence": [0.5, 1.0]}
    write(tmp_path / "old/0.tfrecord", [old])
    commands = re.findall(r"^seqd (.*)", (ROOT / "docs/flat-examples.md").read_text(), re.MULTILINE)
    said = [seqd(*command.split(), cwd=tmp_path).stdout for command in commands]
    assert said == ["1 record converted\n", "equal: 1 record in each set\n"]
