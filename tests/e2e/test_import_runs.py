"""`seqd import` when it is repeated, stopped or watched: it publishes once, or not at all."""

import gzip
import json
import os
import pty
import re
import signal
import subprocess

import pytest

from harness.common import (
    PATIENCE_S,
    SEQD,
    events,
    ndjson,
    stream,
    wait_until,
)
from harness.disks import small_disk
from harness.import_folder import (
    COMMAND,
    Folder,
    written_files,
)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


GOOD = ndjson(events("a", range(9000)))
MANY = [{"id": n % 50, "n": n} for n in range(500)]


def test_the_same_import_again_adds_nothing(folder):
    folder.load(folder.write("in", MANY))
    first = folder.snapshot()
    os.utime(folder.path / folder.write("copy.gz", gzip.compress(ndjson(MANY))), (0, 0))
    for name in ("in", "copy.gz"):
        assert "Added nothing" in folder.load(name)
        assert folder.snapshot() == first

    config = folder.path / "seqd.yaml"
    config.write_text("# Laid out anew.\n" + json.dumps(json.loads(config.read_text()), indent=4))
    for path in folder.files():
        path.unlink()
    assert "Added nothing" in folder.load("in")
    assert folder.files() == []


def test_another_input_or_config_is_another_import(folder):
    folder.load(folder.write("in", MANY))
    folder.load(folder.write("in", MANY[1:]))
    folder.configure(stream(order_by="n"))
    folder.load("in")
    assert len(set(folder.table("id", "seqd_session"))) == 150


def test_running_again_completes_an_import_that_died_while_publishing(folder):
    folder.load(folder.write("in", MANY))
    whole = folder.snapshot()
    for path in folder.files("_meta/s/manifest") + folder.files()[2:]:
        path.unlink()
    folder.load("in")
    assert folder.snapshot() == whole


def test_the_day_is_the_newest_inputs_unless_it_is_given(folder):
    for name, day in [("new", 365), ("old", 1)]:
        os.utime(folder.path / folder.write(name, MANY), (0, day * 86400))
    folder.load("new", "old")
    folder.load("--date", "2024-02-29", "old")
    assert {path.parent.name for path in folder.files()} == {"dt=1971-01-01", "dt=2024-02-29"}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_import_publishes_nothing(folder, number):
    with subprocess.Popen([SEQD, *COMMAND, "-"], cwd=folder.path, stdin=subprocess.PIPE) as process:
        process.stdin.write(GOOD)
        process.stdin.flush()
        wait_until(lambda: list(folder.output_dir.glob("_tmp/import-*")), "the import to start")
        process.send_signal(number)
        assert process.wait(PATIENCE_S) == -number
    assert folder.snapshot() == {}


def test_a_full_disk_publishes_nothing(folder):
    (folder.path / "disk").mkdir()
    with small_disk(folder.path / "disk", "64k") as disk:
        folder.configure(stream(), output_dir=str(disk))
        assert "No space left" in folder.refuse(folder.write("in", GOOD * 3))
        assert written_files(disk) == []


def test_a_terminal_shows_progress(folder):
    ours, theirs = pty.openpty()
    command = [SEQD, *COMMAND, folder.write("in", MANY)]
    subprocess.run(command, cwd=folder.path, stderr=theirs, check=True, timeout=PATIENCE_S)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal:
        while not shown.endswith(b"%\r\033[K"):
            shown += terminal.read(4096)
    assert re.search(rb"reading \[[# ]+\] +\d+%.*writing \[", shown)
