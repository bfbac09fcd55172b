"""The benchmark still runs. Its figures mean nothing here, and are not looked at."""

import os
import subprocess
import sys

import pytest

from harness.common import ROOT, SEQD


@pytest.mark.systems
def test_the_benchmark_checks_its_output_and_prints_its_tables(tmp_path):
    # The Python server is left out, since TensorFlow takes longer to load than all of this.
    rows = ["--only", "single", "frames", "window", "--peers", "nginx"]
    rows += ["--rounds", "1", "--seconds", "0.1"]
    places = ["--folder", tmp_path, "--chart", tmp_path / "chart.svg"]
    result = subprocess.run(
        [sys.executable, ROOT / "tests/bench/main.py", *rows, *places],
        env={**os.environ, "SEQD": str(SEQD)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert "| single, to nginx |" in result.stdout
    assert "| frames |" in result.stdout
    assert "| frames with a window, to frames |" in result.stdout
    assert "<rect x=" in (tmp_path / "chart.svg").read_text()
