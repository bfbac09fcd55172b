"""The benchmark still runs. Its figures mean nothing here, and are not looked at."""

import os
import subprocess
import sys

import pytest

from harness.common import ROOT, SEQD

pytestmark = pytest.mark.systems


def benchmark(folder, release, *arguments):
    command = [sys.executable, ROOT / "tests/bench/main.py", "--rounds", "1", "--folder", folder]
    environment = {**os.environ, "SEQD": str(SEQD), "SEQD_RELEASE": release}
    result = subprocess.run([*command, *arguments], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_benchmark_checks_its_output_and_prints_its_tables(tmp_path, release):
    # The Python server is left out, since TensorFlow takes longer to load than all of this.
    rows = ["--only", "single", "mqtt", "frames", "window", "--peers", "nginx", "release"]
    chart = tmp_path / "chart.svg"
    tables = benchmark(tmp_path, release, *rows, "--seconds", "0.1", "--chart", chart)
    assert "| single, to nginx |" in tables
    assert "| single, to 0.1.0 |" in tables
    assert "| MQTT, to single |" in tables
    assert "| frames |" in tables
    assert "| frames with a window, to frames |" in tables
    assert "<rect x=" in chart.read_text()


def test_the_archive_is_set_against_the_release(tmp_path, release):
    rows = ["--only", "click", "shuffled", "archive", "--peers", "release"]
    tables = benchmark(tmp_path, release, *rows, "--seconds", "0.1")
    assert "| click with archive, to 0.1.0's click |" in tables
    assert "| shuffled, to 0.1.0 |" in tables
    assert "| apply thread for a click, to 0.1.0 |" in tables


def test_live_reads_are_set_against_writes(tmp_path, release, pytestconfig):
    if not pytestconfig.getoption("long"):
        pytest.skip("needs --long")
    tables = benchmark(tmp_path, release, "--only", "click", "live", "--peers", "--seconds", "0.1")
    assert "| 99th-percentile live read of either kind, to a write's |" in tables


def test_every_reader_sees_every_row_that_was_imported(tmp_path, release):
    rows = ["--only", "import", "inspect", "read-tensorflow", "read-arrow", "read-torch"]
    tables = benchmark(tmp_path, release, *rows, "--rows", "9000")
    assert "| import, to 0.1.0 |" in tables
    assert "| import by the clock, to DuckDB |" in tables
    assert "| verify, to 0.1.0 |" in tables
    assert "| generated TensorFlow reader, to tf.data |" in tables
    assert "| seqd.read, to tf.data |" in tables
    assert "| seqd.torch.loader, to 0.1.0's PyTorch reader |" in tables
    assert not any(tmp_path.iterdir())
