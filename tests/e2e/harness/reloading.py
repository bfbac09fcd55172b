"""SIGHUP, and seeing that a folder was left alone."""

import re
import signal

from harness import records
from harness.common import wait_until


def verdicts(server):
    """The line that each reload so far has ended with."""
    return re.findall(r"\b(?:reloaded|reload refused)\b.*(?=\n)", server.log())


def hang_up(server):
    """Reloads the config file as it is, and returns the verdict."""
    count = len(verdicts(server))
    server.process.send_signal(signal.SIGHUP)
    (verdict,) = wait_until(lambda: verdicts(server)[count:], "the reload")
    return verdict


def reload(server, settings=None, **top_level):
    """Takes what Server.configure does, which must be accepted."""
    server.configure(settings, **top_level)
    verdict = hang_up(server)
    assert verdict.startswith("reloaded"), verdict


def contents(folder):
    return {path: path.read_bytes() for path in records.files(folder)}
