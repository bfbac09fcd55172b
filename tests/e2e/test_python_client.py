"""seqd.Client against the real server, through a relay where a reply has to be lost or changed."""

import email.utils
import pickle
import socket
import subprocess
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import seqd
from harness.client import Reply
from harness.common import PATIENCE_S, events, example_config, stream, wait_until
from harness.programs import free_port, manual_block
from harness.python_client import (
    NEVER_S,
    SHORT_S,
    local,
    lose,
    on_port,
    padded,
    refusal,
    relays,
    send_all,
    stored,
    succeeds,
    url_of,
)
from harness.reloading import reload


@pytest.fixture
def relay():
    with relays() as start:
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


@pytest.mark.skipif((3, 12) <= sys.version_info < (3, 12, 3), reason="starts no thread at exit")
def test_an_atexit_handler_can_send(server):
    program = """
        import atexit, sys, seqd
        client = seqd.Client(sys.argv[1], "s", linger=3600)
        atexit.register(client.send, {"id": "a", "n": 1})
    """
    python(program, url_of(server))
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
