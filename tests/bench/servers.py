"""The servers that are measured. Each runs on loopback in a folder of its own, for one `with`."""

import ctypes
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from records import count_lines, count_steps

PATIENCE_S = 120


_given_ports = set()


def free_port():
    """Never the same one twice, which the system may offer until it is taken."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        if port not in _given_ports:
            _given_ports.add(port)
            return port


def in_turn(kinds, options):
    """The first two swap places in every other round. A virtual machine may hand idle memory back
    to its host, and then the one that runs first pays for fetching it."""
    return kinds if options.round % 2 else kinds[1::-1] + kinds[2:]


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.001)


def call(port, path, body=None):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://127.0.0.1:{port}{path}", body, PATIENCE_S) as reply:
        return reply.read().decode()


class Server:
    path = "/v1/streams/s/events"

    def __init__(self, workload, options):
        self.workload = workload
        self.options = options
        self.port = free_port()

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="bench-", dir=self.options.folder))
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder)

    def start(self):
        with (self.folder / "log.txt").open("w") as log:
            self.process = subprocess.Popen(self.command(), cwd=self.folder, stdout=log, stderr=log)
        wait_until(self._has_started, f"{self.name} to start")

    def _has_started(self):
        if self.process.poll() is not None:
            raise RuntimeError(f"{self.name} exited:\n{self.log()}")
        return self.is_ready()

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def log(self):
        return (self.folder / "log.txt").read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def cpu_seconds(self):
        """Of all its threads. /proc would round it to hundredths."""
        clock = ctypes.c_int()
        if code := ctypes.CDLL(None).clock_getcpuclockid(self.process.pid, ctypes.byref(clock)):
            raise OSError(code, os.strerror(code))
        return time.clock_gettime(clock.value)

    def apply_seconds(self):
        return None

    def resident_bytes(self):
        pages = Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE")

    def flush(self):
        """Returns once all that was received is written."""

    def stored(self):
        """How many events the output holds; None if there is no output."""


class Seqd(Server):
    name = "seqd"
    has_restarted = False  # and so has lost its counters

    def __init__(self, workload, options):
        super().__init__(workload, options)
        self.tcp_port, self.admin_port, self.mqtt_port = free_port(), free_port(), free_port()

    @staticmethod
    def program():
        return os.environ["SEQD"]

    def command(self):
        ports = {"http": self.port, "tcp": self.tcp_port, "admin": self.admin_port}
        if "mqtt" in self.workload.stream:
            ports["mqtt"] = self.mqtt_port
        config = {
            "listen": {name: f"127.0.0.1:{port}" for name, port in ports.items()},
            "limits": {"memory": self.workload.memory},
            "streams": {"s": self.workload.stream},
            **self.further_settings(),
        }
        (self.folder / "seqd.yaml").write_text(json.dumps(config))
        return [self.program(), "serve", "-c", "seqd.yaml"]

    def further_settings(self):
        return {}

    def is_ready(self):
        return " ready\n" in self.log()

    def apply_seconds(self):
        """The CPU time of the thread that turns the log into records; None if there is none."""
        for thread in Path(f"/proc/{self.process.pid}/task").iterdir():
            if (thread / "comm").read_text() == "seqd-apply\n":
                return int((thread / "schedstat").read_text().split()[0]) / 1e9
        return None

    def metric(self, name):
        text = call(self.admin_port, "/metrics")
        return float(re.search(rf"^{name}\S* (\S+)", text, re.MULTILINE)[1])

    def flush(self):
        # A request that wrk hung up on could else be stored just after the flush.
        wait_until(lambda: self.metric("seqd_connections_open") == 0, "the senders to be gone")
        call(self.admin_port, "/v1/flush?close=all", b"")

    def stored(self):
        paths = list(self.folder.glob("data/out/s/*/*"))
        if "window" in self.workload.stream:
            paths += self.folder.glob("data/out/_incomplete/s/*/*")
        count = count_steps(paths, self.workload.stream["steps"])
        accepted = self.metric("seqd_events_accepted_total") * self.workload.steps
        if count != accepted and not self.has_restarted:
            raise RuntimeError(f"seqd accepted {accepted:.0f} events, and wrote {count}")
        if self.workload.stream.get("archive"):
            archived = count_lines(self.folder.glob("data/out/_raw/s/*/*"))
            if archived != count:
                raise RuntimeError(f"seqd wrote {count} events, and archived {archived}")
        return count


class Release(Seqd):
    name = "0.1.0"

    @staticmethod
    def program():
        return os.environ["SEQD_RELEASE"]


class Broker(Server):
    name = "broker"

    def command(self):
        return [Path(__file__).parents[2] / "deploy/kafka/run-broker", str(self.port), "."]


class SeqdOnKafka(Seqd):
    """One node that owns all 12 partitions, with a broker of its own."""

    def __enter__(self):
        self.broker = Broker(self.workload, self.options).__enter__()
        return super().__enter__()

    def __exit__(self, *_):
        super().__exit__()
        self.broker.__exit__()

    def further_settings(self):
        return {"output_dir": "data/out", "kafka": {"brokers": [f"127.0.0.1:{self.broker.port}"]}}

    def is_ready(self):
        return self.log().count("took partition") == 12 and self.metric("seqd_ready")


class Python(Server):
    name = "Python"

    def command(self):
        script = Path(__file__).with_name("baseline.py")
        return [sys.executable, script, str(self.port), "out.tfrecord"]

    def flush(self):
        call(self.port, "/flush", b"")

    def stored(self):
        return count_steps([self.folder / "out.tfrecord"], self.workload.stream["steps"])


class Nginx(Server):
    """One process, which discards the body and answers 204: the floor for any HTTP server."""

    name = "nginx"

    def command(self):
        paths = "".join(
            f"{kind}_temp_path .; " for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (self.folder / "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; events {} "
            f"http {{ access_log off; keepalive_requests 1000000000; {paths}"
            f"server {{ listen 127.0.0.1:{self.port}; return 204; }} }}"
        )
        program = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")
        return [program, "-p", self.folder, "-e", "stderr", "-c", "nginx.conf"]


class FluentBit(Server):
    """HTTP in, a buffer on disk, and JSON lines out. It replies before it syncs."""

    name = "Fluent Bit"
    path = "/s"

    def command(self):
        (self.folder / "fluent-bit.conf").write_text(
            "[SERVICE]\n  flush 0.2\n  storage.path buffer\n"
            f"[INPUT]\n  name http\n  listen 127.0.0.1\n  port {self.port}\n"
            "  storage.type filesystem\n"
            "[OUTPUT]\n  name file\n  match *\n  format plain\n  file out.ndjson\n"
        )
        return [self.options.fluent_bit, "-c", "fluent-bit.conf"]

    def flush(self):
        wait_until(lambda: not any(self.folder.glob("buffer/*/*.flb")), "Fluent Bit's buffer")

    def stored(self):
        with (self.folder / "out.ndjson").open("rb") as lines:
            return sum(1 for _ in lines)
