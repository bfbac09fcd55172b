"""The promise: what was acknowledged is in the output once and in order, however seqd stopped."""

import http.client
import random
import shutil
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import records
from harness.client import EVENTS
from harness.common import events, stream, wait_until
from harness.server import Server

CONNECTION_LOST = (ConnectionError, http.client.HTTPException)
REQUESTS_MAX = 2000  # for each connection

either_stop = pytest.mark.parametrize("stop", [Server.stop, Server.kill], ids=["term", "kill"])


class Sender:
    """Posts rising numbers to keys of its own, and never retries."""

    def __init__(self, name):
        self.name = name
        self.random = random.Random(name)
        self.next_number = 0
        self.acknowledged = []  # batches
        self.in_doubt = []

    def batch(self):
        first, self.next_number = self.next_number, self.next_number + self.random.randint(1, 20)
        keys = [f"{self.name}-{n}" for n in range(5)]
        return [
            {"id": self.random.choice(keys), "n": n, "_end": self.random.random() < 0.02}
            for n in range(first, self.next_number)
        ]

    def run(self, client):
        with client:
            for _ in range(REQUESTS_MAX):
                batch = self.batch()
                try:
                    reply = client.call("POST", EVENTS, batch)
                except CONNECTION_LOST:
                    self.in_doubt.append(batch)
                    return
                assert reply.outcome == (200, len(batch), 0)
                self.acknowledged.append(batch)


def kill_under_load(server, senders, request_count):
    def acknowledged():
        return sum(len(sender.acknowledged) for sender in senders)

    goal = acknowledged() + request_count
    clients = [server.connect() for _ in senders]
    for client in clients:
        client.connect()
    with ThreadPoolExecutor(len(senders)) as pool:
        runs = pool.map(Sender.run, senders, clients)
        try:
            wait_until(lambda: acknowledged() >= goal, "acknowledgements")
        finally:
            server.kill()
            list(runs)


def steps_of(batches):
    return {(event["id"], event["n"]) for batch in batches for event in batch}


def assert_sessions_are_whole(found, ends):
    sessions = defaultdict(list)
    for record in found:
        sessions[record["id"], record["seqd_session"]].append(record)
    for (key, _), parts in sessions.items():
        numbers = [n for part in parts for n in part["n"]]
        assert numbers == sorted(numbers)
        assert [part["seqd_part"] for part in parts] == list(range(len(parts)))
        assert not any((key, n) in ends for n in numbers[:-1])
        assert parts[-1]["seqd_closed_by"] == ("end" if (key, numbers[-1]) in ends else "flush")


@pytest.mark.parametrize("compression", ["none", "gzip", "zstd"])
def test_kill_9_under_load_loses_and_repeats_nothing(serve, compression):
    output = {"shards": 2, "compression": compression, "rotate": {"records": 10}}
    server = serve(stream(close={"max_steps": 25}, output=output))
    senders = [Sender(f"sender{n}") for n in range(6)]
    seeded = random.Random(compression)
    published = {}
    for _ in range(6):
        kill_under_load(server, senders, seeded.randint(20, 300))
        new = [path for path in server.files() if path not in published]
        records.read_raw(new)  # requires every visible file to be complete
        published |= {path: path.read_bytes() for path in new}
        server.start()

    found = server.drain()
    assert published, "no file was published while under load"
    assert all(path.read_bytes() == content for path, content in published.items())

    steps = [(record["id"], n) for record in found for n in record["n"]]
    stored = set(steps)
    assert len(steps) == len(stored), "an event was repeated"
    batches = [batch for sender in senders for batch in sender.acknowledged]
    # A request whose reply was lost is stored whole or not at all.
    batches += [each for sender in senders for each in sender.in_doubt if steps_of([each]) & stored]
    assert stored == steps_of(batches)
    ends = steps_of([event for event in batch if event["_end"]] for batch in batches)
    assert_sessions_are_whole(found, ends)


@either_stop
def test_an_open_session_outlives_restarts(serve, stop):
    server = serve(stream(context={"label": "int64"}, close={"max_steps": 2}))
    server.send({"id": "a", "label": 7})
    for n in range(5):
        server.send(events("a", [n]))
        stop(server)
        server.start()
    found = server.drain()
    assert [record["n"] for record in found] == [[0, 1], [2, 3], [4]]
    assert {(record["label"], record["seqd_session"]) for record in found} == {
        (7, found[0]["seqd_session"])
    }


@either_stop
def test_files_that_were_taken_away_do_not_come_back(server, stop):
    server.send(events("taken", [1], end=True))
    server.flush()
    shutil.rmtree(server.output_dir / "s")
    server.send(events("before", [2], end=True))
    server.flush()
    stop(server)
    server.start()
    server.send(events("after", [3]))
    assert sorted(record["id"] for record in server.drain()) == ["after", "before"]


def test_a_replay_uses_the_settings_of_its_time(serve):
    server = serve(stream(close={"max_steps": 2}))
    server.send(events("a", [1, 2, 3], end=True))
    server.kill()
    server.configure(stream(close={"max_steps": 100}, output={"shards": 1}))
    server.start()
    server.send(events("b", [4, 5, 6], end=True))
    assert sorted(record["n"] for record in server.drain()) == [[1, 2], [3], [4, 5, 6]]


def test_sigterm_publishes_what_is_closed_and_keeps_the_rest(server):
    server.send(events("open", [1]) + events("ended", [2], end=True))
    with server.connect_raw():  # an idle connection must not hold up the exit
        server.stop()
    assert [record["id"] for record in server.records()] == ["ended"]
    server.start()
    assert sorted(record["id"] for record in server.drain()) == ["ended", "open"]
