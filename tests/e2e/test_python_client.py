"""seqd.Client against the real server, through a relay where a reply has to be lost or changed."""

import contextlib
import datetime as dt
import decimal
import email.utils
import json
import math
import pickle
import socket
import ssl
import subprocess
import sys
import textwrap
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import seqd
from harness.client import Reply
from harness.common import PATIENCE_S, events, example_config, stream, wait_until
from harness.programs import free_port, manual_block, run
from harness.relay import listening
from harness.reloading import reload
from harness.server import ANY_PORT

SHORT_S = 0.3  # a timeout that is meant to run out
NEVER_S = 3600  # a linger or timeout that is not
NOON = dt.datetime(2024, 5, 1, 12, 0, 0, 250, dt.timezone.utc)
NOON_US = 1714564800000250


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


@pytest.fixture
def relay():
    with contextlib.ExitStack() as stack:

        def start(server, *script):
            relay = Relay(server, script)
            relay.url = local(stack.enter_context(listening(relay.answer)))
            return relay

        yield start


def python(program, *arguments):
    command = [sys.executable, "-c", textwrap.dedent(program), *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S)
    assert result.returncode == 0, result.stderr
    return result


# Delivery


def test_a_retry_that_is_over_the_rate_is_reported_as_perhaps_stored(serve, relay):
    server = serve(stream(rate={"per_second": 1, "burst": 1}))
    with seqd.Client(relay(server, lose).url, "s") as client:
        client.send({"id": "a", "_steps": {"n": [0] * NEVER_S}})
        with pytest.raises(seqd.Rejected, match=r"rate: .* an earlier try may have been stored"):
            client.flush()
    assert [len(record["n"]) for record in server.drain()] == [NEVER_S]


def test_each_event_arrives_once_and_in_order_while_the_server_is_killed_again_and_again(serve):
    server = serve(listen=on_port(free_port()))
    is_over = threading.Event()

    def produce(key):
        count = 0
        while not is_over.is_set():
            send_all(client, events(key, range(count, count + 50)))
            count += 50
            if key == "flusher":
                client.flush()
        return count

    keys = ["a", "b", "c", "flusher"]
    client = seqd.Client(url_of(server), "s", batch_events=100, queue_bytes=20_000)
    with client, ThreadPoolExecutor(len(keys)) as pool:
        counts = pool.map(produce, keys)
        try:
            for kill in range(12):
                wait_until(
                    lambda kill=kill: server.metric("seqd_events_accepted_total") > 100 * kill,
                    "events to arrive",
                )
                server.kill()
                server.start()
        finally:
            is_over.set()
        expected = {key: list(range(count)) for key, count in zip(keys, counts, strict=True)}
    assert stored(server) == expected


def test_the_manuals_example_runs_without_numpy_pandas_pyarrow_or_torch(serve):
    server = serve(example_config())
    example = manual_block("python-client.md", "from datetime")
    ban = "import sys; sys.modules.update(numpy=None, pandas=None, pyarrow=None, torch=None)\n"
    assert python(ban + example.replace("http://localhost:8470", url_of(server))).stderr == ""
    (record,) = server.drain("clicks")
    assert record["item_id"] == [7, 8, 9]


def test_events_go_out_with_no_flush(server):
    with seqd.Client(url_of(server), "s") as client:
        for count in (1, 2):
            client.send({"id": "a", "n": count})
            server.wait_for_metric("seqd_events_accepted_total", count)


@pytest.mark.parametrize("limit", [{"batch_events": 10}, {"batch_bytes": 190}])
def test_a_full_batch_does_not_linger(server, relay, limit):
    between = relay(server)
    with seqd.Client(between.url, "s", linger=NEVER_S, **limit) as client:
        send_all(client, events("a", range(10, 45)))  # 18 bytes each
        server.wait_for_metric("seqd_events_accepted_total", 30)
    assert [body.count(b"\n") for _, body in between.requests] == [10, 10, 10, 5]


def test_equal_batches_are_not_taken_for_retries(server):
    with seqd.Client(url_of(server), "s", batch_events=1) as client:
        send_all(client, events("a", [1, 1, 1]))
    assert stored(server) == {"a": [1, 1, 1]}


def test_a_retry_has_the_same_key_and_bytes_whatever_went_wrong(server, relay):
    between = relay(server, lose, refusal(408), Reply(502, {}, b"<html>"), refusal(429), lose)
    with seqd.Client(between.url, "s", linger=NEVER_S) as client:
        send_all(client, events("a", range(5)))
    assert between.requests == between.requests[:1] * 6
    assert stored(server) == {"a": list(range(5))}


def test_a_flush_or_close_after_unavailable_goes_on_with_the_same_batch(server, relay, caplog):
    between = relay(server, *[lose] * 1000)
    client = seqd.Client(between.url, "s", timeout=SHORT_S, linger=NEVER_S)
    send_all(client, events("a", range(3)))
    with pytest.raises(seqd.Unavailable, match="has not acknowledged 3 events: no reply"):
        client.flush()
    client.send({"id": "a", "n": 3})
    with pytest.raises(seqd.Unavailable) as caught:
        client.close()
    assert pickle.loads(pickle.dumps(caught.value)).events == events("a", range(4))
    with pytest.raises(RuntimeError, match="closed"):
        client.send({"id": "a", "n": 4})
    wait_until(lambda: "seqd.Client" not in str(threading.enumerate()), "the retries to stop")

    between.script.clear()
    wait_until(lambda: succeeds(client.close), "close to succeed")
    assert len(set(between.requests)) == 2
    assert stored(server) == {"a": [0, 1, 2, 3]}
    assert "if dedupe_window is less, 3 events may be doubled" in caplog.text


def succeeds(call):
    with contextlib.suppress(seqd.Unavailable):
        call()
        return True
    return False


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_honoured_even_by_a_flush(server, relay, status):
    between = relay(server, refusal(status, **{"Retry-After": "1"}))
    with seqd.Client(between.url, "s") as client:
        client.send({"id": "a", "n": 1})
        wait_until(lambda: between.requests, "the first try")
    first, second = between.times
    assert second - first >= 1  # a slow machine only makes this more true


def test_retry_after_may_be_a_date_or_nonsense(server, relay):
    tomorrow = email.utils.formatdate(time.time() + 86400, usegmt=True)
    replies = [refusal(503, **{"Retry-After": when}) for when in ("soon", tomorrow)]
    between = relay(server, *replies)
    client = seqd.Client(between.url, "s", timeout=1)
    client.send({"id": "a", "n": 1})
    wait_until(lambda: len(between.requests) == 2, "the second try")
    with pytest.raises(seqd.Unavailable, match="status 503"):
        client.close()
    assert len(between.requests) == 2


def test_a_full_queue_blocks_send_and_drops_nothing(serve, caplog):
    port = free_port()
    client = seqd.Client(local(port), "s", timeout=SHORT_S, queue_bytes=170)
    send_all(client, events("a", range(10)))  # 17 bytes each
    wait_until(lambda: "will retry" in caplog.text, "the first try")
    with pytest.raises(seqd.Unavailable, match=r"10 events: cannot connect.*refused"):
        client.send({"id": "a", "n": -1})
    server = serve(listen=on_port(port))
    for event in events("a", range(10, 50)):
        wait_until(lambda event=event: succeeds(lambda: client.send(event)), "room")
    wait_until(lambda: succeeds(client.close), "close to succeed")
    assert stored(server) == {"a": list(range(50))}


def test_a_server_that_never_replies_is_unavailable():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = seqd.Client(local(listener.getsockname()[1]), "s", timeout=SHORT_S)
        with pytest.raises(seqd.Unavailable, match="no reply") as caught, client:
            client.send({"id": "a", "n": 1})
    assert caught.value.events == events("a", [1])


# Too large


@pytest.mark.parametrize("size", [1000, 8 << 20])  # the server reads the first, and not the second
def test_a_batch_that_is_too_large_is_divided_and_such_an_event_is_rejected(serve, size):
    server = serve(limits={"body": "1000B"})
    (giant,) = padded([-1], size)
    client = seqd.Client(url_of(server), "s", linger=NEVER_S, batch_bytes=1 << 30)
    with pytest.raises(seqd.Rejected, match=r"too large.*limits\.body") as caught, client:
        send_all(client, [*padded(range(10), 200), giant, *padded(range(10, 60), 200)])
    assert caught.value.events == [giant]
    assert stored(server) == {"a": list(range(60))}


@pytest.mark.parametrize(
    "first",
    [lose, lambda _: Reply(503, {}, b"upstream reset"), lambda _: refusal(503, "Kafka did not")],
)
def test_a_batch_that_may_be_stored_is_not_divided(server, relay, first):
    def lower_the_limit(reply):
        reload(server, stream(), limits={"body": "1000B"})
        return first(reply)

    client = seqd.Client(relay(server, lower_the_limit).url, "s", timeout=NEVER_S, linger=NEVER_S)
    send_all(client, padded(range(10), 200))
    with pytest.raises(seqd.Unavailable, match=r"413.*could store them twice"):
        client.close()
    reload(server, stream())
    client.close()
    assert stored(server) == {"a": list(range(10))}


def test_a_batch_that_was_refused_before_is_divided(serve, relay):
    server = serve(limits={"body": "1000B"})
    between = relay(server, refusal(503, "the disk is full"), refusal(429))
    with seqd.Client(between.url, "s", linger=NEVER_S) as client:
        send_all(client, padded(range(10), 200))
    assert stored(server) == {"a": list(range(10))}


def test_a_batch_is_divided_if_the_connection_closes_while_it_is_being_sent(server):
    """The body is larger than the kernel's buffers, so the client sees that it was cut."""
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        listener.settimeout(PATIENCE_S)

        def hang_up_and_then_relay():
            with listener.accept()[0] as connection:
                connection.recv(1)
            for _ in range(2):
                with listener.accept()[0] as connection, connection.makefile("rb") as request:
                    while request.readline() != b"\r\n":
                        pass
                    body = server.post(request.readline()).body
                    connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + body)

        relayed = pool.submit(hang_up_and_then_relay)
        sizes = {"batch_bytes": 1 << 30, "queue_bytes": 1 << 30}
        with seqd.Client(local(listener.getsockname()[1]), "s", linger=NEVER_S, **sizes) as client:
            send_all(client, padded([1, 2], 12 << 20))
        relayed.result()
    assert stored(server) == {"a": [1, 2]}


# Rejections and warnings


def test_flush_raises_each_rejection_once_even_after_a_retry(server, relay):
    bad = [{"id": "a", "n": "free"}, {"n": 1}]
    with seqd.Client(relay(server, lose).url, "s", linger=NEVER_S) as client:
        send_all(client, [*events("a", [1]), *bad, *events("a", [2])])
        with pytest.raises(seqd.Rejected, match=r"rejected 2 of the events.*free") as caught:
            client.flush()
        client.send({"id": "a", "n": 3})
    rejected = pickle.loads(pickle.dumps(caught.value))
    assert (rejected.count, rejected.events, rejected.unsure) == (2, bad, [])
    assert [reason.split(":")[0] for reason in rejected.reasons] == ["n", "id"]
    assert stored(server) == {"a": [1, 2, 3]}


@pytest.mark.parametrize("every", [1, 7])
def test_however_many_events_are_rejected_each_is_named(server, every):
    numbers = [n if n % every else f"bad {n}" for n in range(2500)]
    client = seqd.Client(url_of(server), "s", linger=NEVER_S, batch_events=10**6)
    with pytest.raises(seqd.Rejected) as caught, client:
        send_all(client, events("a", numbers))
    assert caught.value.events == events("a", numbers[::every])
    for number, reason in zip(numbers[::every], caught.value.reasons, strict=True):
        assert number in reason
    assert stored(server).get("a", []) == [n for n in range(2500) if n % every]


@pytest.mark.parametrize("tail", [[], [1]])
def test_rejections_that_a_reply_of_the_first_release_leaves_out_are_accounted_for(
    server, relay, tail
):
    def name_twenty(reply):
        body = reply.json | {"errors": reply.json["errors"][:20]}
        return Reply(reply.status, {}, json.dumps(body).encode())

    bad = events("a", [f"bad {n}" for n in range(30)])
    client = seqd.Client(relay(server, name_twenty).url, "s", linger=NEVER_S)
    with pytest.raises(seqd.Rejected) as caught, client:
        send_all(client, bad + events("a", tail))
    rejected = caught.value
    assert rejected.count == 30
    assert len(rejected.reasons) == len(rejected.events) == (20 if tail else 30)
    assert rejected.events + rejected.unsure == bad + events("a", tail)
    assert ("10 are not in `events`" in str(rejected)) == bool(tail)
    assert stored(server).get("a", []) == tail
    assert len(server.rejected()) == 30


def test_rejections_that_nobody_takes_are_counted_in_bounded_memory(server):
    client = seqd.Client(url_of(server), "s", queue_bytes=200)
    with pytest.raises(seqd.Rejected) as caught, client:
        send_all(client, events("a", ["bad"] * 200))
    assert caught.value.count == 200
    assert 0 < len(caught.value.events) <= 20


def test_on_reject_takes_the_place_of_the_exception_and_may_send(server):
    def repair(rejected):
        send_all(client, events("a", [len(event["n"]) for event in rejected.events]))

    with seqd.Client(url_of(server), "s", on_reject=repair, queue_bytes=1) as client:
        client.send({"id": "a", "n": "four"})
    assert stored(server) == {"a": [4]}


def test_rejections_outlive_an_on_reject_that_fails(server, caplog):
    client = seqd.Client(url_of(server), "s", on_reject=lambda _: client.flush())
    with pytest.raises(seqd.Rejected) as caught, client:
        send_all(client, events("a", ["bad", 1]))
    assert caught.value.events == events("a", ["bad"])
    assert "on_reject cannot call flush" in caplog.text


def test_warnings_are_logged_once_for_each_field_and_stay_text(serve, caplog):
    server = serve(stream(context={"label": "int64"}))
    forged = "%s\nERROR forged\x1b[0m\u2028"
    with seqd.Client(url_of(server), "s", linger=NEVER_S) as client:
        send_all(client, [{"id": "a", "label": 1, name: 1} for name in ["itemId"] * 5 + [forged]])
    assert [(each.name, each.levelname) for each in caplog.records] == [("seqd", "WARNING")] * 2
    assert "itemId: this field is not declared" in caplog.messages[0]
    assert "ERROR forged" in caplog.messages[1]
    assert caplog.messages[1].isprintable()


# Permanent errors. A timeout of NEVER_S shows that they do not wait for it.


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"s": stream(tokens=["other"])}, "status 401.*token"), ({"t": stream()}, "status 404")],
)
def test_a_refusal_is_raised_at_once_and_loses_nothing(serve, settings, cause):
    server = serve(streams=settings)
    with seqd.Client(url_of(server), "s", "secret", timeout=NEVER_S) as client:
        client.send({"id": "a", "n": 1})
        for call in (client.flush, lambda: client.send({"id": "a", "n": 2})):
            with pytest.raises(seqd.Unavailable, match=cause) as caught:
                call()
            assert "secret" not in str(caught.value)
        reload(server, streams={**settings, "s": stream(tokens=["secret"])})
        wait_until(lambda: succeeds(client.flush), "flush to succeed")
    assert stored(server) == {"a": [1]}


def fails_at_once(url, cause):
    client = seqd.Client(url, "s", timeout=NEVER_S)
    with pytest.raises(seqd.Unavailable, match=cause) as caught, client:
        client.send({"id": "a", "n": 1})
    assert caught.value.events == events("a", [1])


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(200, {}, b"<html>Welcome"), "not seqd's receipt.*Welcome"),
        (Reply(200, {}, b'{"accepted": 0, "rejected": 0, "errors": []}'), "not seqd's receipt"),
        (Reply(308, {"Location": "/moved"}, b""), "redirects to '/moved'"),
    ],
)
def test_another_servers_reply_is_no_acknowledgement(reply, cause):
    with listening(lambda *_: reply) as port:
        fails_at_once(local(port), cause)


def test_an_unknown_host_is_named(monkeypatch):
    def resolve(*_):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    fails_at_once("http://localhost:1", "localhost:1.*not known")


def test_tls_is_verified(serve, tmp_path):
    cert, key = str(tmp_path / "cert"), str(tmp_path / "key")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=s"
    run(*command.split(), "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert)
    server = serve(tls={"cert": cert, "key": key})
    url = url_of(server).replace("http", "https")
    fails_at_once(url, "certificate verify failed")
    fails_at_once(url_of(server), "status 400.*(TLS|https)")
    with seqd.Client(url, "s", ssl_context=ssl.create_default_context(cafile=cert)) as client:
        send_all(client, events("a", range(100)))
    assert stored(server) == {"a": list(range(100))}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("url", "localhost:8470"),
        ("url", "http://localhost:port"),
        ("url", "http://secret@localhost"),
        ("url", "http://localhost?token=secret"),
        ("stream", "a/b"),
        ("token", "secret\n"),
        ("timeout", 0),
        ("timeout", None),
        ("linger", -1),
        ("queue_bytes", 0),
    ],
)
def test_a_bad_argument_is_named(name, value):
    with pytest.raises(ValueError, match=f"^{name}") as caught:
        seqd.Client(**{"url": "http://localhost", "stream": "s", name: value})
    assert "secret" not in str(caught.value)


# Values

FEATURES = {
    "int": {"type": "int64", "shape": [-1], "default": []},
    "float": {"type": "float", "shape": [-1], "default": [], "allow_nan": True},
    "matrix": {"type": "float", "shape": [2, 2], "default": 0},
    "text": {"type": "string", "default": ""},
    "bytes": {"type": "bytes", "default": ""},
    "time": {"type": "timestamp", "unit": "s", "default": 0},
    "times": {"type": "timestamp", "shape": [-1], "default": []},
}


def check_values(serve, cases):
    server = serve(stream(steps=FEATURES))
    with seqd.Client(url_of(server), "s") as client:
        send_all(client, [{"id": np.str_("a"), name: value} for name, value, _ in cases])
    (record,) = server.drain()
    found = [record.steps[name][step] for step, (name, _, _) in enumerate(cases)]
    assert repr(found) == repr([expected for _, _, expected in cases])  # NaN is unequal to itself


def test_values_are_stored_as_they_were_meant(serve):
    tenth = float(np.float32(0.1))
    nanoseconds = np.datetime64("2024-05-01T12:00:00.000250999")
    cases = [
        ("int", [2**63 - 1, -(2**63), np.uint64(2**53 + 1)], [2**63 - 1, -(2**63), 2**53 + 1]),
        ("int", (np.int8(-3), np.True_, np.array(5), decimal.Decimal(7)), [-3, 1, 5, 7]),
        ("float", [np.float32(0.1), np.float16(2), np.longdouble(3)], [tenth, 2.0, 3.0]),
        ("float", np.array([math.nan, math.inf, -math.inf]), [math.nan, math.inf, -math.inf]),
        ("matrix", np.arange(4).reshape(2, 2).T, [0.0, 2.0, 1.0, 3.0]),
        ("text", 'é\n"😀', ['é\n"😀'.encode()]),
        ("text", uuid.UUID(int=1), [b"00000000-0000-0000-0000-000000000001"]),
        ("bytes", b"\x00\xff\xfe", [b"\x00\xff\xfe"]),
        ("bytes", np.bytes_(b"abcd"), [b"abcd"]),
        ("time", NOON.astimezone(dt.timezone(dt.timedelta(hours=5, seconds=7))), [NOON_US]),
        ("time", NOON.date(), [1714521600000000]),
        ("time", nanoseconds, [NOON_US]),
        ("time", np.datetime64("2024-05-01"), [1714521600000000]),
        ("time", np.datetime64("NaT"), [0]),
        ("times", np.array([nanoseconds] * 2), [NOON_US] * 2),
    ]
    check_values(serve, cases)


def test_values_of_pandas_and_arrow(serve):
    pd = pytest.importorskip("pandas")
    pa = pytest.importorskip("pyarrow")
    paris = pd.Timestamp(NOON).tz_convert("Europe/Paris") + pd.Timedelta(1, "ns")
    cases = [
        ("time", paris, [NOON_US]),
        ("time", pd.NaT, [0]),
        ("text", pd.NA, [b""]),
        ("times", pd.Series([paris]), [NOON_US]),
        ("int", pa.array([1, 2]), [1, 2]),
        ("time", pa.scalar(NOON), [NOON_US]),
    ]
    check_values(serve, cases)


def test_a_value_that_the_feature_cannot_hold_is_rejected(serve):
    server = serve(stream(steps={"n": "int64", "x": "float"}))
    client = seqd.Client(url_of(server), "s")
    with pytest.raises(seqd.Rejected) as caught, client:
        send_all(client, [{"id": "a", "n": 2**64, "x": 0}, {"id": "a", "n": 0, "x": math.nan}])
    assert [reason.split(":")[0] for reason in caught.value.reasons] == ["n", "x"]


def test_send_takes_a_copy_and_raises_for_what_it_cannot_send(server):
    circle = []
    circle.append(circle)
    with seqd.Client(url_of(server), "s", linger=NEVER_S) as client:
        event = {"id": "a", "n": np.array(1)}
        client.send(event)
        event["n"] += 1
        for value, kind, cause in [
            (dt.datetime(2024, 5, 1), ValueError, "no time zone"),
            (dt.timedelta(1), TypeError, "duration"),
            (np.timedelta64(1, "ns"), TypeError, "duration"),
            (np.zeros(1, [("t", "M8[ns]")]), TypeError, "cannot send"),
            ({1}, TypeError, "type set"),
            ("\ud800", ValueError, "surrogate"),
            (circle, ValueError, "Circular"),
        ]:
            with pytest.raises(kind, match=f"field 'n': .*{cause}"):
                client.send({"id": "a", "n": value})
        with pytest.raises(TypeError, match="not list"):
            client.send([event])
    assert stored(server) == {"a": [1]}


# Exceptions, exit and forks


def test_a_block_that_raises_still_delivers_and_keeps_its_exception(server, caplog):
    def fail():
        with seqd.Client(url_of(server), "s", linger=NEVER_S) as client:
            send_all(client, events("a", [1, "bad"]))
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    assert stored(server) == {"a": [1]}
    assert caplog.records[-1].levelname == "ERROR"
    assert "rejected 1 of the events" in caplog.messages[-1]


UNCLOSED = """
    import sys, seqd
    client = seqd.Client(sys.argv[1], "s", linger=3600, timeout=float(sys.argv[2]))
    client.send({"id": "a", "n": 1})
    client.send({"id": "a", "n": "bad"})
    del client
"""


def test_a_client_that_was_never_closed_delivers_at_exit(server):
    assert "rejected 1 of the events" in python(UNCLOSED, url_of(server), str(NEVER_S)).stderr
    assert stored(server) == {"a": [1]}


def test_exit_says_what_could_not_be_delivered():
    last = python(UNCLOSED, local(free_port()), str(SHORT_S)).stderr.splitlines()[-1]
    assert last.startswith("giving up")
    assert "has not acknowledged 2 events: cannot connect" in last


def test_forked_children_deliver_their_own_events_and_none_of_the_parents(server):
    program = """
        import multiprocessing, sys, threading, seqd

        client = seqd.Client(sys.argv[1], "s", linger=3600, batch_events=7)
        is_over = threading.Event()

        def parent():
            global count
            count = 0
            while not is_over.is_set():
                client.send({"id": "parent", "n": count})
                count += 1
                if count % 30 == 0:
                    client.flush()

        def child():  # ends through os._exit, with no flush
            client.send({"id": "child", "n": 1})

        client.send({"id": "first", "n": 0})
        client.flush()
        thread = threading.Thread(target=parent)
        thread.start()
        for _ in range(8):
            process = multiprocessing.get_context("fork").Process(target=child)
            process.start()
            process.join()
            assert process.exitcode == 0
        is_over.set()
        thread.join()
        client.close()
        print(count)
    """
    count = int(python(program, url_of(server)).stdout)
    assert stored(server) == {"first": [0], "parent": list(range(count)), "child": [1] * 8}
