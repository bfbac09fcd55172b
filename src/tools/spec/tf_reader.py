"""Reads one stream's records with TensorFlow. Written by `seqd spec`: run that again, don't edit.

for context, steps in dataset("data/out/" + STREAM, batch_size=32):
    ...
"""

# mypy: disable-error-code="import-untyped, import-not-found"

import contextlib
import math
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import date
from typing import Any, Literal, NamedTuple

import tensorflow as tf

BYTES, FLOAT, INT64 = tf.string, tf.float32, tf.int64

Tensors = dict[str, Any]
Place = str | os.PathLike[str]
Day = str | date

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

_REQUEST = Feature("seqd_request", BYTES, (), default=[b""])
_NO_WINDOW = (
    f"this record is not a window of {WINDOW} steps: it is from _incomplete, or from before "
    '`window` was set as it is. Pass others="skip" or "pad" to `dataset`, or any_length=True to '
    "`parse`. Its seqd_length and seqd_closed_by are"
)


def parse(
    record: Any, *, any_length: bool = False, served: bool = False, without: Collection[str] = ()
) -> tuple[Tensors, Tensors]:
    """Gives `(context, steps)` for one serialised record, eagerly or in `Dataset.map`.

    A step feature has the shape `[steps, *shape]`, and is a RaggedTensor if `shape` starts with -1.
    If the stream has windows, `steps` is `WINDOW` and any other record is an error, unless
    `any_length` is set.

    `served` is for the record of a live session, which is of any length and has `seqd_request`.
    `without` names required context to leave out, such as a label that had not arrived.
    """
    as_windows = bool(WINDOW) and not (any_length or served)
    features = _context_features(served, without)
    context, steps = _parse_batch(tf.reshape(record, [1]), features, as_windows)
    return tf.nest.map_structure(_only, (context, steps))  # type: ignore[no-any-return]


def dataset(
    folder: Place | Iterable[Place],
    batch_size: int,
    *,
    split: str | None = None,
    since: Day | None = None,
    until: Day | None = None,
    shuffle: int = 0,
    seed: int | None = None,
    buckets: Sequence[int] = (),
    others: Literal["refuse", "skip", "pad"] = "refuse",
    without: Collection[str] = (),
) -> Any:
    """Gives a `tf.data.Dataset` of `(context, steps)` batches.

    Steps are padded with zeros or b"" to the longest sequence of the batch, and
    `context["seqd_length"]` tells data from padding. Features that vary in size stay ragged.

    `split` names one of `output.split`; see `files` for `folder`, `since` and `until`. `shuffle` is
    the size of a shuffle buffer, in records; the files are then shuffled too, anew in each epoch.
    `buckets` are lengths at which a new bucket starts; a batch comes from one bucket, and so has
    less padding.

    If the stream has windows, steps have the shape `[batch, WINDOW, *shape]` and nothing is padded.
    `others` says what becomes of any other record; with "pad", all are read as above.

    Files under `_served` are read as `parse` does with `served`. See there for `without`.
    """
    if others not in ("refuse", "skip", "pad"):
        raise ValueError(f'others: expected "refuse", "skip" or "pad", got {others!r}')
    paths = files(folder, split, since=since, until=until)
    are_served = _are_served(paths)
    features = _context_features(any(are_served), without)
    records = _records(paths, shuffle, seed)
    as_windows = bool(WINDOW) and others != "pad" and not all(are_served)
    if as_windows and others == "skip":
        labelled = _labelled(records, features, _is_window)
        records = labelled.filter(_as_written(lambda _, is_window: is_window)).map(_unlabelled)
    if buckets and not as_windows:
        batches = _in_buckets(records, features, batch_size, buckets)
    else:
        batches = records.batch(batch_size)
    parser = _as_written(lambda batch: _parse_batch(batch, features, as_windows))
    return batches.map(parser, num_parallel_calls=tf.data.AUTOTUNE).prefetch(tf.data.AUTOTUNE)


def files(
    folder: Place | Iterable[Place],
    split: str | None = None,
    *,
    since: Day | None = None,
    until: Day | None = None,
) -> list[str]:
    """Lists the record files under the stream's folder, or under a whole `output_dir`.

    `folder` may also be a list of files or folders; a file that is named twice comes once. `since`
    and `until` are days of `dt`, both included, as "2026-12-25" or as a `date`.
    """
    first = date.min if since is None else _day(since, "since")
    last = date.max if until is None else _day(until, "until")
    places = [folder] if isinstance(folder, str | os.PathLike) else folder
    roots = [_root(os.fspath(place), split) for place in places]
    paths = list({os.path.abspath(path): path for root in roots for path in _walk(root)}.values())
    if not paths:
        named = ", ".join(roots) or "an empty list of paths"
        raise FileNotFoundError(f"there are no record files under {named}")
    if since is not None or until is not None:
        paths = [path for path in paths if first <= _day_of(path) <= last]
        if not paths:
            raise FileNotFoundError(f"there are no record files with {since=!s} and {until=!s}")
    for path in paths:
        if path.endswith(".zst"):
            raise ValueError(
                f"{path}: TensorFlow cannot read zstd; unpack it with `zstd -d --rm`, and set "
                "`output.compression` to gzip or none"
            )
    return paths


def _are_served(paths: Sequence[Place]) -> list[bool]:
    """Whether each file holds snapshots."""
    folder = f"/_served/{STREAM}/"
    return [folder in os.fspath(each) or folder in os.path.realpath(each) for each in paths]


def _context_features(served: bool, without: Collection[str]) -> list[Feature]:
    required = [each.name for each in CONTEXT if each.default is None]
    if not set(without) <= set(required):
        raise ValueError(f"without: expected a list of some of {required}, got {without!r}")
    features = [each for each in CONTEXT if each.name not in without]
    return [*features, _REQUEST] if served else features


def _root(root: str, split: str | None) -> str:
    if tf.io.gfile.isdir(os.path.join(root, "_meta")):
        root = os.path.join(root, STREAM)
    if split is not None:
        root = os.path.join(root, split)
    if not tf.io.gfile.exists(root):
        raise FileNotFoundError(f"there are no record files under {root}")
    return root


def _walk(path: str) -> list[str]:
    if not tf.io.gfile.isdir(path):
        return [path]
    names = sorted(name for name in tf.io.gfile.listdir(path) if not name.startswith(("_", ".")))
    return [found for name in names for found in _walk(os.path.join(path, name))]


def _day(value: object, what: str) -> date:
    with contextlib.suppress(ValueError):
        if str(day := date.fromisoformat(str(value))) == str(value):
            return day
    raise ValueError(f'{what}: expected a day such as "2026-12-25", got {value!r}')


def _day_of(path: str) -> date:
    days = [name[3:] for name in path.split("/")[:-1] if name.startswith("dt=")]
    if not days:
        raise ValueError(f"{path}: `since` and `until` need a dt= folder in the path; it has none")
    return _day(days[-1], f"{path}: its dt= folder")


def _records(paths: list[str], shuffle: int, seed: int | None) -> Any:
    compressions = ["GZIP" if path.endswith(".gz") else "" for path in paths]
    if not shuffle and len(set(compressions)) == 1:  # spares each record a stage of the pipeline
        return tf.data.TFRecordDataset(paths, compressions[0])
    sources = tf.data.Dataset.from_tensor_slices((paths, compressions))
    if shuffle:
        sources = sources.shuffle(len(paths), seed)
    records = sources.interleave(
        _as_written(lambda path, compression: tf.data.TFRecordDataset(path, compression)),
        cycle_length=16 if shuffle else 1,
    )
    return records.shuffle(shuffle, seed) if shuffle else records


def _labelled(records: Any, features: list[Feature], label: Callable[[Tensors], Any]) -> Any:
    """Pairs each record with `label(context)`. That takes a parse of its own, since other writers
    do not state a length. Its batches are small, since they are padded whatever their lengths."""
    pair = _as_written(lambda batch: (batch, label(_parse_batch(batch, features, False)[0])))
    return records.batch(32).map(pair, num_parallel_calls=tf.data.AUTOTUNE).unbatch()


_unlabelled = _as_written(lambda record, _: record)


def _in_buckets(
    records: Any, features: list[Feature], batch_size: int, buckets: Sequence[int]
) -> Any:
    def bucket(context: Tensors) -> Any:
        return tf.math.count_nonzero(context["seqd_length"][:, None] >= list(buckets), 1)

    groups = _labelled(records, features, bucket).group_by_window(
        _as_written(lambda _, number: number),
        _as_written(lambda _, group: group.batch(batch_size)),
        window_size=batch_size,
    )
    return groups.map(_unlabelled)


def _parse_batch(
    records: Any, features: list[Feature], as_windows: bool
) -> tuple[Tensors, Tensors]:
    """`features` are those of the context to read.

    Building and running this graph costs by the operation, so features are checked together.
    """
    found, steps, counts = _read(records, features)
    counted = tf.stack([counts[each.name] for each in STEPS])
    is_absent = tf.equal(counted, 0)
    # TensorFlow finds no steps in a flat record, and too few lists in some that are cut short,
    # without complaint. A second look shows both.
    is_flat = _is_flat(_those(records, tf.reduce_any(is_absent, 0)))
    hint = "this is a flat tf.train.Example: write the reader with `seqd spec --dual`"
    with _requiring(~is_flat | READS_FLAT, hint):
        context = _context(features, found, records)
    length = context["seqd_length"] = tf.maximum(context["seqd_length"], tf.reduce_max(counted, 0))

    names = ["seqd_length", *(each.name for each in STEPS)]
    is_ours = _mentions(_those(records, tf.equal(length, 0)), names, "context", "feature_lists")
    is_lacking = is_absent & [[each.default is not None] for each in STEPS]
    differ = [f"{each.name}: the numbers of steps in it and in the record differ" for each in STEPS]
    with (
        _requiring(is_ours, f"this record has none of the step features of stream {STREAM}"),
        _requiring(is_lacking | tf.equal(counted, length), differ, counted, length),
        _requiring(_is_window(context), _NO_WINDOW, length, context["seqd_closed_by"])
        if as_windows
        else contextlib.nullcontext(),
    ):
        context["seqd_length"] = tf.identity(length)
        for each in STEPS:
            if each.default is not None:
                steps[each.name] = _with_default(each, steps[each.name], length - counts[each.name])
            if as_windows:
                steps[each.name] = _as_windows(each, steps[each.name])
        return context, {each.name: tf.identity(steps[each.name]) for each in STEPS}


def _only(batch: Any) -> Any:
    """The one record of a batch."""
    if not isinstance(batch, tf.RaggedTensor):
        return tf.squeeze(batch, 0)
    if batch.shape[1] is None:
        return batch.values
    splits = tf.ensure_shape(batch.values.row_splits, [WINDOW + 1])
    return tf.RaggedTensor.from_row_splits(batch.flat_values, splits, validate=False)


def _requiring(holds: Any, problem: str | list[str], *details: Any) -> Any:
    """What is computed within this context fails unless `holds` is true throughout. It may have a
    row for each of several problems. `details` are shown for the first place where it is false."""
    shown: list[Any] = [problem]
    if details:
        wrong = tf.where(~holds)
        if isinstance(problem, list):
            row, record = tf.unstack(wrong, axis=1)
            shown = [tf.gather(problem, row)]
        for each in details:
            is_like = each.shape.rank == holds.shape.rank
            shown.append(tf.gather_nd(each, wrong) if is_like else tf.gather(each, record))
    # tf.debugging.Assert would add a branch to the graph, which is slow to build.
    check = tf.raw_ops.Assert(condition=tf.reduce_all(holds), data=shown, summarize=1)
    return tf.control_dependencies([check])


def _decode(data: Any, message: str, *fields: str) -> Any:
    return tf.io.decode_proto(data, "tensorflow." + message, fields, [BYTES] * len(fields))


def _those(records: Any, is_chosen: Any) -> Any:
    """The chosen records, after a sequence of no steps: `_decode` refuses an empty batch."""
    blank = tf.train.SequenceExample()
    blank.feature_lists.feature_list[STEPS[0].name].SetInParent()
    return tf.concat([[blank.SerializeToString()], tf.gather_nd(records, tf.where(is_chosen))], 0)


def _is_flat(records: Any) -> Any:
    sizes, _ = _decode(records, "SequenceExample", "feature_lists")
    return tf.equal(tf.squeeze(sizes, 1), 0)


def _mentions(records: Any, names: list[str], *parts: str) -> Any:
    """Whether each record has one of `names` in these parts. Parsing takes absent for empty."""
    _, maps = _decode(records, "SequenceExample", *parts)
    # FeatureLists stores its keys as Features does.
    _, (entries,) = _decode(tf.concat(maps, 1), "Features", "feature")
    _, (keys,) = _decode(entries, "Features.FeatureEntry", "key")
    return tf.reduce_any(tf.equal(keys, names), [1, 2, 3])


def _lists(features: list[Feature]) -> dict[str, Any]:
    return {each.name: tf.io.RaggedFeature(each.dtype, row_splits_dtype=INT64) for each in features}


def _read(records: Any, context: list[Feature]) -> tuple[Tensors, Tensors, Tensors]:
    """Gives the context's lists, the steps, and how many steps of each feature each record has."""
    fixed = {
        each.name: tf.io.FixedLenSequenceFeature(each.shape, each.dtype, allow_missing=True)
        for each in STEPS
        if not each.is_ragged
    }
    # An Example's features lie where a SequenceExample's context does.
    found, steps, counts = tf.io.parse_sequence_example(
        records, _lists(context), _lists(STEPS) | fixed
    )
    for each in STEPS:
        if each.is_ragged:
            lists = steps[each.name]
            steps[each.name] = lists.with_values(_rows(each, lists.values))
            counts[each.name] = lists.row_lengths()
    if READS_FLAT:
        for each, flat in _read_flat(tf.where(_is_flat(records), records, b"")):
            counts[each.name] += flat.row_lengths()
            if each.is_ragged:
                steps[each.name] = tf.concat([steps[each.name], flat], 1)
            else:
                steps[each.name] = _overlay(each, steps[each.name], flat.row_lengths(), flat.values)
    return found, steps, counts


def _read_flat(records: Any) -> Iterable[tuple[Feature, Any]]:
    """Gives each step feature as a RaggedTensor of `[batch, steps, *shape]`."""
    sizes = [Feature(each.name + "_lengths", INT64, (-1,)) for each in STEPS if each.is_ragged]
    found = tf.io.parse_example(records, _lists(STEPS + sizes))
    for each in STEPS:
        lists = found[each.name]
        if not each.is_ragged:
            yield each, _rows(each, lists)
            continue
        lengths = found[each.name + "_lengths"]
        are_possible = (lengths.values >= 0) & (lengths.values <= tf.size(lists.values, INT64))
        problem = f"{each.name}: its steps' lengths do not fit its values and shape"
        with (
            _requiring(are_possible, problem, lengths.values),
            _requiring(tf.equal(tf.reduce_sum(lengths, 1), lists.row_lengths()), problem),
        ):
            steps = tf.RaggedTensor.from_row_lengths(lists.values, lengths.values, validate=False)
        yield each, lengths.with_values(_rows(each, steps))


def _rows(feature: Feature, lists: Any) -> Any:
    """Cuts each list of values into rows of `feature.width` values."""
    sizes = lists.row_lengths()
    problem = f"{feature.name}: this many values do not fit the shape {list(feature.shape)}"
    with _requiring(tf.equal(sizes % feature.width, 0), problem, sizes):
        rows = tf.reshape(
            lists.values, feature.shape if feature.is_ragged else [-1, *feature.shape]
        )
    return tf.RaggedTensor.from_row_splits(rows, lists.row_splits // feature.width, validate=False)


def _context(features: list[Feature], found: Tensors, records: Any) -> Tensors:
    fixed = [each for each in features if not each.is_ragged]
    splits = tf.stack([found[each.name].row_splits for each in fixed])
    sizes = splits[:, 1:] - splits[:, :-1]
    is_whole = tf.equal(sizes, [[each.width] for each in fixed])
    is_lacking = tf.equal(sizes, 0) & [[bool(each.default)] for each in fixed]
    problems = [
        f"{each.name}: the context should have {each.width} of its values"
        f"{'' if each.default else ' unless `without` leaves it out'}, but has"
        for each in fixed
    ]
    # Row 0 of a feature is its default, and the records' own values follow.
    rows = tf.where(is_whole, tf.cumsum(tf.cast(is_whole, INT64), 1), 0)
    picks = dict(zip((each.name for each in fixed), tf.unstack(rows), strict=True))
    context = {}
    with _requiring(is_whole | is_lacking, problems, sizes):
        for each in features:
            lists = found[each.name]
            if each.is_ragged:
                if each.default:  # an empty list is a value
                    is_absent = tf.cast(~_mentions(records, [each.name], "context"), INT64)
                    lists = tf.concat([lists, _defaults(each, is_absent)], 1)
                context[each.name] = _rows(each, lists)
            elif each.default:
                values = tf.concat([tf.constant(each.default, each.dtype), lists.values], 0)
                context[each.name] = tf.gather(_shaped(each, values), picks[each.name])
            else:
                context[each.name] = _shaped(each, tf.identity(lists.values))
    return context


def _shaped(feature: Feature, values: Any) -> Any:
    return tf.reshape(values, [-1, *feature.shape]) if feature.shape else values


def _defaults(feature: Feature, counts: Any) -> Any:
    """For each of `counts`, a list that repeats the default so often."""
    default = tf.constant(feature.default, feature.dtype)
    values = tf.tile(default, [tf.reduce_sum(counts)])
    sizes = counts * tf.size(default, INT64)
    return tf.RaggedTensor.from_row_lengths(values, sizes, validate=False)


def _with_default(feature: Feature, steps: Any, lacking: Any) -> Any:
    """Gives each record as many steps of the default as `lacking` says; it has no others."""
    if not feature.is_ragged:
        rows = _shaped(feature, _defaults(feature, lacking).values)
        return _overlay(feature, steps, lacking, rows)
    rows = _rows(feature, _defaults(feature, tf.ones([tf.reduce_sum(lacking)], INT64)))
    return tf.concat([steps, tf.RaggedTensor.from_row_lengths(rows, lacking, validate=False)], 1)


def _overlay(feature: Feature, steps: Any, counts: Any, rows: Any) -> Any:
    """Deals `rows` out to the records of padded `steps`, `counts` to each, as their first steps."""
    places = tf.sequence_mask(counts)
    more = tf.maximum(tf.shape(places)[1] - tf.shape(steps)[1], 0)
    padding = tf.zeros([tf.shape(steps)[0], more, *feature.shape], feature.dtype)
    return tf.tensor_scatter_nd_update(tf.concat([steps, padding], 1), tf.where(places), rows)


def _as_windows(feature: Feature, steps: Any) -> Any:
    if feature.is_ragged:
        return tf.RaggedTensor.from_uniform_row_length(steps.values, WINDOW, validate=False)
    return tf.ensure_shape(steps, [None, WINDOW, *feature.shape])


def _is_window(context: Tensors) -> Any:
    """A part that `max_steps` cut may have the right length. Other writers give no reason."""
    has_reason = tf.reduce_any(tf.equal(context["seqd_closed_by"], [["window"], [""]]), 0)
    return has_reason & tf.equal(context["seqd_length"], WINDOW)
