"""Turns an Arrow batch into the `(context, steps)` that the generated PyTorch reader gives.

The loader's batches and the client's live records both come from here, so that a model's input is
the same in training and in serving. It needs no PyTorch.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc  # pyarrow would import it on first use, and slow that request

from seqd._features import Feature, Schema

Wrap = Callable[[Any], Any]


def for_arrays(schema: Schema, columns: Sequence[str] | None, needed: Sequence[str] = ()) -> Schema:
    """Types become those that are stored. The length and `needed` are always among the columns."""
    stored = {"string": "bytes", "timestamp": "int64"}
    features = {
        name: each._replace(type=stored.get(each.type, each.type))
        for name, each in schema.columns.items()
    }
    features.setdefault("seqd_length", Feature("seqd_length", False, "int64", (), (0,)))
    schema = replace(schema, columns=features)
    if columns is None:
        return schema
    return schema.select([*schema.select(columns).columns, "seqd_length", *needed])


def to_arrays(
    schema: Schema, batch: pa.RecordBatch, wrap: Wrap = np.asarray
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Converts the columns that the batch has.

    Each array of numbers goes through `wrap`, and only then is a ragged one divided. So its pieces
    share one tensor's storage, and pass from a worker as one.
    """
    context, steps = {}, {}
    for name, column in zip(batch.column_names, batch.columns, strict=True):
        feature = schema.columns[name]
        if column.null_count:
            raise ValueError(
                f"{feature.name!r}: a record lacks it, and it has no default; "
                "leave it out with `columns`, or use seqd.read, which gives null"
            )
        if feature.is_step:
            steps[feature.name] = _convert_steps(feature, column, wrap)
        else:
            context[feature.name] = _convert_cells(feature, column, wrap)
    return context, steps


def _convert_steps(feature: Feature, column: pa.Array, wrap: Wrap) -> Any:
    lengths = pc.list_value_length(column).to_numpy()
    if feature.is_ragged:
        return _split(_convert_cells(feature, column.flatten(), wrap), lengths)
    values = _to_numpy(column.flatten(), feature.shape)
    is_data = np.arange(lengths.max()) < lengths[:, None]
    padding = b"" if values.dtype == object else 0
    padded = np.full((*is_data.shape, *feature.shape), padding, values.dtype)
    padded[is_data] = values
    return _wrap_numbers(padded, wrap)


def _convert_cells(feature: Feature, cells: pa.Array, wrap: Wrap) -> Any:
    # The copy is for the caller, who may write to an array.
    if not feature.is_ragged:
        return _wrap_numbers(_to_numpy(cells, feature.shape).copy(), wrap)
    values = _wrap_numbers(_to_numpy(cells.flatten(), feature.shape[1:]).copy(), wrap)
    return _split(values, pc.list_value_length(cells).to_numpy())


def _to_numpy(array: pa.Array, shape: tuple[int, ...]) -> Any:
    for _ in shape:
        array = array.flatten()
    return array.to_numpy(zero_copy_only=False).reshape(-1, *shape)


def _wrap_numbers(values: Any, wrap: Wrap) -> Any:
    return values if values.dtype == object else wrap(values)


def _split(values: Any, lengths: Any) -> list[Any]:
    ends = itertools.accumulate(lengths.tolist(), initial=0)
    return [values[start:end] for start, end in itertools.pairwise(ends)]
