"""The readers that `seqd spec` prints for stream `s`, and records to give them."""

import importlib.util
import subprocess

import tensorflow as tf

from harness.apart import Apart
from harness.common import SEQD, ndjson

REFUSALS = (ValueError, tf.errors.InvalidArgumentError)


def spec(server, *flags, program=SEQD):
    command = [program, "spec", "-c", server.config, "--stream", "s", *flags]
    done = subprocess.run(command, cwd=server.folder, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def reader_of(server, target="tf", *flags, program=SEQD):
    path = server.folder / (f"{target}_reader.py" if program == SEQD else f"{target}_other.py")
    path.write_text(spec(server, "--for", target, *flags, program=program))
    if target == "torch":
        return Apart(path)
    found = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(found)
    found.loader.exec_module(module)
    return module


def publish(serve, settings, sent, **output):
    server = serve({**settings, "output": {"shards": 1, **output}})
    add(server, sent)
    return server


def add(server, sent):
    server.send(ndjson(sent))
    server.flush(close_all=True)


def restart(server, settings):
    server.stop()
    server.configure(settings)
    server.start()


def plain(value):
    """Tensors and arrays as Python's own values."""
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, tf.RaggedTensor):
        return value.to_list()
    value = value.numpy() if hasattr(value, "numpy") else value
    return value if isinstance(value, bytes) else value.tolist()


def batch(reader, folder, **options):
    """All records in one batch, context and steps together."""
    if isinstance(reader, Apart):
        context, steps = reader.pad(reader.read(reader.files(folder, **options)))
    else:
        ((context, steps),) = reader.dataset(folder, 1000, **options)
    return plain(context | steps)


def by_key(columns, name):
    return dict(zip(columns["id"], columns[name], strict=True))


def example(**features):
    message = tf.train.Example()
    for name, values in features.items():
        kind = {int: "int64_list", float: "float_list", bytes: "bytes_list"}[type(values[0])]
        getattr(message.features.feature[name], kind).value.extend(values)
    return message.SerializeToString()


def write_records(path, raws):
    with tf.io.TFRecordWriter(str(path)) as writer:
        for raw in raws:
            writer.write(raw)
    return path
