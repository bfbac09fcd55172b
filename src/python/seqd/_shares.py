"""Divides records among readers, and forms them into batches. It needs no PyTorch."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from seqd._batches import Piece


def count(pieces: Iterable[Piece]) -> int:
    return sum(piece.stop - piece.start for piece in pieces)


def cut(pieces: Iterable[Piece], start: int, stop: int) -> list[Piece]:
    """Gives records `start` up to `stop` of all that the pieces hold, laid end to end."""
    parts = []
    for file, first, end in pieces:
        part = Piece(file, first + max(start, 0), min(first + stop, end))
        if part.start < part.stop:
            parts.append(part)
        start, stop = start - (end - first), stop - (end - first)
    return parts


def shuffled(pieces: Sequence[Piece], chance: np.random.Generator) -> list[Piece]:
    """It starts at any record, so that the cuts fall elsewhere even if there is only one file."""
    mixed = [pieces[index] for index in chance.permutation(len(pieces))]
    total = count(mixed)
    start = int(chance.integers(total or 1))
    return cut(mixed, start, total) + cut(mixed, 0, start)


def rebatch(
    chunks: Iterable[pa.RecordBatch], size: int, shuffle: int, chance: np.random.Generator
) -> Iterator[pa.RecordBatch]:
    """Gives batches of `size` rows but for the last, drawn from `shuffle` rows or more.

    Rows are mixed once twice that many are held, so each is copied only a few times.
    """

    def join(held: list[pa.RecordBatch]) -> pa.RecordBatch:
        rows = pa.concat_batches(held)
        return rows.take(chance.permutation(len(rows))) if shuffle else rows

    held, held_count = [], 0
    for chunk in chunks:
        held.append(chunk)
        held_count += len(chunk)
        if held_count >= 2 * shuffle + size:
            rows, ready = join(held), (held_count - shuffle) // size * size
            yield from (rows.slice(start, size) for start in range(0, ready, size))
            held, held_count = [rows.slice(ready)], held_count - ready
    if held_count:
        rows = join(held)
        yield from (rows.slice(start, size) for start in range(0, held_count, size))
