"""Disks that fill up, and disks that fail."""

import errno
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest


@contextmanager
def small_disk(mount_point, size):
    """Gives the path of a tmpfs. It is mounted in the namespace of a process that waits for its
    input to close, so it goes away even if the tests are killed."""
    script = f'mount -t tmpfs -o size={size} seqd "$0" && echo mounted && read -r _'
    for flags in (["--mount"], ["--mount", "--map-root-user"]):
        command = ["unshare", *flags, "sh", "-c", script, mount_point]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        with subprocess.Popen(command, text=True, **pipes) as holder:
            if holder.stdout.readline():
                yield Path(f"/proc/{holder.pid}/root{mount_point}")
                return
            reason = holder.stderr.read().strip()
    pytest.skip(f"cannot mount a small file system: {reason}")


def fill(disk):
    """Takes all the room that is left, as another program might. Returns the file that has it."""
    path = disk / "ballast"
    with path.open("ab", buffering=0) as file:
        try:
            while True:
                file.write(bytes(1 << 20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
    return path


def preload(name, folder):
    """Builds a library of the harness in `folder`, and returns the environment that loads it."""
    library, source = folder / f"{name}.so", Path(__file__).with_name(f"{name}.c")
    subprocess.run(
        ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True
    )
    return {
        "LD_PRELOAD": str(library),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
    }


class FailingDisk:
    """Controls failing_disk.c, in the servers that are given its environment."""

    def __init__(self, folder):
        self.folder = folder
        self.environment = preload("failing_disk", folder) | {"FAULTS": str(folder)}

    @contextmanager
    def fault(self, name, under):
        link = self.folder / name
        link.symlink_to(under.resolve())
        try:
            yield
        finally:
            link.unlink()
