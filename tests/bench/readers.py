"""Reads a folder of clicks once, with one reader, and prints what it saw and the CPU that it took.

Usage: readers.py READER FOLDER, with any generated reader in the working folder.

Each reader imports its libraries and gives a function, and only that is timed: it lists the files,
sets up its pipeline, and yields the feature names, lengths and `dwell_ms` values of each batch.
"""

import importlib
import json
import os
import runpy
import sys
import time
from pathlib import Path

BATCH = 256


def from_pairs(batches):
    for context, steps in batches:
        yield {*context, *steps}, context["seqd_length"].numpy(), steps["dwell_ms"].numpy()


def tf_data():
    """One dense parse for each batch, with no check or default. A parallel map would take
    slightly more CPU."""
    import tensorflow as tf

    texts = ["session_id", "locale", "seqd_closed_by"]
    numbers = ["seqd_length", "seqd_session", "seqd_part", "seqd_schema_version"]
    context = {name: tf.io.FixedLenFeature([], tf.string) for name in texts}
    context |= {name: tf.io.FixedLenFeature([], tf.int64) for name in numbers}
    types = {"event": tf.string, "category": tf.string, "price": tf.float32}
    types |= dict.fromkeys(["ts", "item_id", "dwell_ms"], tf.int64)
    steps = {name: tf.io.FixedLenSequenceFeature([], dtype) for name, dtype in types.items()}

    @tf.autograph.experimental.do_not_convert
    def parse(records):
        return tf.io.parse_sequence_example(records, context, steps)[:2]

    def read(folder):
        paths = sorted(map(str, Path(folder).glob("dt=*/*.tfrecord")))
        batches = tf.data.TFRecordDataset(paths).batch(BATCH)
        return from_pairs(batches.map(parse))

    return read


def generated_tf():
    dataset = runpy.run_path("tf_reader.py")["dataset"]
    return lambda folder: from_pairs(dataset(folder, BATCH))


def generated_torch():
    dataset = runpy.run_path("torch_reader.py")["dataset"]
    return lambda folder: from_pairs(dataset(folder, BATCH))


def seqd_read():
    import pyarrow.compute

    import seqd

    # seqd and pyarrow import these at their first use, and pandas if it is there.
    for name in ("fsspec", "yaml", "seqd._batches"):
        importlib.import_module(name)
    pyarrow.array([0]).to_numpy()

    def read(folder):
        for batch in seqd.read(folder, batch_size=BATCH):
            lists = batch["dwell_ms"]
            lengths = pyarrow.compute.list_value_length(lists)
            yield set(batch.schema.names), lengths.to_numpy(), lists.flatten().to_numpy()

    return read


def seqd_loader():
    import seqd.torch

    return lambda folder: from_pairs(seqd.torch.loader(folder, BATCH))


def cpu_seconds():
    """Of all threads, and of any workers that have ended."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def main(reader, folder):
    read = globals()[reader]()
    steps = dwell_ms = 0
    features = set()
    started = cpu_seconds()
    for names, lengths, values in read(folder):
        features |= names
        steps += int(lengths.sum())
        dwell_ms += int(values.sum())
    seen = {"steps": steps, "dwell_ms": dwell_ms, "features": sorted(features)}
    print(json.dumps({"cpu_s": cpu_seconds() - started, "seen": seen}))


main(*sys.argv[1:])
