"""Runs the C reader over files: to count their records, to survey them, and to make batches."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from seqd import _records
from seqd._features import Feature, Schema
from seqd._files import Day, File, Origin, Path, Paths, find_files
from seqd._meta import find_metas, make_meta_finder
from seqd._versions import read_versions

ALL = sys.maxsize


class Piece(NamedTuple):
    """A file's records from number `start` up to `stop`, counted from 0."""

    file: File
    start: int = 0
    stop: int = ALL


def open_records(
    paths: Paths, split: str | None, since: Day | None, until: Day | None
) -> tuple[list[File], Schema]:
    """Finds the files and their schema. The files come first, so that none is newer than it."""
    files = find_files(paths, split, since, until)
    metas = find_metas(files)
    streams = sorted({meta.stream for meta in metas})
    if len(streams) > 1:
        raise ValueError(f"these files are of several streams; read one at a time: {streams}")
    texts = {path: text for meta in metas for path, text in meta.read_schemas().items()}
    counted = {file.path: file for meta, some in metas.items() for file in meta.add_counts(some)}
    files = [counted.get(file.path, file) for file in files]
    if not texts:
        return files, _survey(files)
    schema = read_versions(texts)
    served = sum(meta.is_served(file) for meta, some in metas.items() for file in some)
    if served == len(files):
        return files, schema.for_snapshots()
    return files, schema.with_request() if served else schema


def open_schema(path: Path) -> Schema:
    """Finds the schema of a stream's folder, which need not have records or even exist."""
    origin = Origin(os.fspath(path))
    origin.system.invalidate_cache()
    meta = make_meta_finder()(origin.system, origin.path.rstrip("/"))
    if not (texts := meta.read_schemas() if meta else None):
        raise FileNotFoundError(
            f"there are no schemas for {path}: expected <output_dir>/<stream>, where "
            "<output_dir>/_meta/<stream>/schemas has them"
        )
    return read_versions(texts)


def count_records(file: File) -> int:
    if file.is_as_listed:
        return file.listed
    with _open(file) as records:
        return _records.advance(records, ALL)


def read_batches(
    pieces: Iterable[Piece], schema: Schema, batch_size: int
) -> Iterator[pa.RecordBatch]:
    """A batch may span files, and none is empty. The arguments are checked before the first."""
    if batch_size < 1:
        raise ValueError(f"batch_size: expected 1 or more, got {batch_size}")
    builder = _new_builder(schema, batch_size)
    arrow_schema = schema.to_arrow()
    arrays = _fill(builder, pieces)
    return filter(len, (pa.record_batch(_Exported(arrow_schema, each)) for each in arrays))


def parse_batch(records: Iterable[bytes], schema: Schema) -> pa.RecordBatch:
    """Makes one batch of serialised records."""
    builder = _new_builder(schema, ALL)
    for record in records:
        _records.add_record(builder, record)
    return pa.record_batch(_Exported(schema.to_arrow(), _records.finish_batch(builder)))


def _new_builder(schema: Schema, rows_max: int) -> _records.Builder:
    features = [*schema.columns.values(), *schema.hidden]
    return _records.new_builder(features, len(schema.columns), schema.version, rows_max)


def _fill(builder: _records.Builder, pieces: Iterable[Piece]) -> Iterator[object]:
    for file, start, stop in pieces:
        with _open(file) as records:
            position = _records.advance(records, start)
            while position < stop and (
                added := _records.advance(records, stop - position, builder)
            ):
                position += added
                if _records.is_full(builder):
                    yield _records.finish_batch(builder)
        if position < stop < ALL:
            raise ValueError(f"{file.path} has lost records since they were counted")
    yield _records.finish_batch(builder)


@dataclass
class _Exported:
    """Hands an array to pyarrow, by Arrow's PyCapsule interface."""

    schema: pa.Schema
    array: object

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self.schema.__arrow_c_schema__(), self.array


@contextmanager
def _open(file: File) -> Iterator[_records.File]:
    name = file.path.encode(errors="backslashreplace").decode()
    with file.origin.system.open(file.path, "rb") as stream:
        yield _records.open_file(stream, name, file.listed)


def _survey(files: list[File]) -> Schema:
    survey = _records.new_survey()
    for file in files:
        with _open(file) as records:
            _records.advance(records, ALL, survey)
    columns: dict[str, Feature] = {}
    for found in _records.finish_survey(survey):
        name = found[0]
        while name in columns:  # the context, which comes first, has that name too
            name = f"steps.{name}"
        columns[name] = Feature(*found)
    return Schema(columns)
