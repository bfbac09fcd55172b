"""The guides' own code blocks, run in order, take data to a model that learns."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from harness.common import ROOT, SEQD
from harness.programs import free_port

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


def test_the_guide_takes_a_gateway_to_an_activity_classifier(tmp_path):
    page = (ROOT / "docs/activity.md").read_text()
    for port in (8470, 8471, 8472):
        page = page.replace(f":{port}", f":{free_port()}")
    # The server is stopped by the guide itself, unless a command fails before that.
    page = page.replace('kill "$(cat seqd.pid)"', 'kill "$(cat seqd.pid)" && rm seqd.pid')
    shutil.copy(ROOT / "docs/examples/gateway.py", tmp_path)
    try:
        output = run_blocks(page, tmp_path)
    finally:
        if (tmp_path / "seqd.pid").exists():
            os.kill(int((tmp_path / "seqd.pid").read_text()), signal.SIGKILL)
    assert float(re.search(r"^accuracy (\S+)", output, re.MULTILINE)[1]) > 0.9
