"""`seqd.Layout`. What it needs is imported when one is made, so that a sender can do without."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from seqd._files import Path

Arrays = tuple[dict[str, Any], dict[str, Any]]


class Layout:
    """Turns the records of live sessions into the batches of `seqd.torch.loader`, in NumPy arrays.

    A record does not say what shapes its features have, so they come from the stream's schemas.
    These are read once: a model keeps its inputs when the server goes on to a later version.
    Threads may share a layout. It needs NumPy and pyarrow, but not PyTorch.

    Args:
        path: The stream's folder, `<output_dir>/<stream>`, or an fsspec URL of it. Only
            `<output_dir>/_meta/<stream>/schemas` has to exist.
        columns: The features to give, beside `seqd_length`. The default is all, but for required
            context that has not arrived, such as a label.

    Raises:
        FileNotFoundError: There are no schemas there.
    """

    def __init__(self, path: Path, columns: Sequence[str] | None = None) -> None:
        from seqd._arrays import for_arrays
        from seqd._batches import ALL, open_schema

        schema = for_arrays(open_schema(path).for_snapshots(), columns)
        self._schema = replace(schema, version=ALL)  # so no record's version is too late
        self._are_columns_given = columns is not None

    def parse(self, records: Sequence[bytes]) -> Arrays:
        """Gives `(context, steps)` for one or more serialised records, as one padded batch.

        Raises:
            ValueError: A record does not fit the schema, or lacks one of `columns`.
        """
        from seqd._arrays import to_arrays
        from seqd._batches import parse_batch

        if isinstance(records, bytes) or not records:
            raise ValueError("records: expected a list of one or more serialised records")
        batch = parse_batch(records, self._schema)
        if not self._are_columns_given:
            context = [name for name, each in self._schema.columns.items() if not each.is_step]
            batch = batch.drop_columns([name for name in context if batch[name].null_count])
        return to_arrays(self._schema, batch)
