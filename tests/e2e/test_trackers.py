"""The trackers' own SDKs, unchanged, through the example configs. For those that cannot be run
here, a test builds the request, and says from what."""

import base64
import gzip
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness.common import PATIENCE_S, ROOT, seqd
from harness.relay import listening

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
WRITE_KEY = "write-key-1"
ENVIRONMENT = {"SEGMENT_WRITE_KEY": WRITE_KEY, "RUDDERSTACK_WRITE_KEY": WRITE_KEY}
START_MS = 1_766_650_000_000
SCRIPTS = {"node": ["node", "send.cjs"], "python": [sys.executable, "send.py"]}
BASIC = {"Authorization": "Basic " + base64.b64encode(f"{WRITE_KEY}:".encode()).decode()}


def example(product):
    return re.sub(r":847\d", ":0", (ROOT / f"config/{product}.yaml").read_text())


def deliver(serve, language, sdk, calls):
    """Has the SDK make the calls, last first. The server is killed when it has stored the second
    request, whose reply is lost. Returns the records by key."""
    product = sdk.split("-")[0]
    server = serve(example(product), ENVIRONMENT)
    replies = []

    def relay(*request):
        replies.append(server.call(*request))
        if len(replies) != 2:
            return replies[-1]
        server.kill()
        server.start()
        return None

    timed = [(name, {**fields, "ms": START_MS + i}) for i, (name, fields) in enumerate(calls)]
    # Nothing else of the environment, lest it name a proxy.
    environment = {"PATH": os.environ["PATH"], "NODE_PATH": str(CACHE / "seqd/sdks/node_modules")}
    with listening(relay) as port:
        program, script = SCRIPTS[language]
        arguments = [ROOT / "tests/sdks" / script, sdk, str(port), WRITE_KEY]
        command = [program, *arguments, json.dumps(timed[::-1])]
        subprocess.run(command, env=environment, timeout=2 * PATIENCE_S, check=True)

    outcomes = [(200, 1, 0) if r.body.startswith(b"GIF") else r.outcome for r in replies]
    assert {(status, rejected) for status, _, rejected in outcomes} == {(200, 0)}
    assert sum(accepted for _, accepted, _ in outcomes) > len(calls), "nothing was resent"
    records = server.drain(product)
    times = sorted(ts for record in records for ts in record["ts"])
    assert times == [(START_MS + i) * 1000 for i in range(len(calls))]
    by_key = {record["visitor"]: record for record in records}
    assert len(by_key) == len(records)
    return by_key


@pytest.mark.systems
@pytest.mark.parametrize(
    ("language", "sdk"),
    [
        ("node", "segment"),
        ("node", "segment-2"),
        ("node", "rudderstack"),
        ("python", "segment"),
        ("python", "rudderstack"),
    ],
)
def test_every_kind_of_call_arrives_once_and_in_order(serve, language, sdk):
    guest, member, user = {"anonymousId": "a"}, {"anonymousId": "a", "userId": "u"}, {"userId": "v"}
    product = {"product_id": "p-1", "price": 2.5}
    calls = [
        ("page", {**guest, "name": "Home", "properties": {"path": "/"}}),
        ("track", {**guest, "event": "Viewed", "properties": product}),
        ("identify", {**member, "traits": {"plan": "pro"}}),
        ("group", {**member, "groupId": "g"}),
        ("track", {**member, "event": "Bought", "properties": {"product_id": 7}}),
        ("alias", {**user, "previousId": "old"}),
        ("screen", {**user, "name": "Cart"}),
        *[("track", {**user, "event": f"e{i}"}) for i in range(9)],
    ]
    records = deliver(serve, language, sdk, calls)

    assert set(records) == {"a", "v"}
    first, second = records["a"], records["v"]
    assert first["call"] == ["page", "track", "identify", "group", "track"]
    assert first["event"] == ["", "Viewed", "", "", "Bought"]
    assert first["product_id"] == ["", "p-1", "", "", "7"]
    assert (first["name"][0], first["path"][0], first["price"][1]) == ("Home", "/", 2.5)
    assert (first["user_id"], first["group_id"], first["plan"]) == ("u", "g", "pro")
    assert second["call"] == ["alias", "screen"] + ["track"] * 9
    assert second["event"][2:] == [f"e{i}" for i in range(9)]


@pytest.mark.systems
@pytest.mark.parametrize(
    ("language", "sdk"), [("node", "snowplow"), ("python", "snowplow"), ("python", "snowplow-get")]
)
def test_every_kind_of_snowplow_event_arrives_once_and_in_order(serve, language, sdk):
    click = {"category": "shop", "action": "add", "value": 2.5}
    screen = {"schema": "iglu:example/screen/jsonschema/1-0-0", "data": {"name": "Cart"}}
    calls = [
        ("buildPageView", {"sid": "s", "pageUrl": "https://shop.example/"}),
        ("buildPagePing", {"sid": "s", "pageUrl": "https://shop.example/"}),
        ("buildStructEvent", {"sid": "s", "uid": "u", **click}),
        ("buildSelfDescribingEvent", {"sid": "s", "event": screen}),
        *[("buildStructEvent", {"uid": "v", **click, "label": f"e{i}"}) for i in range(12)],
    ]
    # Over 4 kB each, so that the SDK cannot fit them all in one request.
    calls = [(name, {**fields, "property": "x" * 4000}) for name, fields in calls]
    records = deliver(serve, language, sdk, calls)

    assert set(records) == {"s", "v"}
    first = records["s"]
    assert first["kind"] == ["pv", "pp", "se", "ue"]
    assert (first["url"][0], first["value"][2]) == ("https://shop.example/", 2.5)
    assert (first["user_id"], first["app_id"]) == ("u", "shop")
    assert json.loads(first["json_decoded"][3])["data"] == screen
    assert records["v"]["label"] == [f"e{i}" for i in range(12)]


def test_segments_sdks_for_java_and_android(serve):
    """Built from their source: Analytics, Batch and AnalyticsRequestInterceptor of analytics-java,
    and the RequestFactory and event storage of analytics-kotlin."""
    server = serve(example("segment"), ENVIRONMENT)

    def batch(name, second, **beside):
        times = {"timestamp": f"2025-12-25T08:06:{second}.000Z"}
        call = {"type": "track", "messageId": name, "anonymousId": "a", "event": name, **times}
        return json.dumps({"batch": [call], "sentAt": "2025-12-25T08:07:00.000Z", **beside})

    java = batch("java", 40, context={"library": {"name": "analytics-java"}}, sequence=1)
    assert server.post(java, "/v1/import/", BASIC).outcome == (200, 1, 0)
    chunks = iter([gzip.compress(batch("kotlin", 41, writeKey=WRITE_KEY).encode())])
    headers = {"Content-Type": "text/plain", "Content-Encoding": "gzip"}
    assert server.post(chunks, "/v1/b", headers).outcome == (200, 1, 0)
    (record,) = server.drain("segment")
    assert record["event"] == ["java", "kotlin"]
    assert record["ts"] == [START_MS * 1000, (START_MS + 1000) * 1000]


@pytest.mark.parametrize(
    ("product", "headers", "beside"),
    [("segment", {}, {"writeKey": WRITE_KEY}), ("segment", BASIC, {}), ("rudderstack", BASIC, {})],
)
def test_a_call_to_the_http_api_needs_no_time(serve, product, headers, beside):
    """Built from requests to Segment's HTTP API, whose paths RudderStack's shares."""
    server = serve(example(product), ENVIRONMENT)
    call = {"userId": "u", "event": "Bought"}
    before_us = time.time_ns() // 1000
    assert server.post(call | beside, "/v1/track", headers).outcome == (200, 1, 0)
    batch = {"batch": [call | {"type": "track"}], **beside}
    assert server.post(batch, "/v1/batch", headers).outcome == (200, 1, 0)
    after_us = time.time_ns() // 1000
    (record,) = server.drain(product)
    assert (record["event"], record["call"]) == (["Bought", "Bought"], ["", "track"])
    assert before_us <= record["ts"][0] <= record["ts"][1] <= after_us


def test_snowplows_mobile_trackers_have_the_session_in_an_entity(serve):
    """Built from their source: TrackerEvent.kt for Android, and Payload.swift for iOS."""
    iglu = "iglu:com.snowplowanalytics.snowplow"

    def entities(session):
        data = [{"schema": f"{iglu}/mobile_context/jsonschema/1-0-3", "data": {"os": "???>>>"}}]
        if session:
            fields = {"userId": "device", "sessionId": session, "previousSessionId": None}
            data.append({"schema": f"{iglu}/client_session/jsonschema/1-0-2", "data": fields})
        text = json.dumps({"schema": f"{iglu}/contexts/jsonschema/1-0-1", "data": data})
        return text.replace("/", r"\/").encode()

    contexts = [
        {"cx": base64.b64encode(entities("one")).decode()},
        {"cx": base64.urlsafe_b64encode(entities("two")).decode().rstrip("=")},
        {"co": entities("one").decode()},
        {"co": entities(None).decode()},
    ]
    common = {"e": "se", "p": "mob", "uid": "user"}
    data = [
        {**common, **context, "eid": f"e{i}", "dtm": str(START_MS + i), "se_la": str(i)}
        for i, context in enumerate(contexts)
    ]
    server = serve(example("snowplow"))
    body = {"schema": f"{iglu}/payload_data/jsonschema/1-0-4", "data": data}
    assert server.post(body, "/com.snowplowanalytics.snowplow/tp2").outcome == (200, 4, 0)
    labels = {record["visitor"]: record["label"] for record in server.drain("snowplow")}
    assert labels == {"one": ["0", "2"], "two": ["1"], "user": ["3"]}


def test_snowplows_pixel(serve):
    """Built from the tag in the manual of Snowplow's pixel tracker, with a user added."""
    server = serve(example("snowplow"))
    tag = "/i?&e=pv&page=Our%20news&url=https%3A%2F%2Fshop.example%2F&aid=mail&p=web&tv=no-js-0.1.0"
    assert server.call("GET", tag).outcome == (400, 0, 1)
    before_us = time.time_ns() // 1000
    assert server.call("GET", tag + "&uid=u").headers["Content-Type"] == "image/gif"
    (record,) = server.drain("snowplow")
    assert (record["visitor"], record["url"]) == ("u", ["https://shop.example/"])
    assert record["ts"][0] >= before_us


@pytest.mark.parametrize("product", ["segment", "rudderstack"])
def test_the_example_takes_over_a_data_dir_of_its_first_version(serve, product):
    first = example(product).replace("version: 2", "version: 1")
    server = serve(first.replace('from: type, default: ""', "from: type"), ENVIRONMENT)
    call = {"type": "track", "userId": "u"}
    assert server.post({"batch": [call]}, "/v1/batch", BASIC).outcome == (200, 1, 0)
    server.stop()
    server.configure(example(product))
    server.start()
    assert server.post({"userId": "u"}, "/v1/page", BASIC).outcome == (200, 1, 0)
    (record,) = server.drain(product)
    assert record["call"] == ["track", ""]


@pytest.mark.parametrize("sdk", ["segment", "rudderstack", "snowplow"])
def test_the_example_config_passes_the_check(sdk, tmp_path):
    config = ROOT / f"config/{sdk}.yaml"
    result = seqd("check", "-c", config, env=os.environ | ENVIRONMENT, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert WRITE_KEY not in result.stdout + result.stderr
