"""How events become sequences: order, context, and every way to end or be cut."""

import itertools

import pytest

from harness.common import events, stream, wait_until

CLOSED = "seqd_sequences_closed_total"
LABEL = {"label": "int64"}


def parts(found):
    return [(record["seqd_part"], record["n"], record["seqd_closed_by"]) for record in found]


def test_without_order_by_steps_keep_their_order_of_arrival(server):
    for n in [3, 1, 2]:
        server.send(events("a", [n]) + events("b", [-n]))
    found = {record["id"]: record["n"] for record in server.drain()}
    assert found == {"a": [3, 1, 2], "b": [-3, -1, -2]}


@pytest.mark.parametrize("kind", ["int64", "float"])
def test_order_by_sorts_and_ties_go_by_arrival(serve, kind):
    server = serve(stream(order_by="t", steps={"t": kind, "n": "int64"}))
    times = [(n * 7) % 5 - 2 for n in range(60)]
    server.send([{"id": "a", "t": t, "n": n} for n, t in enumerate(times)])
    (record,) = server.drain()
    assert record["n"] == sorted(range(60), key=times.__getitem__)


def test_context_keeps_the_first_or_the_last_and_defaults_only_at_the_end(serve):
    context = {
        "first": {"type": "string", "keep": "first", "default": "none"},
        "last": {"type": "string", "default": "none"},
        "never": {"type": "string", "default": "none"},
    }
    server = serve(stream(context=context))
    server.send({"id": "a", "n": 1})
    server.send({"id": "a", "first": "x", "last": "x"})
    server.send({"id": "a", "first": "y", "last": "y", "n": 2})
    server.send({"id": "a", "last": None, "n": 3})
    (record,) = server.drain()
    assert [record[name] for name in context] == ["x", "y", "none"]
    assert record["n"] == [1, 2, 3]


def test_a_lone_order_by_field_beside_context_adds_no_step(serve):
    server = serve(stream(order_by="t", steps={"t": "int64", "n": "int64"}, context=LABEL))
    server.send([{"id": "a", "t": 1, "n": 5}, {"id": "a", "t": 2, "label": 1}])
    (record,) = server.drain()
    assert (record["t"], record["label"]) == ([1], 1)


def test_an_event_after_the_end_starts_afresh(serve):
    server = serve(stream(context={"label": {"type": "int64", "default": 0}}))
    server.send([{"id": "a", "n": 1, "label": 5, "_end": True}, {"id": "a", "n": 2}])
    first, second = sorted(server.drain(), key=lambda record: record["n"])
    assert parts([first, second]) == [(0, [1], "end"), (0, [2], "flush")]
    assert (first["label"], second["label"]) == (5, 0)
    assert first["seqd_session"] != second["seqd_session"]


def test_ending_a_session_that_is_not_open_does_nothing(server):
    server.send({"id": "a", "_end": True})
    assert server.post(None, "/v1/streams/s/sessions/b/close").status == 200
    assert server.drain() == server.records("_incomplete/s") == []


def test_a_plain_flush_leaves_sessions_open(server):
    server.send(events("open", [1]) + events("ended", [2], end=True))
    server.flush()
    assert [record["id"] for record in server.records()] == ["ended"]


def test_a_quiet_session_ends_as_idle(serve):
    server = serve(stream(close={"idle": "100ms"}))
    server.send(events("a", [1, 2]))
    server.wait_for_metric(CLOSED, 1, reason="idle")
    assert parts(server.drain()) == [(0, [1, 2], "idle")]


@pytest.mark.parametrize("declared", [{}, {"event": "string"}], ids=["field", "feature"])
def test_when_ends_a_session_on_a_listed_value(serve, declared):
    close = {"when": {"event": ["purchase", "logout"]}}
    server = serve(stream(steps={"n": "int64"} | declared, close=close))
    kinds = ["view", "purchase", "logout", "view"]
    server.send([{"id": "a", "n": n, "event": kind} for n, kind in enumerate(kinds)])
    assert sorted(parts(server.drain())) == [(0, [0, 1], "end"), (0, [2], "end"), (0, [3], "flush")]


def test_grace_lets_stragglers_in(serve):
    server = serve(stream(order_by="n", close={"grace": "10m"}))
    server.send(events("a", [1, 3], end=True))
    server.flush()
    server.send(events("a", [2]))
    assert [record["n"] for record in server.drain()] == [[1, 2, 3]]


def send_until_closed(server, reason, count):
    """Keeps session `a` busy, and returns the numbers sent."""
    numbers = itertools.count()

    def is_closed():
        server.send(events("a", [next(numbers)]))
        return server.metric(CLOSED, reason=reason) >= count

    wait_until(is_closed, f"{count} closed by {reason}")
    return list(range(next(numbers)))


def test_stragglers_do_not_extend_the_grace(serve):
    server = serve(stream(close={"grace": "300ms"}))
    server.send(events("a", [-1], end=True))
    sent = send_until_closed(server, "end", 1)
    assert sorted(n for record in server.drain() for n in record["n"]) == [-1, *sent]


def test_a_session_that_never_rests_gives_a_part_at_each_max_age(serve):
    server = serve(stream(close={"max_age": "100ms"}))
    sent = send_until_closed(server, "max_age", 3)
    found = server.drain()
    assert [record["seqd_closed_by"] for record in found[:3]] == ["max_age"] * 3
    assert [record["seqd_part"] for record in found] == list(range(len(found)))
    assert [n for record in found for n in record["n"]] == sent


def test_max_steps_cuts_and_each_part_has_the_context_so_far(serve):
    server = serve(stream(context=LABEL, close={"max_steps": 2}))
    server.send({"id": "a", "label": 1, "_steps": {"n": [1, 2, 3, 4, 5]}})
    server.send({"id": "a", "label": 2, "_end": True})
    found = server.drain()
    assert parts(found) == [(0, [1, 2], "max_steps"), (1, [3, 4], "max_steps"), (2, [5], "end")]
    assert [record["label"] for record in found] == [1, 1, 2]
    assert len({record["seqd_session"] for record in found}) == 1


def test_a_full_part_is_cut_only_by_a_further_step(serve):
    server = serve(stream(close={"max_steps": 2}))
    server.send(events("a", [1, 2], end=True))
    assert parts(server.drain()) == [(0, [1, 2], "end")]


def test_max_bytes_cuts_before_the_step_that_would_pass_it(serve):
    server = serve(stream(steps={"n": "int64", "text": "string"}, close={"max_bytes": "4KiB"}))
    server.send([{"id": "a", "n": n, "text": "x" * 1500} for n in range(5)])
    expected = [(0, [0, 1], "max_bytes"), (1, [2, 3], "max_bytes"), (2, [4], "flush")]
    assert parts(server.drain()) == expected


@pytest.mark.parametrize(("kind", "gap"), [("int64", 1000), ("timestamp", "1s")])
def test_a_sorted_part_is_divided_at_each_gap(serve, kind, gap):
    server = serve(stream(order_by="t", steps={"t": kind, "n": "int64"}, close={"gap": gap}))
    server.send([{"id": "a", "t": 1_700_000_000_000 + n, "n": n} for n in [9000, 0, 2001, 1000]])
    expected = [(0, [0, 1000], "gap"), (1, [2001], "gap"), (2, [9000], "flush")]
    assert parts(server.drain()) == expected


def test_a_remainder_without_steps_is_written_only_for_new_context(serve):
    server = serve(stream(context=LABEL, close={"max_age": "100ms"}))
    server.send([{"id": key, "n": 1, "label": 1} for key in "ab"])
    server.wait_for_metric(CLOSED, 2, reason="max_age")
    server.send([{"id": "a", "_end": True}, {"id": "b", "label": 2, "_end": True}])
    assert len(server.drain()) == 2
    (remainder,) = server.records("_incomplete/s")
    assert (remainder["id"], remainder["label"], remainder["seqd_length"]) == ("b", 2, 0)


def test_incomplete_sequences_are_neither_lost_nor_trained_on(serve):
    server = serve(stream(context=LABEL, close={"min_steps": 2}))
    server.send(events("whole", [1, 2]) + events("unlabelled", [3, 4]) + events("short", [5]))
    server.send([{"id": "whole", "label": 1}, {"id": "short", "label": 1}])
    assert [record["id"] for record in server.drain()] == ["whole"]
    aside = {record["id"]: record["n"] for record in server.records("_incomplete/s")}
    assert aside == {"unlabelled": [3, 4], "short": [5]}


def test_streams_do_not_share_sessions(serve):
    server = serve(streams={"left": stream(), "right": stream()})
    server.send(events("a", [1]), "left")
    server.send(events("a", [2]), "right")
    assert [record["n"] for record in server.drain("left") + server.drain("right")] == [[1], [2]]
