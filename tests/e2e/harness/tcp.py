"""A client for the TCP protocol, on Google's protobuf and proto/ingest.proto itself."""

import csv
import re
import socket
import struct
import subprocess
import tempfile

import numpy as np
from google.protobuf import descriptor_pb2, message_factory

from harness.common import PATIENCE_S, ROOT


def _load_messages():
    with tempfile.NamedTemporaryFile() as file:
        command = ["protoc-c", f"--descriptor_set_out={file.name}", "ingest.proto"]
        subprocess.run(command, cwd=ROOT / "proto", check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(file.read()).file
    return message_factory.GetMessages(files)


_MESSAGES = _load_messages()
Request, Reply = _MESSAGES["seqd.v1.Request"], _MESSAGES["seqd.v1.Reply"]
PRODUCER = bytes(range(16))


def frame(message):
    return struct.pack(">I", len(message)) + message


def hello(stream="s", token="", producer=PRODUCER):
    fields = {"stream": stream, "token": token, "producer": producer}
    return frame(Request(hello=fields).SerializeToString())


def batch(serial, *chunks):
    return frame(Request(batch={"serial": serial, "chunks": chunks}).SerializeToString())


def column(name, values):
    """Takes a Column's fields, bytes for pcm16, or a list whose first value tells the kind."""
    if isinstance(values, dict):
        return {"name": name, **values}
    if isinstance(values, bytes):
        return {"name": name, "pcm16": values}
    kind = {int: "ints", float: "floats"}.get(type(values[0]), "strings")
    return {"name": name, kind: [v.encode() if isinstance(v, str) else v for v in values]}


def chunk(session, steps=0, context=None, end=False, **columns):
    return {
        "session": session.encode() if isinstance(session, str) else session,
        "steps": steps,
        "columns": [column(*each) for each in columns.items()],
        "context": [column(*each) for each in (context or {}).items()],
        "end": end,
    }


def numbered(serial):
    """A Batch for `stream()`, whose one step holds its serial."""
    return batch(serial, chunk("a", 1, n=[serial]))


class TcpClient:
    def __init__(self, server, greets=True, **fields):
        self.socket = socket.create_connection(("127.0.0.1", server.ports["tcp"]), PATIENCE_S)
        self.file = self.socket.makefile("rb")
        self.local_port = self.socket.getsockname()[1]
        if greets:
            assert self.call(hello(**fields)) == Reply()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.file.close()
        self.socket.close()

    def send(self, *frames):
        self.socket.sendall(b"".join(frames))

    def read(self):
        """The next Reply, or None if the server has closed."""
        prefix = self.file.read(4)
        return Reply.FromString(self.file.read(*struct.unpack(">I", prefix))) if prefix else None

    def call(self, request):
        self.send(request)
        return self.read()

    def expect_stored(self, serials, accepted=1):
        for serial in serials:
            assert self.read() == Reply(serial=serial, accepted=accepted)

    def expect_failure(self, text, retry):
        failure = self.read().failure
        assert text in failure.message
        assert failure.retry == retry
        assert self.read() is None


def imu_config():
    return re.sub(r":847\d", ":0", (ROOT / "config/imu.yaml").read_text())


def read_rows(path):
    with path.open() as file:
        return np.array([list(map(float, row)) for row in list(csv.reader(file))[1:]], np.float32)


def imu_rows(found):
    """The steps of imu.yaml's records, as the rows of the CSV file."""
    names = ["time", "gyroscope", "accelerometer"]
    parts = [np.hstack([record.steps[name] for name in names]) for record in found]
    return np.vstack(parts).astype(np.float32)
