"""Reads one stream's records for PyTorch. Written by `seqd spec`: run that again, don't edit.

for context, steps in dataset("data/out/" + STREAM, batch_size=32, num_workers=4):
    ...

It needs the `tfrecord` package. `parse`, `read` and `pad` give NumPy arrays, and need no PyTorch.
"""

# mypy: disable-error-code="import-untyped, import-not-found, misc"

import contextlib
import itertools
import math
import os
import random
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from tfrecord import example_pb2, reader

try:
    from torch.utils.data import IterableDataset
except ImportError:
    IterableDataset = object

BYTES, FLOAT, INT64 = "bytes_list", "float_list", "int64_list"
# NumPy's own type for bytes would drop trailing zeros.
_DTYPES: dict[str, Any] = {BYTES: object, FLOAT: np.float32, INT64: np.int64}

Arrays = dict[str, Any]
Place = str | os.PathLike[str]
Day = str | date
Others = Literal["refuse", "skip", "pad"]


class Feature(NamedTuple):
    name: str
    kind: str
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
    record: bytes | memoryview,
    *,
    any_length: bool = False,
    served: bool = False,
    without: Collection[str] = (),
) -> tuple[Arrays, Arrays]:
    """Gives `(context, steps)` for one serialised record.

    A step feature has the shape `[steps, *shape]`, or is a list of arrays if that starts with -1.
    If the stream has windows, `steps` is `WINDOW` and any other record is an error, unless
    `any_length` is set.

    `served` is for the record of a live session, which is of any length and has `seqd_request`.
    `without` names required context to leave out, such as a label that had not arrived.
    """
    # An Example's features lie where a SequenceExample's context does.
    message = example_pb2.SequenceExample.FromString(bytes(record))
    found = message.context.feature
    lists = message.feature_lists.feature_list
    if "seqd_length" not in found and not any(
        each.name in found or each.name in lists for each in STEPS
    ):
        raise ValueError(f"this record has none of the step features of stream {STREAM}")
    if message.HasField("feature_lists"):
        rows = [_sequence_rows(each, lists) for each in STEPS]
    elif READS_FLAT:
        rows = [_flat_rows(each, found) for each in STEPS]
    else:
        raise ValueError(
            "this is a flat tf.train.Example: write the reader with `seqd spec --dual`"
        )
    features = _context_features(served, without)
    context = {each.name: _context_value(each, found) for each in features}
    length = max(int(context["seqd_length"]), *map(len, rows))
    context["seqd_length"] = np.array(length, np.int64)
    pairs = zip(STEPS, rows, strict=True)
    parsed = context, {each.name: _step_values(each, steps, length) for each, steps in pairs}
    return _checked_window(parsed) if WINDOW and not (any_length or served) else parsed


def dataset(
    folder: Place | Iterable[Place],
    batch_size: int,
    *,
    split: str | None = None,
    since: Day | None = None,
    until: Day | None = None,
    shuffle: int = 0,
    others: Others = "refuse",
    without: Collection[str] = (),
    **options: Any,
) -> Any:
    """Gives a `DataLoader` of `(context, steps)` batches; `options` are its, as `num_workers`.

    Steps are padded with zeros or b"" to the longest sequence of the batch, and
    `context["seqd_length"]` tells data from padding. Numbers are tensors, bytes stay in NumPy
    arrays, and features that vary in size stay in lists.

    `split` names one of `output.split`; see `files` for `folder`, `since` and `until`. `shuffle` is
    the size of a shuffle buffer, in records; the files are then shuffled too, anew in each epoch,
    from PyTorch's seed.

    If the stream has windows, steps have the shape `[batch, WINDOW, *shape]` and nothing is padded.
    `others` says what becomes of any other record; with "pad", all are read as above.

    Files under `_served` are read as `parse` does with `served`. See there for `without`.
    """
    from torch.utils.data import DataLoader

    paths = files(folder, split, since=since, until=until)
    sequences = _Sequences(paths, shuffle, others, without)
    return DataLoader(sequences, batch_size, collate_fn=_collate, **options)


def files(
    folder: Place | Iterable[Place],
    split: str | None = None,
    *,
    since: Day | None = None,
    until: Day | None = None,
) -> list[Path]:
    """Lists the record files under the stream's folder, or under a whole `output_dir`.

    `folder` may also be a list of files or folders; a file that is named twice comes once. `since`
    and `until` are days of `dt`, both included, as "2026-12-25" or as a `date`.
    """
    first = date.min if since is None else _day(since, "since")
    last = date.max if until is None else _day(until, "until")
    places = [folder] if isinstance(folder, str | os.PathLike) else folder
    roots = [_root(Path(place), split) for place in places]
    paths = list({os.path.abspath(path): path for root in roots for path in _walk(root)}.values())
    if not paths:
        named = ", ".join(map(str, roots)) or "an empty list of paths"
        raise FileNotFoundError(f"there are no record files under {named}")
    if since is not None or until is not None:
        paths = [path for path in paths if first <= _day_of(path) <= last]
        if not paths:
            raise FileNotFoundError(f"there are no record files with {since=!s} and {until=!s}")
    for path in paths:
        if path.suffix == ".zst":
            raise ValueError(
                f"{path}: the tfrecord package cannot read zstd; unpack it with `zstd -d --rm`, "
                "and set `output.compression` to gzip or none"
            )
    return paths


def read(
    paths: Sequence[Path],
    shard: tuple[int, int] = (0, 1),
    shuffle: int = 0,
    seed: int | None = None,
    others: Others = "refuse",
    without: Collection[str] = (),
) -> Iterator[tuple[Arrays, Arrays]]:
    """Parses the share of reader number `shard[0]` of `shard[1]`. Shares never overlap."""
    if others not in ("refuse", "skip", "pad"):
        raise ValueError(f'others: expected "refuse", "skip" or "pad", got {others!r}')
    numbered = list(enumerate(paths))
    chance = random.Random(seed)
    if shuffle:
        chance.shuffle(numbered)
    records = (record for number, path in numbered for record in _share(path, number, shard))
    mixed = _shuffled(records, shuffle, chance)
    are_served = _are_served(paths)
    served = any(are_served)
    parsed = (parse(each, any_length=True, served=served, without=without) for each in mixed)
    if not WINDOW or others == "pad" or all(are_served):
        return parsed
    if others == "skip":
        return (one for one in parsed if _is_window(one[0]))
    return map(_checked_window, parsed)


def pad(batch: Sequence[tuple[Arrays, Arrays]]) -> tuple[Arrays, Arrays]:
    """Joins parsed records into one batch."""
    features = [each for each in (*CONTEXT, _REQUEST) if each.name in batch[0][0]]
    context = {each.name: _stack(each, [one[each.name] for one, _ in batch]) for each in features}
    return context, {each.name: _pad(each, [one[each.name] for _, one in batch]) for each in STEPS}


class _Sequences(IterableDataset):
    def __init__(
        self, paths: list[Path], shuffle: int, others: Others, without: Collection[str]
    ) -> None:
        self.paths = paths
        self.shuffle = shuffle
        self.others = others
        self.without = without

    def __iter__(self) -> Iterator[tuple[Arrays, Arrays]]:
        import torch

        worker = torch.utils.data.get_worker_info()
        shard = (worker.id, worker.num_workers) if worker else (0, 1)
        seed = int(torch.randint(2**62, ()))
        return read(self.paths, shard, self.shuffle, seed, self.others, self.without)


def _collate(batch: Sequence[tuple[Arrays, Arrays]]) -> tuple[Arrays, Arrays]:
    import torch

    def convert(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: convert(each) for name, each in value.items()}
        if isinstance(value, list):
            return [convert(each) for each in value]
        return value if value.dtype == object else torch.from_numpy(value)

    context, steps = pad(batch)
    return convert(context), convert(steps)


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


def _root(root: Path, split: str | None) -> Path:
    if (root / "_meta").is_dir():
        root /= STREAM
    if split is not None:
        root /= split
    if not root.exists():
        raise FileNotFoundError(f"there are no record files under {root}")
    return root


def _walk(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    inside = sorted(each for each in path.iterdir() if not each.name.startswith(("_", ".")))
    return [found for each in inside for found in _walk(each)]


def _day(value: object, what: str) -> date:
    with contextlib.suppress(ValueError):
        if str(day := date.fromisoformat(str(value))) == str(value):
            return day
    raise ValueError(f'{what}: expected a day such as "2026-12-25", got {value!r}')


def _day_of(path: Path) -> date:
    days = [name[3:] for name in path.parent.parts if name.startswith("dt=")]
    if not days:
        raise ValueError(f"{path}: `since` and `until` need a dt= folder in the path; it has none")
    return _day(days[-1], f"{path}: its dt= folder")


def _usable_index(path: Path) -> Path | None:
    for folder in path.resolve().parents:
        index = folder / "_meta" / STREAM / "index" / (path.name + ".idx")
        if index.is_file():
            with index.open() as lines:
                # The tfrecord package fails on an index of one line.
                return index if len(list(itertools.islice(lines, 2))) == 2 else None
    return None


def _share(path: Path, number: int, shard: tuple[int, int]) -> Iterator[bytes]:
    """An index divides its file among the readers. Other files are dealt out whole."""
    turn = (shard[0] + number) % shard[1]
    records: Iterable[memoryview] = ()
    if index := _usable_index(path):
        records = reader.tfrecord_iterator(str(path), str(index), (turn, shard[1]))
    elif turn == 0:
        compression = "gzip" if path.suffix == ".gz" else None
        records = reader.tfrecord_iterator(str(path), compression_type=compression)
    return map(bytes, records)  # a copy, since the package uses its buffer again


def _shuffled(records: Iterable[bytes], size: int, chance: random.Random) -> Iterator[bytes]:
    held: list[bytes] = []
    for record in records:
        held.append(record)
        if len(held) > size:
            at = chance.randrange(len(held))
            held[at], held[-1] = held[-1], held[at]
            yield held.pop()
    chance.shuffle(held)
    yield from held


def _values(feature: Feature, stored: Any) -> list[Any]:
    kind = stored.WhichOneof("kind")
    if kind not in (feature.kind, None):
        raise ValueError(f"{feature.name}: expected {feature.kind}, got {kind}")
    return list(getattr(stored, feature.kind).value)


def _sequence_rows(feature: Feature, lists: Any) -> list[list[Any]]:
    return [_values(feature, step) for step in lists[feature.name].feature]


def _flat_rows(feature: Feature, found: Any) -> list[list[Any]]:
    values = _values(feature, found[feature.name])
    if not feature.is_ragged:
        return [values[at : at + feature.width] for at in range(0, len(values), feature.width)]
    lengths = found[feature.name + "_lengths"].int64_list.value
    if sum(lengths) != len(values) or min(lengths, default=0) < 0:
        raise ValueError(f"{feature.name}: its steps' lengths do not fit its values")
    ends = itertools.accumulate(lengths, initial=0)
    return [values[start:end] for start, end in itertools.pairwise(ends)]


def _checked(feature: Feature, values: list[Any]) -> list[Any]:
    if len(values) % feature.width if feature.is_ragged else len(values) != feature.width:
        raise ValueError(
            f"{feature.name}: {len(values)} values do not fit the shape {list(feature.shape)}"
        )
    return values


def _array(feature: Feature, values: list[Any]) -> Any:
    return np.array(_checked(feature, values), _DTYPES[feature.kind]).reshape(feature.shape)


def _context_value(feature: Feature, found: Any) -> Any:
    is_present = feature.name in found
    values = _values(feature, found[feature.name]) if is_present else []
    is_value = values or (is_present and feature.is_ragged)
    if not is_value and feature.default is None and not feature.is_ragged:
        raise ValueError(f"{feature.name}: a record lacks it; leave it out with `without`")
    return _array(feature, values if is_value else feature.default or [])


def _step_values(feature: Feature, rows: list[list[Any]], length: int) -> Any:
    if not rows and feature.default is not None:
        rows = [feature.default] * length
    if len(rows) != length:
        raise ValueError(f"{feature.name}: it has {len(rows)} steps, but the record has {length}")
    if feature.is_ragged:
        return [_array(feature, row) for row in rows]
    values = [_checked(feature, row) for row in rows]
    return np.array(values, _DTYPES[feature.kind]).reshape(length, *feature.shape)


def _is_window(context: Arrays) -> bool:
    """A part that `max_steps` cut may have the right length. Other writers give no reason."""
    has_reason = context["seqd_closed_by"].item() in (b"window", b"")
    return has_reason and int(context["seqd_length"]) == WINDOW


def _checked_window(parsed: tuple[Arrays, Arrays]) -> tuple[Arrays, Arrays]:
    context, _ = parsed
    if not _is_window(context):
        length, reason = context["seqd_length"], context["seqd_closed_by"].item()
        raise ValueError(f"{_NO_WINDOW} {length} and {reason!r}")
    return parsed


def _stack(feature: Feature, values: list[Any]) -> Any:
    return values if feature.is_ragged else np.stack(values)


def _pad(feature: Feature, sequences: list[Any]) -> Any:
    if feature.is_ragged:
        return sequences
    if all(len(steps) == WINDOW for steps in sequences):
        return np.stack(sequences)
    shape = (len(sequences), max(map(len, sequences)), *feature.shape)
    padded = np.full(shape, b"" if feature.kind == BYTES else 0, _DTYPES[feature.kind])
    for row, steps in zip(padded, sequences, strict=True):
        row[: len(steps)] = steps
    return padded
