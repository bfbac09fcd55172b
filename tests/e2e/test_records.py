"""Records are what protobuf would write, and what TensorFlow's parsers expect."""

import tensorflow as tf

from harness.common import events, example_config, stream


def ints(*values):
    return tf.train.Feature(int64_list=tf.train.Int64List(value=values))


def floats(*values):
    return tf.train.Feature(float_list=tf.train.FloatList(value=values))


def strings(*values):
    return tf.train.Feature(bytes_list=tf.train.BytesList(value=values))


def serialise(record, context, steps):
    """What protobuf makes of an ended session, whose id only seqd can know."""
    added = {
        "seqd_closed_by": strings(b"end"),
        "seqd_length": ints(len(next(iter(steps.values())))),
        "seqd_part": ints(0),
        "seqd_schema_version": ints(1),
        "seqd_session": ints(record["seqd_session"]),
    }
    lists = {name: tf.train.FeatureList(feature=each) for name, each in steps.items()}
    example = tf.train.SequenceExample(
        context=tf.train.Features(feature=context | added),
        feature_lists=tf.train.FeatureLists(feature_list=lists),
    )
    return example.SerializeToString(deterministic=True)


def test_a_session_posted_event_by_event_is_byte_for_byte_protobufs(serve):
    server = serve(example_config())
    tokens, confidences = [12, 51, 9, 3], [0.9, 0.8, 0.6, 0.95]
    for token, confidence in zip(tokens, confidences, strict=True):
        server.send({"session_id": "s-100", "token_ids": token, "confidence": confidence}, "tokens")
    server.send({"session_id": "s-100", "label": 1, "_end": True}, "tokens")
    server.flush()

    (record,) = server.records("tokens")
    assert record.raw == serialise(
        record,
        {"session_id": strings(b"s-100"), "label": ints(1)},
        {"token_ids": [ints(n) for n in tokens], "confidence": [floats(x) for x in confidences]},
    )


def test_keys_sort_bytewise_and_an_empty_value_keeps_its_type(serve):
    steps = {
        "item_id": {"type": "int64", "shape": [-1]},
        "item": {"type": "string", "shape": [-1]},
        "Z": {"type": "float", "shape": [-1]},
    }
    server = serve(stream(steps=steps))
    server.send({"id": "a", "item_id": [], "item": [], "Z": []})
    server.send({"id": "a", "item_id": [-1, 300], "item": ["x" * 200, ""], "Z": [1], "_end": True})

    (record,) = server.drain()
    expected = {
        "item_id": [ints(), ints(-1, 300)],
        "item": [strings(), strings(b"x" * 200, b"")],
        "Z": [floats(), floats(1)],
    }
    assert record.raw == serialise(record, {"id": strings(b"a")}, expected)
    assert b"\x0a\x02\x1a\x00" in record.raw  # Spark fails on a Feature with no kind


def test_frames_reshape_by_rows_and_cols(serve):
    frames = {"type": "float", "shape": [2, 3], "dims": ["rows", "cols"]}
    server = serve(stream(steps={"frames": frames}))
    server.send({"id": "a", "frames": [[1, 2, 3], [4, 5, 6]]})
    server.send({"id": "a", "frames": [7, 8, 9, 10, 11, 12]})

    (record,) = server.drain()
    context, steps = tf.io.parse_single_sequence_example(
        record.raw,
        {name: tf.io.FixedLenFeature([], tf.int64) for name in ("rows", "cols")},
        {"frames": tf.io.FixedLenSequenceFeature([6], tf.float32)},
    )
    shaped = tf.reshape(steps["frames"], [-1, context["rows"], context["cols"]])
    assert shaped.numpy().tolist() == [[[1, 2, 3], [4, 5, 6]], [[7, 8, 9], [10, 11, 12]]]


def test_a_shape_without_dims_is_written_under_the_features_name(serve):
    server = serve(stream(steps={"grid": {"type": "int64", "shape": [1, 2]}}))
    server.send({"id": "a", "grid": [[1, 2]]})
    (record,) = server.drain()
    assert record.context["grid_shape"] == [1, 2]


def test_lengths_tell_data_from_padding(server):
    server.send(events("a", [5, 0]) + events("b", [5]))
    batch = [record.raw for record in sorted(server.drain(), key=lambda record: record["id"])]
    context, steps, lengths = tf.io.parse_sequence_example(
        batch,
        {"seqd_length": tf.io.FixedLenFeature([], tf.int64)},
        {"n": tf.io.FixedLenSequenceFeature([], tf.int64)},
    )
    assert steps["n"].numpy().tolist() == [[5, 0], [5, 0]]
    assert context["seqd_length"].numpy().tolist() == lengths["n"].numpy().tolist() == [2, 1]
