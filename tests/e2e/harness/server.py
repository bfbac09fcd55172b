"""A real seqd process, in a folder and on ports of its own."""

import json
import os
import re
import signal
import subprocess

from harness import records
from harness.client import EVENTS, Client, RawClient
from harness.common import PATIENCE_S, SEQD, wait_until

ANY_PORT = {"http": "127.0.0.1:0", "tcp": "127.0.0.1:0", "admin": "127.0.0.1:0"}


class Server:
    """Methods that take a stream default to the one named `s`."""

    def __init__(self, folder):
        self.folder = folder
        self.config = folder / "seqd.yaml"
        self.data_dir = folder / "data"
        self.output_dir = self.data_dir / "out"
        self.log_path = folder / "stderr"
        self.process = None
        self.environment = {}
        self.flags = []
        self.ports = {}
        self._log_start = 0
        self.log_path.touch()

    def configure(self, stream=None, **settings):
        """Takes the settings of stream `s` and of the top level, or a whole config as text."""
        if not isinstance(stream, str):
            config = {"listen": ANY_PORT, "streams": {"s": stream}, **settings}
            stream = json.dumps(config, indent=2)  # JSON is YAML
        self.config.write_text(stream)
        self.data_dir = self.folder / settings.get("data_dir", "data")
        self.output_dir = self.folder / settings.get("output_dir", self.data_dir / "out")

    def launch(self):
        self._log_start = self.log_path.stat().st_size
        with self.log_path.open("ab") as log:
            command = [SEQD, "serve", "-c", self.config, *self.flags]
            environment = os.environ | self.environment
            self.process = subprocess.Popen(command, cwd=self.folder, stderr=log, env=environment)

    def start(self):
        self.launch()
        wait_until(self._is_ready, "seqd to start")
        listeners = re.findall(r"listening for (\w+) on \S+:(\d+)", self.log())
        self.ports = {name: int(port) for name, port in listeners}

    def _is_ready(self):
        assert self.is_running(), f"seqd exited with {self.process.returncode}:\n{self.log()}"
        return re.search(r'( ready|"ready"})$', self.log(), re.MULTILINE)

    def is_running(self):
        return self.process.poll() is None

    def log(self):
        """What the latest process has written to standard error."""
        return self.log_path.read_bytes()[self._log_start :].decode(errors="replace")

    def stop(self, is_signalled=False):
        self._end(0 if is_signalled else signal.SIGTERM, 0)

    def kill(self):
        self._end(signal.SIGKILL, -signal.SIGKILL)

    def _end(self, signal_number, expected_status):
        process, self.process = self.process, None
        process.send_signal(signal_number)
        try:
            status = process.wait(PATIENCE_S)
        finally:
            process.kill()
        assert status == expected_status, f"seqd exited with {status}:\n{self.log()}"

    def connect(self, listener="http"):
        return Client(self.ports[listener])

    def connect_raw(self, listener="http"):
        return RawClient(self.ports[listener])

    def call(self, method, path, body=None, headers=None, listener="http"):
        with self.connect(listener) as client:
            return client.call(method, path, body, headers)

    def post(self, body, path=EVENTS, headers=None):
        return self.call("POST", path, body, headers)

    def send(self, body, stream="s"):
        """Posts events that must all be accepted."""
        reply = self.post(body, f"/v1/streams/{stream}/events")
        assert reply.status == 200, reply.body
        assert reply.json["rejected"] == 0, reply.body

    def is_accepting(self):
        return self.call("GET", "/readyz", listener="admin").status == 200

    def memory_bytes(self, field="VmHWM"):
        """The most that the process has had resident, or with VmRSS what it has now."""
        with open(f"/proc/{self.process.pid}/status") as status:
            return 1024 * int(re.search(rf"{field}:\s*(\d+) kB", status.read())[1])

    def flush(self, close_all=False):
        path = "/v1/flush?close=all" if close_all else "/v1/flush"
        reply = self.call("POST", path, listener="admin")
        assert reply.status == 200, reply.body

    def metrics(self):
        """Each value by its series, as exposed: `name{label="value"}`."""
        reply = self.call("GET", "/metrics", listener="admin")
        assert reply.status == 200, reply.body
        lines = [line for line in reply.body.decode().splitlines() if not line.startswith("#")]
        return {series: float(value) for series, value in (line.rsplit(" ", 1) for line in lines)}

    def metric(self, name, stream="s", **labels):
        pairs = ",".join(f'{key}="{value}"' for key, value in {"stream": stream, **labels}.items())
        return self.metrics().get(f"{name}{{{pairs}}}", 0)

    def wait_for_metric(self, name, value, **labels):
        """The sessions learn of an event a moment after its sender has the reply."""
        wait_until(lambda: self.metric(name, **labels) == value, f"{name} {labels} to be {value}")

    def files(self, stream="s"):
        return records.files(self.output_dir / stream)

    def records(self, stream="s"):
        """What has been published, by session and part."""
        found = records.read(self.files(stream))
        return sorted(found, key=lambda record: (record["seqd_session"], record["seqd_part"]))

    def drain(self, stream="s"):
        """Ends every session, and returns all records."""
        self.flush(close_all=True)
        return self.records(stream)

    def rejected(self, stream="s"):
        """The lines that have been written whole to the rejected folder."""
        paths = sorted((self.data_dir / "rejected" / stream).glob("*.ndjson"))
        return [json.loads(line) for path in paths for line in path.read_bytes().split(b"\n")[:-1]]
