"""Reads seqd's output with TensorFlow.

TensorFlow reads some damaged files without complaint, so every read also walks the framing here
and requires the same records."""

import struct
import subprocess
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import tensorflow as tf


@dataclass
class Record:
    raw: bytes
    context: dict  # name: values
    steps: dict  # name: the values of each step

    def __getitem__(self, name):
        """A scalar context feature's value, or a scalar step feature's values. Bytes are text."""
        if name in self.context:
            return _scalar(self.context[name])
        return [_scalar(step) for step in self.steps[name]]


def _scalar(feature_values):
    (value,) = feature_values
    return value.decode() if isinstance(value, bytes) else value


def values(feature):
    kind = feature.WhichOneof("kind")
    return list(getattr(feature, kind).value) if kind else []


def parse(raw):
    example = tf.train.SequenceExample.FromString(raw)
    lists = example.feature_lists.feature_list
    return Record(
        raw,
        {name: values(feature) for name, feature in example.context.feature.items()},
        {name: [values(step) for step in steps.feature] for name, steps in lists.items()},
    )


def files(folder):
    """Every file, dot-files too, as TensorFlow's globs would find them."""
    return sorted(path for path in Path(folder).rglob("*") if path.is_file())


def zstd(data, *flags):
    # The program, because Python's zstandard can crash once TensorFlow is loaded.
    return subprocess.run(
        ["zstd", "-c", *flags], input=data, capture_output=True, check=True
    ).stdout


def decompress(path):
    data = path.read_bytes()
    if path.suffix == ".zst":
        return zstd(data, "-d")
    if path.suffix == ".gz":
        member = zlib.decompressobj(wbits=31)
        data = member.decompress(data)
        assert member.eof, f"{path} is cut short"
        assert not member.unused_data, f"{path} has more than one gzip member"
    return data


def unframe(data):
    records, at = [], 0
    while at < len(data):
        (size,) = struct.unpack_from("<Q", data, at)
        records.append(data[at + 12 : at + 12 + size])
        at += size + 16
    assert at == len(data), "the last record is cut short"
    return records


def _read_by_tensorflow(paths, compression=""):
    dataset = tf.data.TFRecordDataset([str(path) for path in paths], compression)
    return [raw for batch in dataset.batch(4096).as_numpy_iterator() for raw in batch]


def read_raw(paths):
    """The serialised records of files that share one compression."""
    if not paths:
        return []
    contents = [decompress(path) for path in paths]
    assert all(contents), "a file is empty"
    if paths[0].suffix == ".zst":
        with tempfile.NamedTemporaryFile() as plain:
            plain.write(b"".join(contents))
            plain.flush()
            records = _read_by_tensorflow([plain.name])
    else:
        records = _read_by_tensorflow(paths, "GZIP" if paths[0].suffix == ".gz" else "")
    assert records == [raw for content in contents for raw in unframe(content)]
    return records


def read(paths):
    return [parse(raw) for raw in read_raw(paths)]
