"""The status page's look-up of a live session, in Chromium."""

import base64

import pytest

from harness.browser import browser_tab
from harness.common import events, stream, wait_until
from harness.live import READ_TOKEN, live_stream

pytestmark = pytest.mark.systems

MARKUP = "</td><img src=x onerror=document.title=1>"
ODD_KEY = f" a/b?c#d%2F+é😀{MARKUP}"
LARGEST = 2**63 - 1
EVERY_TYPE = {
    "order_by": "ts",
    "context": {"label": "int64", "note": "string"},
    "steps": {
        "ts": {"type": "timestamp", "unit": "us"},
        "big": "int64",
        "raw": "bytes",
        "tags": {"type": "string", "shape": [-1]},
        "x": {"type": "float", "allow_nan": True},
        "xy": {"type": "float", "shape": [2]},
    },
}


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with browser_tab(tmp_path_factory.mktemp("profile")) as tab:
        yield tab


@pytest.fixture
def tab(chromium):
    """Failed requests are the only complaints that a page may cause."""
    yield chromium
    assert chromium.evaluate("document.title") == "seqd"
    assert chromium.seen("Runtime.exceptionThrown") == []
    logged = [each["entry"] for each in chromium.seen("Log.entryAdded")]
    assert [entry for entry in logged if entry["source"] != "network"] == []


def open_page(tab, server, query="", width=1280):
    url = f"http://127.0.0.1:{server.ports['admin']}/{query}"
    tab.open(url, width)
    tab.wait_for(f"location.href == '{url}' && document.querySelector('#streams section') != null")


def submit(tab, key, token=READ_TOKEN):
    tab.focus("#lookup-stream")
    for text in (key, token):
        tab.press("Tab")
        tab.type(text)
    tab.press("Enter")


def answer(tab):
    tab.wait_for("!['', 'Looking…'].includes(byId('lookup-message').textContent)")
    return tab.evaluate("byId('lookup-message').textContent")


def look_up(tab, key, token=READ_TOKEN):
    submit(tab, key, token)
    return answer(tab)


def look_up_when_busy(tab, key):
    """The browser is given a 503 in place of the server's reply."""
    tab.call("Fetch.enable", patterns=[{"urlPattern": "*/sessions/*"}])
    submit(tab, key)
    (paused,) = tab.wait_for_events("Fetch.requestPaused")
    tab.call(
        "Fetch.fulfillRequest",
        requestId=paused["requestId"],
        responseCode=503,
        responseHeaders=[{"name": "Content-Type", "value": "application/json"}],
        body=base64.b64encode(b'{"error": "memory is short"}').decode(),
    )
    tab.call("Fetch.disable")
    return answer(tab)


def rows(tab):
    return tab.each(".steps tbody tr", "Array.from(each.cells, cell => cell.innerText)")


def context(tab):
    return dict(zip(tab.each("dt code"), tab.each("dd"), strict=True))


@pytest.mark.parametrize(("layout", "width"), [("sequence", 1280), ("flat", 360)])
def test_every_value_is_shown_as_it_is_stored(serve, tab, layout, width):
    server = serve(live_stream(**EVERY_TYPE, output={"record": layout}))
    steps = {
        "ts": [1766650000123000, 1766650001000456, 1766650002000000],
        "big": [LARGEST - 2, LARGEST, LARGEST - 1],
        "raw": [base64.b64encode(each).decode() for each in (b"\xff\x00", b"ok", b"\n")],
        "tags": [[MARKUP], [], ['NaN", 12', "\\"]],
        "x": [0.1, float("nan"), float("-inf")],
        "xy": [[1, 2], [3, 4], [5, -6e-20]],
    }
    server.send([{"id": ODD_KEY, "note": MARKUP, "_steps": steps}])
    open_page(tab, server, width=width)
    assert "is open in s. 3 steps" in look_up(tab, ODD_KEY)
    assert tab.each(".steps th code") == ["ts", "big", "raw", "tags", "x", "xy"]
    assert list(zip(*rows(tab)[::-1], strict=True)) == [
        ("0", "1", "2"),
        ("2025-12-25 08:06:40.123", "2025-12-25 08:06:41.000456", "2025-12-25 08:06:42.000"),
        tuple(map(str, steps["big"])),
        ("base64 /wA=", '"ok"', r'"\n"'),
        (f'["{MARKUP}"]', "[]", r'["NaN\", 12", "\\"]'),
        ("0.1", "NaN", "-Infinity"),
        ("[1.0, 2.0]", "[3.0, 4.0]", "[5.0, -6e-20]"),
    ]
    shown = context(tab)
    assert [name for name in shown if not name.startswith("seqd_")] == ["id", "label", "note"]
    assert (shown["id"], shown["note"]) == (f'"{ODD_KEY}"', f'"{MARKUP}"')
    assert shown["label"] == "has not arrived"
    assert tab.each("figcaption small") == [f"{LARGEST - 2} to {LARGEST}", "-6e-20 to 5.0"]
    big, *xy = tab.each("figure path", "each.getAttribute('d')")
    assert (big, len(xy)) == ("M0 1V1L0.5 0V0L1 0.5V0.5", 2)
    assert tab.each("img") == []
    assert tab.evaluate("document.documentElement.scrollWidth") <= width


def test_long_steps_and_many_steps_open_when_asked(serve, tab):
    audio = {"feature": "wave", "sample_rate": 8000, "channels": 1}
    server = serve(live_stream(120, audio=audio, steps={"wave": {"type": "float", "shape": [160]}}))
    samples = bytes(2 * 160 * 130 - 2) + (16384).to_bytes(2, "little")
    assert server.post(samples, "/v1/streams/s/sessions/a/audio").status == 200
    open_page(tab, server, width=360)
    assert "Its last 120 steps" in look_up(tab, "a")
    assert rows(tab)[0] == ["119", "[0.0, 0.0, 0.0, 0.0 … 160 values"]
    assert tab.each("figure path", "each.getAttribute('d')")[0].endswith("L1 0V1")
    tab.focus("summary")
    tab.press("Enter")
    whole = wait_until(lambda: tab.each("details > code"), "the step to open")
    assert whole == [str([0.0] * 159 + [0.5])]
    assert len(rows(tab)) == 100
    tab.focus("#lookup-session button")
    tab.press("Enter")
    assert len(rows(tab)) == 120
    assert tab.evaluate("document.documentElement.scrollWidth") == 360


def test_a_refresh_keeps_the_look_up_and_the_token_is_in_one_header_alone(serve, tab):
    streams = {"plain": stream(), "s": live_stream()}
    server = serve(streams=streams, admin_tokens=["admin-token"])
    server.send(events("a", [7]))
    open_page(tab, server, "?token=admin-token")
    assert tab.each("option") == ["s"]
    labels = tab.each("#lookup-form :is(select, input)", "each.labels[0].firstChild.data.trim()")
    assert labels == ["Stream", "Session key", "Read token"]
    assert "1 step," in look_up(tab, "a")
    server.send(events("a", [8]))
    tab.wait_for("/2 accepted.*Live reads\\s1\\s/s.test(byId('streams').innerText)")
    assert rows(tab) == [["0", "7"]]
    tab.press("Enter")
    assert "2 steps," in answer(tab)

    requests = [each["request"] for each in tab.seen("Network.requestWillBeSent")]
    reads = [each for each in requests if READ_TOKEN in str(each)]
    url = f"http://127.0.0.1:{server.ports['admin']}/v1/streams/s/sessions/a"
    assert [(each["url"], each["headers"]["Authorization"]) for each in reads] == 2 * [
        (url, f"Bearer {READ_TOKEN}")
    ]
    assert "admin-token" not in str(reads)
    kept = "[location.href, document.cookie, localStorage, sessionStorage, document.body.outerHTML]"
    assert READ_TOKEN not in tab.evaluate(f"JSON.stringify({kept})")
    assert "token was refused" in look_up(tab, "a", "admin-token")
    assert rows(tab) == []


def test_each_failure_says_what_is_wrong(serve, tab):
    server = serve(live_stream(context={"id": "int64"}))
    server.send(events(1, [7]))
    open_page(tab, server)
    assert look_up(tab, "2").startswith('"2" has no open session in s.')
    assert look_up(tab, "1", "wrong") == (
        "The read token was refused: the token is not in the stream's `live.tokens`."
    )
    assert "only ASCII" in look_up(tab, "1", "пароль")
    assert look_up(tab, MARKUP).startswith("This key cannot be looked up: the session key")
    assert "--path-as-is" in look_up(tab, "..")
    assert look_up_when_busy(tab, "1") == "Try again in a moment: memory is short."
    assert "1 step," in look_up(tab, "1", f" {READ_TOKEN} ")
    server.stop()
    assert look_up(tab, "1").startswith("The look-up failed")
    assert rows(tab) == []


def test_there_is_no_form_without_live(server, tab):
    open_page(tab, server)
    assert tab.each("#lookup", "each.checkVisibility()") == [False]
