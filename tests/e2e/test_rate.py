"""`rate` bounds the steps of each session key, by every way in.

No test waits for the clock, nor races it. A key that must be over its rate sends one event that
takes an hour to pay for, and exact counts are taken within one request."""

import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

import seqd as package
from harness import records, tcp
from harness.client import EVENTS
from harness.common import PATIENCE_S, events, ndjson, seqd, stream
from harness.programs import manual_block, run
from harness.reloading import reload
from harness.server import ANY_PORT

RATE = {"per_second": 1, "burst": 5}
HOUR = 3600
REJECTED = "seqd_events_rejected_total"


def limited(**settings):
    return stream(**{"rate": RATE} | settings)


def many_steps(key, count=HOUR):
    return {"id": key, "_steps": {"n": [0] * count}}


def steps_of(server):
    return {record["id"]: record["n"] for record in server.drain()}


def assert_over_rate(reply):
    assert reply.outcome == (429, 0, 1)
    assert HOUR - 2 * PATIENCE_S < int(reply.headers["Retry-After"]) <= HOUR
    assert reply.json["errors"][0]["reason"] == "rate"
    assert "over the stream's rate of 1 steps a second, in bursts of 5" in reply.json["error"]


@pytest.mark.threaded
def test_a_bot_gets_429_from_every_loop_while_a_person_is_served(serve):
    server = serve(limited(origins=["*"], archive=True, skip={"kind": ["ping"]}), threads=4)
    server.send(many_steps("the-bot"))
    with ThreadPoolExecutor(4) as pool:
        for reply in pool.map(server.post, events("the-bot", range(8))):
            assert_over_rate(reply)
    server.send(events("person", [1, 2]))

    from_page = server.post(events("the-bot", [1]), headers={"Origin": "https://shop.example"})
    assert_over_rate(from_page)
    assert from_page.headers["Access-Control-Expose-Headers"] == "Retry-After"

    mixed = server.post(events("the-bot", [1]) + events("person", [3]))
    assert (mixed.outcome, "Retry-After" in mixed.headers) == ((200, 1, 1), False)
    assert server.post({"id": "the-bot", "kind": "ping"}).outcome == (200, 1, 0)
    assert server.post(events("the-bot", [1, "bad"])).outcome == (400, 0, 2)

    assert steps_of(server) == {"the-bot": [0] * HOUR, "person": [1, 2, 3]}
    assert server.metric(REJECTED, reason="rate") == 11
    assert server.metric("seqd_rejected_unkept_total") == 0
    assert [line["reason"] for line in server.rejected()] == ["value"]
    assert b"".join(map(records.decompress, server.files("_raw/s"))).count(b"\n") == 5
    assert b"the-bot" not in server.call("GET", "/v1/status", listener="admin").body
    assert "the-bot" not in server.log()


def test_every_way_in_draws_on_the_same_allowance(serve):
    routes = [{"path": "/batch", "events_at": "batch"}, {"path": "/i", "method": "GET"}]
    server = serve(limited(lines="127.0.0.1:0", routes=routes))
    with tcp.TcpClient(server) as client:
        chunks = [tcp.chunk("bot", HOUR, n=[0] * HOUR), tcp.chunk("bot", 1, n=[1])]
        reply = client.call(tcp.batch(1, *chunks, tcp.chunk("a", 1, n=[1])))
        assert reply.accepted == 2
        assert [(each.index, each.over_rate) for each in reply.rejected] == [(1, True)]
        client.send(tcp.numbered(2))
        client.expect_stored([2])

    assert_over_rate(server.post("id,n\nbot,1\n", headers={"Content-Type": "text/csv"}))
    assert_over_rate(server.post({"n": 1}, "/v1/streams/s/sessions/bot/events"))
    assert_over_rate(server.post(b"", "/v1/streams/s/sessions/bot/close"))
    assert_over_rate(server.post({"batch": events("bot", [1])}, "/batch"))
    assert_over_rate(server.call("GET", "/i?id=bot&n=1"))
    with socket.create_connection(("127.0.0.1", server.ports["lines_s"]), PATIENCE_S) as sender:
        sender.sendall(ndjson(events("bot", [1]) + events("a", [3])))
        server.wait_for_metric(REJECTED, 7, reason="rate")
    assert steps_of(server) == {"bot": [0] * HOUR, "a": [1, 2, 3]}
    assert server.rejected() == []


def test_samples_count_as_the_steps_that_they_make(serve):
    audio = {"feature": "wave", "sample_rate": 8000, "channels": 1}
    server = serve(limited(steps={"wave": {"type": "float", "shape": [10]}}, audio=audio))
    path = "/v1/streams/s/sessions/a/audio"
    for sample_count in [5] * 8 + [10 * HOUR]:
        assert server.post(bytes(2 * sample_count), path).status == 200
    assert_over_rate(server.post(bytes(2), path))


def test_an_atomic_request_that_is_refused_spends_nothing(serve):
    server = serve(limited())
    reply = server.post(events("a", range(6)), f"{EVENTS}?atomic=true")
    assert (reply.outcome, reply.headers["Retry-After"]) == ((429, 0, 1), "1")
    assert server.post(events("a", [0, 1, "bad"]), f"{EVENTS}?atomic=true").status == 400
    assert server.post(events("a", range(5)), f"{EVENTS}?atomic=true").outcome == (200, 5, 0)
    assert steps_of(server) == {"a": [0, 1, 2, 3, 4]}


def test_a_retry_is_charged_and_stores_only_what_was_over_the_rate_and_a_reload_applies(serve):
    server = serve(limited())
    body, key = [many_steps("a"), *events("a", [1, 2])], {"Idempotency-Key": "k"}
    assert server.post(body, headers=key).outcome == (200, 1, 2)
    reload(server, limited(stepless="allow"))
    assert server.post(body, headers=key).outcome == (429, 0, 3)

    reload(server, limited(rate=RATE | {"burst": HOUR + 1}))
    assert server.post(body, headers=key).outcome == (200, 2, 1)
    reload(server, stream())
    assert server.post(body, headers=key).outcome == (200, 3, 0)
    assert steps_of(server) == {"a": [0] * HOUR + [1, 2]}


def test_a_bots_rejected_events_do_not_push_out_a_persons_id(serve):
    """The limit has room for about 105,000 ids. The `rate` comes by a reload."""
    top = {"limits": {"memory": "16MiB"}}
    server = serve(stream(), **top)
    reload(server, limited(), **top)
    person = {"headers": {"Idempotency-Key": "person"}}
    assert server.post(events("person", [1]), **person).outcome == (200, 1, 0)
    server.send(many_steps("bot"))
    for number in range(6):
        body = ndjson(events(f"passer-{number}", [1])) + ndjson(events("bot", [1])) * 20_000
        reply = server.post(body, headers={"Idempotency-Key": str(number)})
        assert reply.outcome == (200, 1, 20_000)
    server.kill()
    server.start()
    assert server.post(events("person", [1]), **person).outcome == (200, 1, 0)
    assert steps_of(server)["person"] == [1]


def test_check_shows_it_and_an_import_ignores_it(serve):
    server = serve(limited())
    server.stop()
    summary = seqd("check", "-c", server.config).stdout
    assert "rate     1 steps a second for each key, in bursts of 5" in summary
    (server.folder / "a.ndjson").write_bytes(ndjson(events("a", range(20))))
    result = seqd("import", "-c", server.config, "--stream", "s", "a.ndjson", cwd=server.folder)
    assert result.returncode == 0, result.stderr
    assert [record["n"] for record in server.records()] == [list(range(20))]


def test_the_manuals_example(serve):
    server = serve(
        f"listen: {json.dumps(ANY_PORT)}\n" + manual_block("neighbours.md", "# rate.yaml")
    )
    commands = manual_block("neighbours.md", r"post\(\)")
    printed = run("bash", "-c", commands.replace(":8470", f":{server.ports['http']}"))
    assert printed.split() == re.findall(r"# (\d+)", commands) == ["200", "429", "200"]


def client_of(server, **options):
    return package.Client(f"http://127.0.0.1:{server.ports['http']}", "s", **options)


def test_the_client_waits_out_a_429(serve):
    server = serve(limited(rate={"per_second": 2, "burst": 1}))
    with client_of(server, batch_events=1) as client:
        sent = 0
        while not server.metric(REJECTED, reason="rate"):
            client.send({"id": "a", "n": sent})
            client.flush()
            sent += 1
    assert steps_of(server) == {"a": list(range(sent))}


@pytest.mark.parametrize("batch_events", [1, 1000])
def test_the_client_hands_a_bots_events_back_and_delivers_the_others(serve, batch_events):
    server = serve(limited())
    server.send(many_steps("bot"))
    with client_of(server, batch_events=batch_events, linger=HOUR) as client:
        for event in events("bot", [1]) + events("person", [1]):
            client.send(event)
        with pytest.raises(package.Rejected) as caught:
            client.flush()
    assert caught.value.events == events("bot", [1])
    assert caught.value.reasons[0].startswith("rate: the session key is over")
    assert steps_of(server) == {"bot": [0] * HOUR, "person": [1]}
