"""Runs the code blocks of a guide, in order."""

import os
import re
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


def run_with_server(name, folder):
    """Runs a guide that starts a server, on ports that are free."""
    page = (ROOT / "docs" / name).read_text()
    for port in (8470, 8471, 8472):
        page = page.replace(f":{port}", f":{free_port()}")
    # The server is stopped by the guide itself, unless a command fails before that.
    page = page.replace('kill "$(cat seqd.pid)"', 'kill "$(cat seqd.pid)" && rm seqd.pid')
    try:
        return run_blocks(page, folder)
    finally:
        if (folder / "seqd.pid").exists():
            os.kill(int((folder / "seqd.pid").read_text()), signal.SIGKILL)


def assert_tutorial_trains(framework, folder):
    """Follows the tutorial, but for the other framework's section."""
    other = {"TensorFlow": "PyTorch", "PyTorch": "TensorFlow"}[framework]
    sections = re.split(r"^(?=## )", (ROOT / "docs/tutorial.md").read_text(), flags=re.MULTILINE)
    kept = [each for each in sections if other not in each.partition("\n")[0]]
    assert len(kept) == len(sections) - 1
    output = run_blocks("".join(kept), folder)
    losses = [float(loss) for loss in re.findall(r"^epoch \d+: loss (\S+)", output, re.MULTILINE)]
    assert len(losses) == 5, output
    assert losses == sorted(losses, reverse=True)
    assert losses[-1] < losses[0] / 2
    # Four clicks in five follow the rule, which only steps in the right order can teach.
    assert float(re.search(r"^accuracy (\S+)", output, re.MULTILINE)[1]) > 0.7
