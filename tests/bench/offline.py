"""The rows that need no server: importing a CSV file, and reading the records that this wrote."""

import functools
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from records import count_steps
from servers import Release, Seqd, in_turn
from workloads import CLICK_STREAM, write_click_csv

TESTS = Path(__file__).resolve().parents[1]
ADDED = ["seqd_length", "seqd_session", "seqd_part", "seqd_closed_by", "seqd_schema_version"]
FEATURES = sorted(["session_id", *CLICK_STREAM["context"], *CLICK_STREAM["steps"], *ADDED])


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


@functools.cache
def torch_python():
    """Made only if a row needs it, since that takes micromamba and a large download."""
    return os.environ.get("TORCH_PYTHON") or output_of(TESTS / "torch").strip()


def children_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Clicks:
    """A CSV file of clicks, and a folder for each build that imports it. They last for the run."""

    def __init__(self, parent, rows):
        self._temporary = tempfile.TemporaryDirectory(prefix="bench-", dir=parent)
        self.folder = Path(self._temporary.name)
        self.rows = rows
        self.csv = self.folder / "clicks.csv"
        self.dwell_ms = write_click_csv(self.csv, rows)
        self.config = self.folder / "seqd.yaml"
        self.config.write_text(json.dumps({"streams": {"s": CLICK_STREAM}}))

    def records(self, kind):
        return self.folder / kind.name / "data/out/s"

    def run(self, kind, command, *arguments):
        stream = ["-c", self.config, "--stream", "s"]
        return output_of(kind.program(), command, *stream, *arguments, cwd=self.folder / kind.name)

    def import_rate(self, kind):
        """Rows for each CPU-second, and for each second."""
        shutil.rmtree(self.folder / kind.name, ignore_errors=True)
        (self.folder / kind.name).mkdir()
        cpu_before, started = children_cpu_seconds(), time.monotonic()
        self.run(kind, "import", self.csv)
        cpu_s, wall_s = children_cpu_seconds() - cpu_before, time.monotonic() - started
        stored = count_steps(self.records(kind).glob("*/*"), CLICK_STREAM["steps"])
        if stored != self.rows:
            raise RuntimeError(f"{kind.name} imported {stored} of {self.rows} rows")
        name = f"import {kind.name}"
        return {name: self.rows / cpu_s, f"{name} wall": self.rows / wall_s}

    def duckdb_rate(self):
        command = [sys.executable, Path(__file__).with_name("grouping.py"), self.csv]
        found = json.loads(output_of(*command, cwd=self.folder))
        if found["rows"] != self.rows:
            raise RuntimeError(f"DuckDB grouped {found['rows']} of {self.rows} rows")
        return {
            "import DuckDB": self.rows / found["cpu_s"],
            "import DuckDB wall": self.rows / found["wall_s"],
        }

    def warm_records(self):
        """seqd writes past the page cache, and no reader should pay for filling that."""
        if not self.records(Seqd).exists():
            self.import_rate(Seqd)
        for path in self.records(Seqd).rglob("*.tfrecord"):
            path.read_bytes()

    def inspect_rate(self, kind, command):
        """Steps for each CPU-second, in the records that this build wrote."""
        self.warm_records()
        cpu_before = children_cpu_seconds()
        printed = output_of(kind.program(), command, self.records(Seqd))
        cpu_s = children_cpu_seconds() - cpu_before
        if str(self.rows) not in printed.replace(",", ""):
            raise RuntimeError(f"{kind.name} did not count {self.rows} steps:\n{printed}")
        return {f"{command} {kind.name}": self.rows / cpu_s}

    def generate(self, kind, target):
        (self.folder / kind.name).mkdir(exist_ok=True)
        (self.folder / f"{target}_reader.py").write_text(self.run(kind, "spec", "--for", target))

    def read_rate(self, reader, python=sys.executable):
        """Steps for each CPU-second, in the records that this build wrote."""
        self.warm_records()
        command = [python, Path(__file__).with_name("readers.py"), reader, self.records(Seqd)]
        found = json.loads(output_of(*command, cwd=self.folder))
        expected = {"steps": self.rows, "dwell_ms": self.dwell_ms, "features": FEATURES}
        if found["seen"] != expected:
            raise RuntimeError(f"{reader} saw {found['seen']}, and not {expected}")
        return {f"read {reader}": self.rows / found["cpu_s"]}


_clicks = functools.cache(Clicks)


def importing(options, _):
    clicks = _clicks(options.folder, options.rows)
    first, second = in_turn([Seqd, Release], options)
    return clicks.import_rate(first) | clicks.import_rate(second) | clicks.duckdb_rate()


def inspecting(options, _):
    clicks, figures = _clicks(options.folder, options.rows), {}
    for command in ("verify", "stats"):
        figures |= clicks.inspect_rate(Seqd, command) | clicks.inspect_rate(Release, command)
    return figures


def _by_hand(clicks, figures):
    """Two rows are set against this figure, and a round measures it once."""
    return {} if "read tf_data" in figures else clicks.read_rate("tf_data")


def reading_tensorflow(options, figures):
    clicks = _clicks(options.folder, options.rows)
    clicks.generate(Seqd, "tf")
    return clicks.read_rate("generated_tf") | _by_hand(clicks, figures)


def reading_arrow(options, figures):
    clicks = _clicks(options.folder, options.rows)
    return clicks.read_rate("seqd_read") | _by_hand(clicks, figures)


def reading_torch(options, _):
    clicks = _clicks(options.folder, options.rows)
    clicks.generate(Release, "torch")
    ours = clicks.read_rate("seqd_loader", torch_python())
    return ours | clicks.read_rate("generated_torch", torch_python())
