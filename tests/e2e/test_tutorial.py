"""The guides' own code blocks, run in order, take data to a model that learns."""

import os
import re
import shutil
import signal

from harness.common import ROOT
from harness.guides import assert_tutorial_trains, run_blocks
from harness.programs import free_port


def test_the_tutorial_trains_a_model_in_tensorflow(tmp_path):
    assert_tutorial_trains("TensorFlow", tmp_path)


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
