"""The generated TensorFlow reader, which parses a batch at a time, against that of release 0.1.0,
which parses each record by itself. They must give the same tensors, and refuse the same records."""

import itertools
import random

import pytest
import tensorflow as tf

from harness import records
from harness.common import stream
from harness.readers import add, plain, reader_of, restart, write_records

FIRST = {
    "context": {"label": "int64", "spans": {"type": "int64", "shape": [-1, 2], "default": []}},
    "steps": {
        "n": "int64",
        "grid": {"type": "float", "shape": [2, 2]},
        "points": {"type": "int64", "shape": [-1, 2]},
    },
}
ADDED = {
    "context": {
        "box": {"type": "float", "shape": [2, 2], "default": 0.5},
        "topics": {"type": "string", "shape": [-1], "default": ["none", "yet"]},
    },
    "steps": {
        "word": {"type": "string", "default": "?"},
        "pair": {"type": "string", "shape": [2], "default": ["x", "y"]},
        "xy": {"type": "float", "shape": [1, 2], "default": [[-1, 1.5]]},
        "tags": {"type": "int64", "shape": [-1, 2], "default": [[7, 8]]},
        "notes": {"type": "string", "shape": [-1], "default": []},
    },
}
SECOND = {part: FIRST[part] | ADDED[part] for part in FIRST}


def settings(version, layout):
    features = [FIRST, SECOND][version - 1]
    output = {"shards": 1, "record": layout}
    return stream(version=version, close={"min_steps": 0}, output=output, **features)


def random_value(rng, kind, shape):
    if shape:
        count = rng.randrange(3) if shape[0] < 0 else shape[0]
        return [random_value(rng, kind, shape[1:]) for _ in range(count)]
    return rng.choice(["", "a", "bc"]) if kind == "string" else rng.randrange(-3, 300)


def random_fields(rng, features):
    declared = {name: each if "type" in each else {"type": each} for name, each in features.items()}
    return {
        name: random_value(rng, each["type"], each.get("shape", []))
        for name, each in declared.items()
    }


@pytest.fixture
def mixed(serve):
    """A server whose output has both versions in both layouts; and those records, shuffled."""
    rng = random.Random(1)
    server = serve(settings(1, "sequence"))
    for version, layout in itertools.product([1, 2], ["sequence", "flat"]):
        restart(server, settings(version, layout))
        features, sent = [FIRST, SECOND][version - 1], []
        for length in [0, 0, 1, 1, 2, 3, 5, 8]:
            key = {"id": f"{rng.random()}"}
            sent.append(key | random_fields(rng, features["context"]))
            sent += [key | random_fields(rng, features["steps"]) for _ in range(length)]
        add(server, sent)
    restart(server, settings(2, "sequence"))
    raws = list(records.read_raw(server.files()))
    assert len(raws) == 32
    rng.shuffle(raws)
    return server, raws


def both_readers(server, release, *flags):
    return reader_of(server, "tf", *flags), reader_of(server, "tf", *flags, program=release)


def is_flat(raw):
    return not tf.train.SequenceExample.FromString(raw).HasField("feature_lists")


def described(tensors):
    """Values, and the shapes that a list of no values would hide."""
    shapes = [getattr(each, "flat_values", each).shape for each in tf.nest.flatten(tensors)]
    return plain(tensors), [list(part) for part in tensors], shapes


@pytest.mark.parametrize("flags", [[], ["--dual"]])
def test_batches_of_mixed_versions_and_layouts_are_the_releases(
    mixed, release, flags, tmp_path, pytestconfig
):
    if flags and not pytestconfig.getoption("long"):
        pytest.skip("takes over a minute, so it needs --long")
    server, raws = mixed
    raws = [raw for raw in raws if flags or not is_flat(raw)]
    write_records(tmp_path / "a", raws[:9])
    write_records(tmp_path / "b", raws[9:])
    readers = both_readers(server, release, *flags)
    for size, options in [(1, {}), (20, {}), (3, {"shuffle": 9, "buckets": [1, 4]})]:
        ours, theirs = (each.dataset(tmp_path, size, seed=1, **options) for each in readers)
        assert ours.element_spec == theirs.element_spec
        found = list(map(described, ours))
        assert found == list(map(described, theirs))
        assert sum(len(context["id"]) for (context, _), *_ in found) == len(raws)
    ours, theirs = (tf.data.Dataset.from_tensor_slices(raws).map(each.parse) for each in readers)
    assert ours.element_spec == theirs.element_spec
    assert list(map(described, ours)) == list(map(described, theirs))


def change_values(rng, feature):
    values = getattr(feature, feature.WhichOneof("kind") or "int64_list").value
    match rng.randrange(5):
        case 0:
            del values[:]
        case 1:
            del values[-1:]
        case 2:
            values.extend(list(values[: rng.randrange(1, 3)]))
        case 3:
            feature.Clear()
        case 4:
            feature.int64_list.value[:] = [rng.randrange(-1, 4)]


def damaged(rng, raw):
    """The record with a few features removed, emptied, shortened, lengthened or retyped."""
    message = tf.train.SequenceExample.FromString(raw)
    context, lists = message.context.feature, message.feature_lists.feature_list
    for _ in range(rng.randrange(1, 3)):
        part = rng.choice([context, lists]) or context
        name = rng.choice(sorted(part))
        if rng.random() < 0.3:
            del part[name]
        elif part is context:
            change_values(rng, part[name])
        elif part[name].feature and rng.random() < 0.5:
            change_values(rng, rng.choice(part[name].feature))
        else:
            del part[name].feature[rng.choice([0, -1]) :]
    if rng.random() < 0.2:
        context.pop("seqd_length", None)
    return message.SerializeToString(deterministic=True)


def accepted(reader, raws):
    """What `parse` gives for the records that it does not refuse, by their number."""
    parse = tf.autograph.experimental.do_not_convert(lambda at, raw: (at, reader.parse(raw)))
    parsed = tf.data.Dataset.from_tensor_slices(raws).enumerate().map(parse).ignore_errors()
    return {int(at): described(tensors) for at, tensors in parsed}


@pytest.mark.parametrize("flags", [[], ["--dual"]])
def test_damaged_records_are_read_or_refused_as_by_the_release(mixed, release, flags, tmp_path):
    server, raws = mixed
    rng = random.Random(2)
    whole = max((raw for raw in raws if not is_flat(raw)), key=len)
    samples = [damaged(rng, raw) for raw in raws * 20]
    samples += [whole[:size] for size in range(len(whole))]
    readers = both_readers(server, release, *flags)
    ours, theirs = (accepted(each, samples) for each in readers)
    for at, raw in enumerate(samples):
        assert ours.get(at) == theirs.get(at), raw.hex()

    taken = [raw for at, raw in enumerate(samples) if at in ours]
    refused = [raw for at, raw in enumerate(samples) if at not in ours]
    assert min(len(taken), len(refused)) > 100
    path = write_records(tmp_path / "taken", taken)
    ours, theirs = (list(map(described, each.dataset(path, 7))) for each in readers)
    assert ours == theirs

    # Good neighbours must not hide a bad record.
    batches = readers[0].dataset(path, 3)
    for raw in refused[:3]:
        write_records(path, [rng.choice(taken), raw, rng.choice(taken)])
        with pytest.raises(tf.errors.InvalidArgumentError):
            next(iter(batches.take(1)))
