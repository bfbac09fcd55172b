"""Batches of records for PyTorch, divided among workers and ranks.

Records are counted first, and laid end to end. Each rank takes an equal stretch of them, and each
of its workers a stretch of whole batches. So nobody has to agree on anything while reading.
"""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
import torch.distributed
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from seqd import _shares
from seqd._arrays import for_arrays, to_arrays
from seqd._batches import Piece, count_records, open_records, read_batches
from seqd._features import Schema
from seqd._files import Day, File, Paths

__all__ = ["loader"]

Others = Literal["refuse", "skip", "pad"]

# The records that are read at a time.
_CHUNK_ROWS = 1024
_WINDOW_COLUMNS = ["seqd_length", "seqd_closed_by", "seqd_schema_version"]


def loader(
    path: Paths,
    batch_size: int,
    *,
    split: str | None = None,
    since: Day | None = None,
    until: Day | None = None,
    columns: Sequence[str] | None = None,
    shuffle: int = 0,
    seed: int | None = None,
    others: Others = "refuse",
    window: int | None = None,
    drop_last: bool = False,
    rank: int | None = None,
    world_size: int | None = None,
    **options: Any,
) -> "DataLoader[Any]":
    """Gives a `DataLoader` of `(context, steps)` batches.

    Steps are padded with zeros or b"" to the longest sequence of the batch, and
    `context["seqd_length"]` tells data from padding. Numbers and times are tensors, text and bytes
    are NumPy arrays of `bytes`, and features that vary in size are lists.

    Under `torch.distributed` every rank must call it, since rank 0 lists the files for all. No
    record is read twice, and each rank gets equally many records and batches.

    Args:
        path: As for `seqd.read`, like `split`, `since`, `until` and `columns`.
        batch_size: The records in a batch. One batch of an epoch may have fewer.
        shuffle: The size of a shuffle buffer, in records. The files are then shuffled too, anew in
            each epoch. A rank keeps its share until `loader.dataset.set_epoch(n)` is called.
        seed: Makes the shuffle repeatable. Without it, `torch.manual_seed` does.
        others: What becomes of a record that is no window, in a stream that has windows.
            Snapshots, from `_served`, are always padded.
        window: The steps of a window, if `window.steps` was changed within the latest version.
        drop_last: Leaves out the batch that has fewer records.
        rank: With `world_size`, the share to read, in place of asking `torch.distributed`. Each
            process must then see the same files, and have the same `seed`.
        options: For the `DataLoader`, such as `num_workers`.
    """
    if batch_size < 1 or shuffle < 0:
        raise ValueError("batch_size must be 1 or more, and shuffle 0 or more")
    if shuffle is True:  # a DataLoader's spelling, which would be a buffer of one record
        raise ValueError("shuffle: expected the size of a buffer, such as 1000, not True")
    if window is not None and window < 1:
        raise ValueError(f"window: expected 1 or more steps, got {window}")
    if others not in ("refuse", "skip", "pad"):
        raise ValueError(f'others: expected "refuse", "skip" or "pad", got {others!r}')

    def make_plan() -> _Plan:
        files, schema = open_records(path, split, since, until)
        if window and not schema.window:
            raise ValueError("window: these are snapshots, or the latest version has no `window`")
        schema = replace(schema, window=window, is_window_given=True) if window else schema
        schema = _for_tensors(schema, columns, others)
        count = (
            functools.partial(_count_windows, schema) if _skips(schema, others) else count_records
        )
        return _Plan([Piece(file, 0, count(file)) for file in files], schema, seed or 0)

    if rank is None and world_size is None and _is_distributed():
        rank, world_size = torch.distributed.get_rank(), torch.distributed.get_world_size()
        plan = _from_first_rank(make_plan)
    else:
        rank, world_size = (0, 1) if rank is None and world_size is None else (rank, world_size)
        if rank is None or world_size is None or not 0 <= rank < world_size:
            raise ValueError("give both rank and world_size, with 0 <= rank < world_size")
        plan = make_plan()

    share = _shares.count(plan.pieces) // world_size
    size = share - share % batch_size if drop_last else share
    batches = _Batches(plan, rank * share, size, batch_size, shuffle, seed, others)
    if seed is not None:
        options.setdefault("generator", torch.Generator().manual_seed(seed))
    collate = functools.partial(_to_tensors, plan.schema)
    return DataLoader(batches, batch_size=None, collate_fn=collate, **options)


class _Plan(NamedTuple):
    """What all ranks must agree on."""

    pieces: list[Piece]
    schema: Schema
    seed: int


def _is_distributed() -> bool:
    return bool(torch.distributed.is_available() and torch.distributed.is_initialized())


def _from_first_rank(make_plan: Any) -> _Plan:
    """A failure is passed on too, or the other ranks would wait for ever."""
    outcome: list[Any] = [None]
    if torch.distributed.get_rank() == 0:
        try:
            outcome[0] = make_plan()
        except Exception as error:
            outcome[0] = error
    torch.distributed.broadcast_object_list(outcome)
    if isinstance(outcome[0], _Plan):
        return outcome[0]
    raise outcome[0]


def _for_tensors(schema: Schema, columns: Sequence[str] | None, others: Others) -> Schema:
    schema = replace(schema, window=0) if others == "pad" else schema
    return for_arrays(schema, columns, _WINDOW_COLUMNS if schema.window else ())


def _to_tensors(schema: Schema, batch: pa.RecordBatch) -> Any:
    return to_arrays(schema, batch, torch.from_numpy)


def _skips(schema: Schema, others: Others) -> bool:
    return others == "skip" and schema.window > 0


def _are_windows(schema: Schema, chunk: pa.RecordBatch) -> pa.Array:
    """A part that `max_steps` cut may have the right length. Other writers give no reason."""
    if not schema.is_window_given:
        _check_window_is_current(schema, chunk)
    has_reason = pc.is_in(chunk["seqd_closed_by"], pa.array([b"window", b""]))
    return pc.and_(has_reason, pc.equal(chunk["seqd_length"], schema.window))


def _check_window_is_current(schema: Schema, chunk: pa.RecordBatch) -> None:
    """`window.steps` can change within a version, whose stored schema keeps the first value."""
    is_latest = pc.equal(chunk["seqd_schema_version"], schema.version)
    is_window = pc.equal(chunk["seqd_closed_by"], b"window")
    for length in chunk["seqd_length"].filter(pc.and_(is_latest, is_window)).unique().to_pylist():
        if length != schema.window:
            raise ValueError(
                f"`window.steps` was changed from {schema.window} to {length} within version "
                f"{schema.version}; say which windows to read, as with window={length}"
            )


def _read_windows(schema: Schema, file: File) -> Iterator[pa.RecordBatch]:
    for chunk in read_batches([Piece(file)], schema, _CHUNK_ROWS):
        yield chunk.filter(_are_windows(schema, chunk))


def _count_windows(schema: Schema, file: File) -> int:
    return sum(map(len, _read_windows(schema.select(_WINDOW_COLUMNS), file)))


def _read_piece(schema: Schema, piece: Piece, others: Others) -> Iterator[pa.RecordBatch]:
    """If other records are skipped, the piece counts only windows."""
    if _skips(schema, others):
        _, start, stop = piece
        for chunk in _read_windows(schema, piece.file):
            yield chunk[max(start, 0) : stop]
            start, stop = start - len(chunk), stop - len(chunk)
            if stop <= 0:
                return
        raise ValueError(f"{piece.file.path} has lost records since they were counted")
    for chunk in read_batches([piece], schema, _CHUNK_ROWS):
        if schema.window and _are_windows(schema, chunk).false_count:
            raise ValueError(
                f"{piece.file.path}: a record is not a window of {schema.window} steps: it is from "
                '_incomplete, or from before `window` was set as it is. Pass others="skip" or "pad"'
            )
        yield chunk


@dataclass(eq=False)
class _Batches(IterableDataset):
    """One rank's share: `size` records, from number `start` on. Each worker has a copy."""

    plan: _Plan
    start: int
    size: int
    batch_size: int
    shuffle: int
    seed: int | None
    others: Others

    def __post_init__(self) -> None:
        self._epoch = torch.zeros((), dtype=torch.int64).share_memory_()
        self._passes = 0

    def set_epoch(self, epoch: int) -> None:
        """Deals the records out to the ranks anew. Every rank must give the same number."""
        self._epoch.fill_(epoch)

    def __len__(self) -> int:
        return -(-self.size // self.batch_size)

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        worker = get_worker_info()
        number, count = (worker.id, worker.num_workers) if worker else (0, 1)
        pieces, seed = self.plan.pieces, self._seed_of_pass()
        if self.shuffle:
            dealing = np.random.default_rng([self.plan.seed % 2**64, int(self._epoch)])
            pieces = _shares.shuffled(pieces, dealing)
        pieces = _shares.cut(pieces, self.start, self.start + self.size)
        if self.shuffle:
            pieces = _shares.shuffled(pieces, np.random.default_rng(seed))
        start, stop = (len(self) * each // count * self.batch_size for each in (number, number + 1))

        schema = self.plan.schema
        large = schema.to_arrow(large=True)  # a shuffle buffer may hold more than 2 GiB
        chunks = (
            chunk.cast(large)
            for piece in _shares.cut(pieces, start, stop)
            for chunk in _read_piece(schema, piece, self.others)
        )
        chance = np.random.default_rng([*seed, self.start + start])
        return _shares.rebatch(chunks, self.batch_size, self.shuffle, chance)

    def _seed_of_pass(self) -> list[int]:
        """It is the same in all of a rank's workers, and new in each pass over the loader.

        New workers get a new seed from the loader. Persistent ones keep theirs, but count passes.
        """
        self._passes += 1
        if worker := get_worker_info():
            return [worker.seed - worker.id, self._passes]
        drawn = int(torch.randint(2**62, ())) if self.seed is None else self.seed % 2**64
        return [drawn, self._passes]
