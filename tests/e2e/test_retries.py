"""A retry is stored once, whether `dedupe_by` or an Idempotency-Key gives it away."""

import gzip
import time

import pytest

from harness.client import EVENTS
from harness.common import events, ndjson, stream
from harness.server import Server

DUPLICATES = "seqd_events_duplicate_total"
KEYED = {"Idempotency-Key": "request-1"}
LABELLED = {"label": {"type": "int64", "default": 0}}


class ByField:
    """Each event has an undeclared id, made from what it says."""

    def stream(self, **settings):
        return stream(dedupe_by="meta.id", unknown="reject", **settings)

    def send(self, server, batch):
        server.send([{**event, "meta": {"id": str(event)}} for event in batch])


class ByHeader:
    def stream(self, **settings):
        return stream(**settings)

    def send(self, server, batch):
        assert server.post(batch, headers=KEYED).outcome == (200, len(batch), 0)


either_means = pytest.mark.parametrize("means", [ByField(), ByHeader()], ids=["field", "header"])
either_stop = pytest.mark.parametrize("stop", [Server.stop, Server.kill], ids=["term", "kill"])


def numbers(server):
    return [record["n"] for record in server.drain()]


def test_resending_half_after_a_kill_stores_each_once(serve):
    server = serve(stream(dedupe_by="n"))
    server.send(events("a", range(1, 101)))
    server.kill()
    server.start()
    server.send(events("a", range(51, 101)))
    assert numbers(server) == [list(range(1, 101))]
    server.wait_for_metric(DUPLICATES, 50)


@either_means
@either_stop
@pytest.mark.parametrize("end", [False, True], ids=["open", "closed"])
def test_a_retry_is_known_after_a_restart(serve, means, stop, end):
    server = serve(means.stream())
    batch = events("a", [1, 2], end=end)
    means.send(server, batch)
    server.flush()
    stop(server)
    server.start()
    means.send(server, batch)
    means.send(server, events("b", [3]))
    assert sorted(numbers(server)) == [[1, 2], [3]]
    server.wait_for_metric(DUPLICATES, len(batch))


@either_means
def test_ids_from_a_checkpoint_and_from_the_log_after_it_are_both_known(serve, means):
    server = serve(means.stream())
    means.send(server, events("a", [1]))
    server.stop()
    assert (server.data_dir / "checkpoint").is_file()
    server.start()
    means.send(server, events("a", [2]))
    server.kill()
    server.start()
    for n in [1, 2, 3]:
        means.send(server, events("a", [n]))
    assert numbers(server) == [[1, 2, 3]]


@either_means
def test_a_duplicate_neither_sets_context_nor_ends_a_later_session(serve, means):
    server = serve(means.stream(context=LABELLED))
    first = [{"id": "a", "n": 1}, {"id": "a", "label": 1, "_end": True}]
    means.send(server, first)
    means.send(server, [{"id": "a", "n": 2, "label": 2}])
    means.send(server, first)
    means.send(server, [{"id": "a", "n": 3}])
    found = [(each["n"], each["label"], each["seqd_closed_by"]) for each in server.drain()]
    assert found == [([1], 1, "end"), ([2, 3], 2, "flush")]
    server.wait_for_metric(DUPLICATES, 2)
    server.wait_for_metric("seqd_events_accepted_total", 6)


def test_an_id_belongs_to_its_session_and_an_event_may_have_none(serve):
    server = serve(stream(dedupe_by="e"))
    ids = [("a", 42), ("b", 42), ("a", "42"), ("a", None), ("a", None), ("a", ""), ("a", "")]
    server.send([{"id": key, "n": n, "e": e} for n, (key, e) in enumerate(ids)])
    assert numbers(server) == [[0, 3, 4, 5, 6], [1]]
    assert server.metric("seqd_unknown_fields_total") == 0


def test_steps_with_ids_of_their_own_may_be_batched_anew(serve):
    server = serve(stream(dedupe_by="n"))
    server.send({"id": "a", "_steps": {"n": [1, 2, 3]}})
    server.send({"id": "a", "_steps": [{"n": 3}, {"n": 4}]})
    server.send({"id": "a", "_steps": {"n": [4, 1]}, "_end": True})
    server.send(events("a", [2, 5]))
    assert numbers(server) == [[1, 2, 3, 4, 5]]
    server.wait_for_metric(DUPLICATES, 2)


def test_a_key_with_another_body_or_route_is_a_new_request(server):
    sessions = "/v1/streams/s/sessions"
    requests = [
        (events("a", [1]), EVENTS, KEYED),
        (events("a", [2]), EVENTS, KEYED),
        (events("a", [1]), EVENTS, {"Idempotency-Key": "request-2"}),
        (gzip.compress(ndjson(events("a", [1]))), EVENTS, {**KEYED, "Content-Encoding": "gzip"}),
        ({"n": 3}, f"{sessions}/a/events", KEYED),
        ({"n": 3}, f"{sessions}/b/events", KEYED),
        ("", f"{sessions}/b/close", KEYED),
        ({"n": 4}, f"{sessions}/b/events", KEYED),
        (events("a", [5]), EVENTS, {"Idempotency-Key": ""}),
    ]
    with server.connect() as client:
        for body, path, headers in requests * 2:
            assert client.call("POST", path, body, headers).outcome == (200, 1, 0)
        client.call("POST", EVENTS, events("b", [6]), KEYED)
        client.call("POST", EVENTS, events("b", [6]))
    assert numbers(server) == [[1, 2, 1, 3, 5, 5], [3], [4, 6, 6]]


@either_means
def test_an_id_is_forgotten_after_the_window(serve, means):
    server = serve(means.stream(dedupe_window="100ms"))
    means.send(server, events("a", [1]))
    server.flush()
    server.wait_for_metric("seqd_dedupe_ids", 0)
    means.send(server, events("a", [1]))
    assert numbers(server) == [[1, 1]]
    assert server.metric("seqd_dedupe_ids_dropped_total") == 0


@either_stop
def test_downtime_does_not_count_towards_the_window(serve, stop):
    window_s = 3
    server = serve(stream(dedupe_by="n", dedupe_window=f"{window_s}s"))

    def send_both():
        ByHeader().send(server, events("a", [1]))
        server.send(events("a", [2]))

    send_both()
    stop(server)
    time.sleep(window_s + 0.1)
    server.start()
    send_both()
    assert numbers(server) == [[1, 2]]


@pytest.mark.flood
def test_ids_beyond_a_quarter_of_the_memory_go_oldest_first_and_are_counted(serve):
    room, extra = 4 * 2**20 // 40, 500
    server = serve(stream(dedupe_by="n"), limits={"memory": "16MiB"})
    sent = range(room + extra)
    for start in sent[::10000]:
        server.send({"id": "a", "_steps": {"n": list(sent[start : start + 10000])}})
    server.wait_for_metric("seqd_dedupe_ids_dropped_total", extra)
    server.wait_for_metric("seqd_dedupe_ids", room)
    server.send(events("a", [extra, sent[-1], extra - 1]))
    assert [n for part in numbers(server) for n in part] == [*sent, extra - 1]


@either_stop
@pytest.mark.parametrize("dedupe", [{}, {"dedupe_by": "n"}], ids=["header", "both"])
def test_an_event_that_a_later_config_accepts_is_filled_in_once(serve, stop, dedupe):
    server = serve(stream(steps={"n": {"type": "int64", "min": 0}}, **dedupe))
    batch = events("a", [-1, 1, -2, 2, -3])
    first = server.post(batch, headers=KEYED)
    assert first.outcome == (200, 2, 3)
    assert server.post(batch, headers=KEYED).body == first.body
    for least, accepted in [(-2, 4), (-3, 5)]:
        stop(server)
        server.configure(stream(steps={"n": {"type": "int64", "min": least}}, **dedupe))
        server.start()
        for _ in range(2):
            assert server.post(batch, headers=KEYED).outcome == (200, accepted, 5 - accepted)
    assert numbers(server) == [[1, 2, -1, -2, -3]]


def test_a_refused_request_leaves_no_id_behind(serve):
    server = serve(stream(dedupe_by="n"))
    batch = events("a", [1, "x"])
    assert server.post(batch, EVENTS + "?atomic=true", KEYED).outcome == (400, 0, 1)
    assert server.post(batch, headers=KEYED).outcome == (200, 1, 1)
    assert numbers(server) == [[1]]
