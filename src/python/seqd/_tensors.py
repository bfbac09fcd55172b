"""Turns an Arrow batch into the `(context, steps)` that the generated PyTorch reader gives."""

import itertools
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from seqd._features import Feature, Schema

Tensors = dict[str, Any]


def to_tensors(schema: Schema, batch: pa.RecordBatch) -> tuple[Tensors, Tensors]:
    context: Tensors = {}
    steps: Tensors = {}
    for feature, column in zip(schema.columns.values(), batch.columns, strict=True):
        if column.null_count:
            raise ValueError(
                f"{feature.name!r}: a record lacks it, and it has no default; "
                "leave it out with `columns`, or use seqd.read, which gives null"
            )
        if feature.is_step:
            steps[feature.name] = _convert_steps(feature, column)
        else:
            context[feature.name] = _convert_cells(feature, column)
    return context, steps


def _convert_steps(feature: Feature, column: pa.Array) -> Any:
    lengths = column.value_lengths().to_numpy()
    if feature.is_ragged:
        return _split(_convert_cells(feature, column.flatten()), lengths)
    values = _to_numpy(column.flatten(), feature.shape)
    is_data = np.arange(lengths.max()) < lengths[:, None]
    padding = b"" if values.dtype == object else 0
    padded = np.full((*is_data.shape, *feature.shape), padding, values.dtype)
    padded[is_data] = values
    return _to_tensor(padded)


def _convert_cells(feature: Feature, cells: pa.Array) -> Any:
    # The copy is for PyTorch, which may write to a tensor.
    if not feature.is_ragged:
        return _to_tensor(_to_numpy(cells, feature.shape).copy())
    values = _to_tensor(_to_numpy(cells.flatten(), feature.shape[1:]).copy())
    return _split(values, cells.value_lengths().to_numpy())


def _to_numpy(array: pa.Array, shape: tuple[int, ...]) -> Any:
    for _ in shape:
        array = array.flatten()
    return array.to_numpy(zero_copy_only=False).reshape(-1, *shape)


def _to_tensor(values: Any) -> Any:
    return values if values.dtype == object else torch.from_numpy(values)


def _split(values: Any, lengths: Any) -> list[Any]:
    ends = itertools.accumulate(lengths.tolist(), initial=0)
    return [values[start:end] for start, end in itertools.pairwise(ends)]
