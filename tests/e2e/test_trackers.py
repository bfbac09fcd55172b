"""The trackers' own SDKs, unchanged, through the example configs."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from harness.common import PATIENCE_S, ROOT, seqd
from harness.relay import listening

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
WRITE_KEY = "write-key-1"
ENVIRONMENT = {"SEGMENT_WRITE_KEY": WRITE_KEY, "RUDDERSTACK_WRITE_KEY": WRITE_KEY}
START_MS = 1_766_650_000_000


def deliver(serve, sdk, calls):
    """Has the SDK make the calls, last first. The server is killed when it has stored the second
    request, whose reply is lost. Returns the records by key."""
    config = re.sub(r":847\d", ":0", (ROOT / f"config/{sdk}.yaml").read_text())
    server = serve(config, ENVIRONMENT)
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
        arguments = [ROOT / "tests/sdks/send.cjs", sdk, str(port), WRITE_KEY]
        command = ["node", *arguments, json.dumps(timed[::-1])]
        subprocess.run(command, env=environment, timeout=2 * PATIENCE_S, check=True)

    assert {(reply.status, reply.json["rejected"]) for reply in replies} == {(200, 0)}
    assert sum(reply.json["accepted"] for reply in replies) > len(calls), "nothing was resent"
    records = server.drain(sdk)
    times = sorted(time for record in records for time in record["ts"])
    assert times == [(START_MS + i) * 1000 for i in range(len(calls))]
    by_key = {record["visitor"]: record for record in records}
    assert len(by_key) == len(records)
    return by_key


@pytest.mark.systems
@pytest.mark.parametrize("sdk", ["segment", "rudderstack"])
def test_every_kind_of_call_arrives_once_and_in_order(serve, sdk):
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
    records = deliver(serve, sdk, calls)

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
def test_every_kind_of_snowplow_event_arrives_once_and_in_order(serve):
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
    records = deliver(serve, "snowplow", calls)

    assert set(records) == {"s", "v"}
    first = records["s"]
    assert first["kind"] == ["pv", "pp", "se", "ue"]
    assert (first["url"][0], first["value"][2]) == ("https://shop.example/", 2.5)
    assert (first["user_id"], first["app_id"]) == ("u", "shop")
    assert json.loads(first["json_decoded"][3])["data"] == screen
    assert records["v"]["label"] == [f"e{i}" for i in range(12)]


@pytest.mark.parametrize("sdk", ["segment", "rudderstack", "snowplow"])
def test_the_example_config_passes_the_check(sdk, tmp_path):
    config = ROOT / f"config/{sdk}.yaml"
    result = seqd("check", "-c", config, env=os.environ | ENVIRONMENT, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert WRITE_KEY not in result.stdout + result.stderr
