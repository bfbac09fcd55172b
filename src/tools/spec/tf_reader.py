"""Reads one stream's records with TensorFlow. Written by `seqd spec`: run that again, don't edit.

for context, steps in dataset("data/out/" + STREAM, batch_size=32):
    ...
"""

# mypy: disable-error-code="import-untyped, import-not-found"

import math
import os
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import tensorflow as tf

BYTES, FLOAT, INT64 = tf.string, tf.float32, tf.int64

Tensors = dict[str, Any]

# AutoGraph would take seconds to rewrite these functions, and they have no need of it.
_as_written = tf.autograph.experimental.do_not_convert


class Feature(NamedTuple):
    name: str
    dtype: Any
    shape: tuple[int, ...]  # of one value; a first -1 varies
    default: list[Any] | None = None  # flat; for records that lack the feature

    @property
    def is_ragged(self) -> bool:
        return self.shape[:1] == (-1,)

    @property
    def width(self) -> int:
        return abs(math.prod(self.shape))


# fmt: off
STREAM = ""
VERSION = 0
READS_FLAT = False
WINDOW = 0
CONTEXT: list[Feature] = []
STEPS: list[Feature] = []
# fmt: on

_NO_WINDOW = (
    f"this record is not a window of {WINDOW} steps: it is from _incomplete, or from before "
    '`window` was set as it is. Pass others="skip" or "pad" to `dataset`, or any_length=True to '
    "`parse`. Its seqd_length and seqd_closed_by are"
)


def parse(record: Any, *, any_length: bool = False) -> tuple[Tensors, Tensors]:
    """Gives `(context, steps)` for one serialised record, eagerly or in `Dataset.map`.

    A step feature has the shape `[steps, *shape]`, and is a RaggedTensor if `shape` starts with -1.
    If the stream has windows, `steps` is `WINDOW` and any other record is an error, unless
    `any_length` is set.
    """
    context, steps = _parse_any(record)
    return _as_window(context, steps) if WINDOW and not any_length else (context, steps)


def dataset(
    folder: str | os.PathLike[str],
    batch_size: int,
    *,
    split: str | None = None,
    shuffle: int = 0,
    seed: int | None = None,
    buckets: Sequence[int] = (),
    others: Literal["refuse", "skip", "pad"] = "refuse",
) -> Any:
    """Gives a `tf.data.Dataset` of `(context, steps)` batches.

    Steps are padded with zeros or b"" to the longest sequence of the batch, and
    `context["seqd_length"]` tells data from padding. Features that vary in size stay ragged.

    `split` names one of `output.split`. `shuffle` is the size of a shuffle buffer, in records; the
    files are then shuffled too, anew in each epoch. `buckets` are lengths at which a new bucket
    starts; a batch comes from one bucket, and so has less padding.

    If the stream has windows, steps have the shape `[batch, WINDOW, *shape]` and nothing is padded.
    `others` says what becomes of any other record; with "pad", all are read as above.
    """
    if others not in ("refuse", "skip", "pad"):
        raise ValueError(f'others: expected "refuse", "skip" or "pad", got {others!r}')
    paths = files(folder, split)
    compressions = ["GZIP" if path.endswith(".gz") else "" for path in paths]
    sources = tf.data.Dataset.from_tensor_slices((paths, compressions))
    if shuffle:
        sources = sources.shuffle(len(paths), seed)
    records = sources.interleave(
        _as_written(lambda path, compression: tf.data.TFRecordDataset(path, compression)),
        cycle_length=16 if shuffle else 1,
    )
    if shuffle:
        records = records.shuffle(shuffle, seed)
    sequences = records.map(_as_written(_parse_any), num_parallel_calls=tf.data.AUTOTUNE)
    if not WINDOW or others == "pad":
        batches = _batch(sequences, batch_size, buckets).map(_as_written(_pad))
    else:
        if others == "skip":
            sequences = sequences.filter(_as_written(lambda context, _: _is_window(context)))
        batches = sequences.map(_as_written(_as_window)).ragged_batch(batch_size)
    return batches.prefetch(tf.data.AUTOTUNE)


def files(folder: str | os.PathLike[str], split: str | None = None) -> list[str]:
    """Lists the record files under the stream's folder, or under a whole `output_dir`."""
    root = os.fspath(folder)
    if tf.io.gfile.isdir(os.path.join(root, "_meta")):
        root = os.path.join(root, STREAM)
    if split is not None:
        root = os.path.join(root, split)
    paths = _walk(root) if tf.io.gfile.exists(root) else []
    if not paths:
        raise FileNotFoundError(f"there are no record files under {root}")
    for path in paths:
        if path.endswith(".zst"):
            raise ValueError(
                f"{path}: TensorFlow cannot read zstd; unpack it with `zstd -d --rm`, and set "
                "`output.compression` to gzip or none"
            )
    return paths


def _walk(path: str) -> list[str]:
    if not tf.io.gfile.isdir(path):
        return [path]
    names = sorted(name for name in tf.io.gfile.listdir(path) if not name.startswith(("_", ".")))
    return [found for name in names for found in _walk(os.path.join(path, name))]


def _parse_any(record: Any) -> tuple[Tensors, Tensors]:
    # TensorFlow would parse one layout as the other without complaint, and find no steps.
    sizes, _ = _decode(record, "SequenceExample", "feature_lists")
    is_flat = tf.equal(sizes[0], 0)
    if READS_FLAT:
        found, steps = tf.cond(is_flat, lambda: _read_flat(record), lambda: _read_sequence(record))
    else:
        hint = "this is a flat tf.train.Example: write the reader with `seqd spec --dual`"
        with _requiring(~is_flat, hint):
            found, steps = _read_sequence(tf.identity(record))

    context = {each.name: _context_value(each, found[each.name], record) for each in CONTEXT}
    counts = [_step_count(value) for value in steps.values()]
    length = tf.reduce_max([context["seqd_length"], *counts])
    is_ours = tf.cond(length > 0, lambda: tf.constant(True), lambda: _mentions_steps(record))
    with _requiring(is_ours, f"this record has none of the step features of stream {STREAM}"):
        length = context["seqd_length"] = tf.identity(length)
    return context, {each.name: _step_values(each, steps[each.name], length) for each in STEPS}


def _requiring(condition: Any, *message: Any) -> Any:
    """What is computed within this context fails with `message` unless `condition` holds."""
    return tf.control_dependencies([tf.debugging.Assert(condition, message)])


def _decode(data: Any, message: str, field: str) -> tuple[Any, Any]:
    sizes, (values,) = tf.io.decode_proto(data, "tensorflow." + message, [field], [tf.string])
    return sizes, values


def _context_names(record: Any) -> Any:
    _, context = _decode(record, "SequenceExample", "context")
    _, entries = _decode(context[0], "Features", "feature")
    return _decode(entries, "Features.FeatureEntry", "key")[1]


def _list_names(record: Any) -> Any:
    _, lists = _decode(record, "SequenceExample", "feature_lists")
    _, entries = _decode(lists[0], "FeatureLists", "feature_list")
    return _decode(entries, "FeatureLists.FeatureListEntry", "key")[1]


def _mentions_steps(record: Any) -> Any:
    """Tells a sequence of no steps from a record whose features have other names."""
    names = tf.concat([_context_names(record), _list_names(record)], 0)
    return tf.reduce_any(tf.equal(names, ["seqd_length", *(each.name for each in STEPS)]))


def _lists(features: list[Feature]) -> dict[str, Any]:
    return {
        each.name: tf.io.RaggedFeature(each.dtype, row_splits_dtype=tf.int64) for each in features
    }


def _read_sequence(record: Any) -> tuple[Tensors, Tensors]:
    fixed = {
        each.name: tf.io.FixedLenSequenceFeature(each.shape, each.dtype, allow_missing=True)
        for each in STEPS
        if not each.is_ragged
    }
    found, steps = tf.io.parse_single_sequence_example(
        record, _lists(CONTEXT), _lists(STEPS) | fixed
    )
    for each in STEPS:
        if each.is_ragged:
            rows = steps[each.name]
            steps[each.name] = _ragged(each, rows.values, rows.row_lengths())
    return found, steps


def _read_flat(record: Any) -> tuple[Tensors, Tensors]:
    lengths = [Feature(each.name + "_lengths", INT64, (-1,)) for each in STEPS if each.is_ragged]
    found = tf.io.parse_single_example(record, _lists(CONTEXT + STEPS + lengths))
    steps = {
        each.name: _ragged(each, found[each.name], found[each.name + "_lengths"])
        if each.is_ragged
        else _rows(each, found[each.name], each.shape)
        for each in STEPS
    }
    return {each.name: found[each.name] for each in CONTEXT}, steps


def _rows(feature: Feature, values: Any, shape: tuple[int, ...]) -> Any:
    size = tf.size(values)
    problem = f"{feature.name}: this many values do not fit the shape {list(feature.shape)}"
    with _requiring(tf.equal(size % feature.width, 0), problem, size):
        return tf.reshape(values, [-1, *shape])


def _ragged(feature: Feature, values: Any, lengths: Any) -> Any:
    adds_up = tf.equal(tf.reduce_sum(lengths), tf.size(values, tf.int64))
    are_whole = tf.reduce_all((lengths >= 0) & tf.equal(lengths % feature.width, 0))
    problem = f"{feature.name}: its steps' lengths do not fit its values and shape"
    with _requiring(adds_up & are_whole, problem, lengths):
        rows = tf.reshape(values, [-1, *feature.shape[1:]])
    splits = tf.pad(tf.cumsum(lengths // feature.width), [[1, 0]])
    return tf.RaggedTensor.from_row_splits(rows, splits, validate=False)


def _step_count(steps: Any) -> Any:
    return steps.nrows() if isinstance(steps, tf.RaggedTensor) else tf.shape(steps, tf.int64)[0]


def _context_value(feature: Feature, values: Any, record: Any) -> Any:
    if feature.default:
        is_absent = tf.equal(tf.size(values), 0)
        if feature.is_ragged:  # then an empty list is a value
            is_absent &= ~tf.reduce_any(tf.equal(_context_names(record), feature.name))
        filling = tf.tile(tf.constant(feature.default, feature.dtype), [tf.cast(is_absent, INT64)])
        values = tf.concat([values, filling], 0)
    if feature.is_ragged:
        return _rows(feature, values, feature.shape[1:])
    problem = f"{feature.name}: the context should have {feature.width} of its values, but has"
    with _requiring(tf.equal(tf.size(values), feature.width), problem, tf.size(values)):
        return tf.reshape(values, feature.shape)


def _step_values(feature: Feature, steps: Any, length: Any) -> Any:
    if feature.default is not None:
        lacking = tf.where(tf.equal(_step_count(steps), 0), length, 0)
        values = tf.tile(tf.constant(feature.default, feature.dtype), [lacking])
        if feature.is_ragged:
            lengths = tf.fill([lacking], tf.constant(len(feature.default), INT64))
            steps = tf.concat([steps, _ragged(feature, values, lengths)], 0)
        else:
            steps = tf.concat([steps, tf.reshape(values, [-1, *feature.shape])], 0)
    count = _step_count(steps)
    problem = f"{feature.name}: the numbers of steps in it and in the record differ"
    with _requiring(tf.equal(count, length), problem, count, length):
        return tf.identity(steps)


def _is_window(context: Tensors) -> Any:
    """A part that `max_steps` cut may have the right length. Other writers give no reason."""
    has_reason = tf.reduce_any(tf.equal(context["seqd_closed_by"], ["window", ""]))
    return has_reason & tf.equal(context["seqd_length"], WINDOW)


def _as_window(context: Tensors, steps: Tensors) -> tuple[Tensors, Tensors]:
    found = context["seqd_length"], context["seqd_closed_by"]
    with _requiring(_is_window(context), _NO_WINDOW, *found):
        return context, {each.name: _fix_length(each, steps[each.name]) for each in STEPS}


def _fix_length(feature: Feature, steps: Any) -> Any:
    if not feature.is_ragged:
        return tf.ensure_shape(steps, [WINDOW, *feature.shape])
    splits = tf.ensure_shape(steps.row_splits, [WINDOW + 1])
    return tf.RaggedTensor.from_row_splits(steps.values, splits, validate=False)


def _batch(sequences: Any, batch_size: int, buckets: Sequence[int]) -> Any:
    if not buckets:
        return sequences.ragged_batch(batch_size)
    starts = tf.constant(list(buckets), INT64)
    return sequences.group_by_window(
        lambda context, _: tf.math.count_nonzero(starts <= context["seqd_length"]),
        lambda _, window: window.ragged_batch(batch_size),
        window_size=batch_size,
    )


def _pad(context: Tensors, steps: Tensors) -> tuple[Tensors, Tensors]:
    padded = {
        each.name: steps[each.name].to_tensor(shape=[None, None, *each.shape])
        for each in STEPS
        if not each.is_ragged
    }
    return context, steps | padded
