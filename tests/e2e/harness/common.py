"""Paths, waiting, and running the seqd command."""

import ctypes
import json
import os
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
SEQD = Path(os.environ.get("SEQD", ROOT / "build/release/src/cli/seqd")).resolve()
# For the programs that tests start: the Python package, which tests/python builds.
os.environ["PYTHONPATH"] = str(ROOT / "build/python/site")

# Only a failing test waits this long.
PATIENCE_S = 30


def wait_until(condition, what, patience_s=PATIENCE_S):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + patience_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)
    return value


def seqd(*arguments, **options):
    return subprocess.run(
        [SEQD, *arguments], capture_output=True, text=True, timeout=PATIENCE_S, **options
    )


def is_sanitized():
    program = SEQD.read_bytes()
    return b"__asan_init" in program or b"__tsan_init" in program


def sample(name):
    """The path of a public data file that is not ours to distribute. Skips the test without it."""
    path = ROOT.parent / "shared/data" / name
    if not path.exists():
        pytest.skip(f"{path} is absent")
    return path


def stream(**settings):
    """The smallest stream, with key `id` and step `n`, changed by `settings`."""
    return {"session_key": "id", "steps": {"n": "int64"}, **settings}


def events(key, numbers, end=False):
    """Events for `stream()`: one step for each number."""
    steps = [{"id": key, "n": n} for n in numbers]
    return [*steps, {"id": key, "_end": True}] if end else steps


def ndjson(objects):
    return "".join(json.dumps(each) + "\n" for each in objects).encode()


def xxh64(data, seed=0):
    function = ctypes.CDLL("libxxhash.so.0").XXH64
    function.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64]
    function.restype = ctypes.c_uint64
    return function(data, len(data), seed)


def example_config():
    """config/seqd.yaml, on ports that the system chooses."""
    text = (ROOT / "config/seqd.yaml").read_text()
    assert ":8470" in text
    assert ":8472" in text
    return text.replace(":8470", ":0").replace(":8471", ":0").replace(":8472", ":0")
