"""`seqd.read`. What it needs is imported when it is called, so that a sender can do without."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa

    from seqd._files import Day, Paths


def read(
    path: Paths,
    split: str | None = None,
    since: Day | None = None,
    until: Day | None = None,
    columns: Sequence[str] | None = None,
    *,
    batch_size: int = 4096,
) -> pa.RecordBatchReader:
    """Streams records as Arrow batches, with one row for each record.

    A context feature is a column, and a step feature is a list column with one item for each step.
    Types, shapes and the defaults of older versions come from the stream's schemas in `_meta`.
    Records that have none are read twice: first to see which features they have.

    Args:
        path: A folder, a file, an fsspec URL of either, or a list of them. It is listed at once.
        split: One name of the stream's `output.split`.
        since: The first day of `dt` to read, as "2026-12-25" or a date.
        until: The last day to read.
        columns: The features to give, in this order. The default is all.
        batch_size: The most rows in a batch. A batch also ends at 16 MiB.

    Raises:
        FileNotFoundError: There is no record file there.
        ValueError: A file is damaged or cut short, or a record does not fit the schema. The message
            names the file and the offset. It may come while the batches are read.
    """
    import pyarrow as pa

    from seqd._batches import Piece, open_records, read_batches

    files, schema = open_records(path, split, since, until)
    if columns is not None:
        schema = schema.select(columns)
    batches = read_batches(map(Piece, files), schema, batch_size)
    return pa.RecordBatchReader.from_batches(schema.to_arrow(), batches)
