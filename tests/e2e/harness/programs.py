"""Other programs, run beside seqd."""

import contextlib
import html
import os
import re
import signal
import socket
import subprocess

from harness.common import ROOT, wait_until

CHROMIUM = [
    "chromium",
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]


def run(*command, **options):
    """The standard output of a command that must succeed."""
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


_given_ports = set()


def free_port():
    """Never the same one twice, which the system may offer until it is taken."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        if port not in _given_ports:
            _given_ports.add(port)
            return port


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def running(*command, port=None, **options):
    """Waits for it to listen, if there is a port. Its children are killed with it."""
    with subprocess.Popen(command, start_new_session=True, **options) as child:
        try:
            if port:
                wait_until(lambda: child.poll() is not None or is_listening(port), command[0])
                assert child.poll() is None
            yield child
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)


@contextlib.contextmanager
def paused(*children):
    """Stops all their threads. What is sent to them meanwhile is all there when they next look."""
    try:
        for child in children:
            child.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, child.pid, os.WSTOPPED)
        yield
    finally:
        for child in children:
            child.send_signal(signal.SIGCONT)


def shown_text(server, profile, query=""):
    """The words on the status page. It must have no markup but its own, and no outside asset."""
    url = f"http://127.0.0.1:{server.ports['admin']}/{query}"
    flags = [f"--user-data-dir={profile}", "--virtual-time-budget=900", "--dump-dom"]
    page = run(*CHROMIUM, *flags, url)
    assert "<title>seqd</title>" in page
    assert not re.search(r"(src|href)=\"(?!data:)", page)
    shown = re.search("<header>.*</main>", page, re.DOTALL)[0]
    assert "<img" not in shown
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", shown)).split())


def manual_block(page, start):
    """The one block of code on a page of the manual that starts with this pattern."""
    text = (ROOT / "docs" / page).read_text()
    (block,) = re.findall(rf"```\w+\n({start}.*?)```", text, re.DOTALL)
    return block
