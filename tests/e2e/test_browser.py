"""Pages in headless Chromium, which send with docs/examples/beacon.js."""

import pytest

from harness.client import EVENTS
from harness.common import ROOT, wait_until
from harness.programs import CHROMIUM, running
from harness.relay import listening, page

pytestmark = pytest.mark.systems

# 25 events are one full batch, and a rest that is sent only because the page is left. The fetch
# needs a preflight, and the next page's address tells what the script could read of the reply.
SCRIPT = """
const track = seqdTracker(url + "?token=page-token");
const headers = {"Authorization": "Bearer wrong", "Content-Type": "application/json"};
fetch(url, {method: "POST", headers, body: "{}", credentials: "include"})
  .then(reply => reply.status, () => "blocked")
  .then(outcome => {
    for (let n = 0; n < 25; n++) track({n});
    location = "/left/" + outcome;
  });
"""


class Site:
    def __init__(self):
        self.seqd_port = None
        self.visited = []

    def answer(self, _method, path, _body, _headers):
        self.visited.append(path)
        snippet = (ROOT / "docs/examples/beacon.js").read_text()
        url = f'const url = "http://127.0.0.1:{self.seqd_port}{EVENTS}";'
        return page(f"<script>{snippet}{url}{SCRIPT}</script>" if path == "/" else "Goodbye")

    def outcome(self):
        left = wait_until(lambda: [p for p in self.visited if p.startswith("/left/")], "the page")
        return left[0].removeprefix("/left/")


def browsing(port, profile):
    return running(*CHROMIUM, f"--user-data-dir={profile}", f"http://127.0.0.1:{port}/")


def clicks(origin):
    return {
        "session_key": "session_id",
        "order_by": "ts",
        "dedupe_by": "event_id",
        "steps": {"ts": "timestamp", "n": "int64"},
        "tokens": ["page-token"],
        "origins": [origin],
    }


def test_a_listed_page_delivers_even_as_it_is_left(serve, tmp_path):
    site = Site()
    with listening(site.answer) as port:
        server = serve(clicks(f"http://127.0.0.1:{port}"))
        site.seqd_port = server.ports["http"]
        with browsing(port, tmp_path):
            assert site.outcome() == "401"
            server.wait_for_metric("seqd_events_accepted_total", 25)
    (record,) = server.drain()
    assert record["n"] == list(range(25))


def test_a_page_of_another_origin_delivers_nothing(serve, tmp_path):
    server = serve(clicks("https://shop.example"))
    statuses = []

    # A page never learns what became of a beacon, so they are watched on their way.
    def relay(method, *request):
        reply = server.call(method, *request)
        if method == "POST":
            statuses.append(reply.status)
        return reply

    site = Site()
    with (
        listening(site.answer) as port,
        listening(relay) as site.seqd_port,
        browsing(port, tmp_path),
    ):
        assert site.outcome() == "blocked"
        wait_until(lambda: len(statuses) >= 2, "both beacons")
    assert statuses == [403, 403]
    assert server.drain() == []
