"""A folder to run `seqd import` in, and the inputs that several tests of it share."""

import io
import json
import wave

import numpy as np

from harness import records
from harness.common import (
    ndjson,
    seqd,
    stream,
)

COMMAND = ["import", "-c", "seqd.yaml", "--stream", "s"]


def written_files(folder):
    """All but the erase lock, which is empty and stays."""
    return [path for path in records.files(folder) if path.name != "erase.lock"]


class Folder:
    """Where imports into stream `s` run."""

    def __init__(self, path):
        self.path = path
        self.output_dir = path / "data/out"
        self.configure(stream())

    def configure(self, settings, **top_level):
        config = {"streams": {"s": settings}, **top_level}
        (self.path / "seqd.yaml").write_text(json.dumps(config))

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(ndjson(content) if isinstance(content, list) else content)
        return name

    def run(self, *arguments, **options):
        return seqd(*COMMAND, *arguments, cwd=self.path, **options)

    def load(self, *arguments, **options):
        """Imports, and returns the summary."""
        result = self.run(*arguments, **options)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    def refuse(self, *arguments, status=1):
        """Fails to import, and returns the message."""
        result = self.run(*arguments)
        assert (result.returncode, result.stdout) == (status, ""), result.stderr
        assert written_files(self.path / "data") == []
        return result.stderr.removesuffix("\n")

    def files(self, under="s"):
        return records.files(self.output_dir / under)

    def records(self, key="id", under="s"):
        """By key, and then as they were written."""
        return sorted(records.read(self.files(under)), key=lambda record: record[key])

    def table(self, *names):
        return [tuple(record[name] for name in names) for record in self.records()]

    def snapshot(self):
        paths = written_files(self.output_dir)
        return {str(path.relative_to(self.output_dir)): path.read_bytes() for path in paths}


def wav(samples):
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(np.array(samples, "<i2").tobytes())
    return content.getvalue()


SPEECH = {
    "session_key": "id",
    "audio": {"feature": "wave", "sample_rate": 8000, "channels": 1},
    "context": {"label": "int64", "speaker": "string"},
    "steps": {"wave": {"type": "float", "shape": [160]}},
}
NAME_FIELDS = ["--name-fields", "{label}_{speaker}_{take}"]


def samples_of(record):
    padded = np.array(record.steps["wave"]).ravel()
    return padded[: len(padded) - record["wave_padding"]]


# From a small process, since a child's peak starts at the size of its parent.
MEASURE = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(status, usage.ru_maxrss * 1024, open("/proc/self/io").read().split()[3])
"""
