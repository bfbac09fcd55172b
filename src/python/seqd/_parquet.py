"""Writes records as Parquet."""

import posixpath
import uuid

import pyarrow.parquet as pq
from fsspec.core import url_to_fs

from seqd._batches import ALL
from seqd._files import Day, Paths
from seqd._read import read


def write_parquet(
    paths: Paths,
    out: str,
    split: str | None,
    since: Day | None,
    until: Day | None,
    columns: list[str] | None,
) -> int:
    """Returns the number of rows. The file appears whole or not at all."""
    system, path = url_to_fs(out)
    # If OUT is forgotten after a glob, the last record file stands in its place.
    if system.isdir(path) or (system.exists(path) and system.head(path, 4) not in (b"", b"PAR1")):
        raise FileExistsError(f"{out} exists, and is no Parquet file; name a new file as OUT")
    batches = read(paths, split, since, until, columns, batch_size=ALL)
    folder, name = posixpath.split(path)
    system.makedirs(folder, exist_ok=True)
    unfinished = f"{folder}/.{name}.{uuid.uuid4().hex}"
    rows = 0
    try:
        with (
            system.open(unfinished, "wb") as file,
            pq.ParquetWriter(file, batches.schema, compression="zstd") as writer,
        ):
            for batch in batches:
                writer.write_batch(batch)
                rows += len(batch)
        system.mv(unfinished, path)
    finally:
        if system.exists(unfinished):
            system.rm_file(unfinished)
    return rows
