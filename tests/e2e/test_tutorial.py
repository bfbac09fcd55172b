"""The tutorial's own code blocks, run in order, take a CSV file to a model that learns."""

import os
import re
import subprocess
import sys
from pathlib import Path

from harness.common import ROOT, SEQD

PATIENCE_S = 300


def run_blocks(page, folder):
    """Runs `sh` blocks, and saves each `python` block under the name in its first line."""
    programs = folder / "bin"
    programs.mkdir()
    (programs / "seqd").symlink_to(SEQD)
    path = os.pathsep.join([str(programs), str(Path(sys.executable).parent), os.environ["PATH"]])
    output = ""
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```$", page, re.MULTILINE | re.DOTALL):
        if language == "python":
            (folder / re.match(r"# (\w+\.py)\n", code)[1]).write_text(code)
        elif language == "sh":
            done = subprocess.run(
                ["sh", "-ec", code],
                cwd=folder,
                env=os.environ | {"PATH": path},
                capture_output=True,
                text=True,
                timeout=PATIENCE_S,
            )
            assert done.returncode == 0, f"{code}\n{done.stderr}"
            output += done.stdout
    return output


def test_the_tutorial_trains_a_model(tmp_path):
    output = run_blocks((ROOT / "docs/tutorial.md").read_text(), tmp_path)
    losses = [float(loss) for loss in re.findall(r"^epoch \d+: loss (\S+)", output, re.MULTILINE)]
    assert len(losses) == 5, output
    assert losses == sorted(losses, reverse=True)
    assert losses[-1] < losses[0] / 2
    # Four clicks in five follow the rule, which only steps in the right order can teach.
    assert float(re.search(r"^accuracy (\S+)", output, re.MULTILINE)[1]) > 0.7
