"""The guides' own code blocks, run in order, take data to a model that learns."""

import re
import shutil

from harness.common import ROOT
from harness.guides import assert_tutorial_trains, run_with_server


def test_the_tutorial_trains_a_model_in_tensorflow(tmp_path):
    assert_tutorial_trains("TensorFlow", tmp_path)


def test_the_guide_takes_a_gateway_to_an_activity_classifier(tmp_path):
    shutil.copy(ROOT / "docs/examples/gateway.py", tmp_path)
    output = run_with_server("activity.md", tmp_path)
    assert float(re.search(r"^accuracy (\S+)", output, re.MULTILINE)[1]) > 0.9
