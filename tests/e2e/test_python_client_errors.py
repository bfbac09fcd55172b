"""How seqd.Client reports rejected events, warnings, and errors that no retry can mend."""

import json
import pickle
import socket
import ssl

import pytest

import seqd
from harness.client import Reply
from harness.common import events, stream, wait_until
from harness.programs import run
from harness.python_client import NEVER_S, local, lose, relays, send_all, stored, succeeds, url_of
from harness.relay import listening
from harness.reloading import reload


@pytest.fixture
def relay():
    with relays() as start:
        yield start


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
