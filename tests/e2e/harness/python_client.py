"""What the tests of seqd.Client share, with a relay for replies that must be lost or changed."""

import contextlib
import json
import time

import seqd
from harness.client import Reply
from harness.relay import listening
from harness.server import ANY_PORT

SHORT_S = 0.3  # a timeout that is meant to run out
NEVER_S = 3600  # a linger or timeout that is not


def local(port):
    return f"http://127.0.0.1:{port}"


def url_of(server):
    return local(server.ports["http"])


def send_all(client, many):
    for event in many:
        client.send(event)


def stored(server):
    """The steps of each session, from the output files."""
    steps = {}
    for record in server.drain():
        steps.setdefault(record["id"], []).extend(record["n"])
    return steps


def padded(numbers, size):
    return [{"id": "a", "n": n, "pad": "x" * size} for n in numbers]


def on_port(port):
    return {**ANY_PORT, "http": f"127.0.0.1:{port}"}


def refusal(status, error="no", **headers):
    return Reply(status, headers, json.dumps({"error": error}).encode())


class Relay:
    """`script` has an item for each of the first requests: a Reply to give in the server's place,
    or a function that takes the server's reply and returns one, or None to lose it."""

    def __init__(self, server, script):
        self.server = server
        self.script = list(script)
        self.requests = []  # (key, body)
        self.times = []

    def answer(self, _method, path, body, headers):
        self.requests.append((headers["Idempotency-Key"], body))
        self.times.append(time.monotonic())
        step = self.script.pop(0) if self.script else lambda reply: reply
        return step if isinstance(step, Reply) else step(self.server.post(body, path, headers))


def lose(_reply):
    return None


@contextlib.contextmanager
def relays():
    """Gives a function that starts a Relay."""
    with contextlib.ExitStack() as stack:

        def start(server, *script):
            relay = Relay(server, script)
            relay.url = local(stack.enter_context(listening(relay.answer)))
            return relay

        yield start


def succeeds(call):
    with contextlib.suppress(seqd.Unavailable):
        call()
        return True
    return False
