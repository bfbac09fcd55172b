"""Schema versions: at the start, in `seqd check` and on SIGHUP."""

import os
import resource
import signal
import subprocess
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import records
from harness.client import EVENTS, head
from harness.common import PATIENCE_S, SEQD, events, ndjson, seqd, stream, wait_until
from harness.disks import FailingDisk
from harness.reloading import contents, hang_up, reload, verdicts
from harness.server import ANY_PORT, Server

PRICE = {"type": "float", "default": 0.5}
PAIR = {"type": "int64", "shape": [2], "default": 0}
REQUESTS_MAX = 2000  # for each connection


def schema(version, context=None, rules=None, **steps):
    steps = {"n": "int64", **steps}
    return stream(version=version, context=context or {}, steps=steps, **rules or {})


def summary(found, *names):
    return [tuple(record[name] for name in names) for record in found]


def restart(stop):
    def change(server, settings=None, **top_level):
        stop(server)
        server.configure(settings, **top_level)
        server.start()

    return change


def reload_and_crash(server, settings=None, **top_level):
    reload(server, settings, **top_level)
    server.kill()
    server.start()


any_change = pytest.mark.parametrize(
    "change",
    [reload, reload_and_crash, restart(Server.stop), restart(Server.kill)],
    ids=["reload", "reload-kill", "term", "kill"],
)

FIRST = schema(1, price=PRICE, pair=PAIR, gone="string")
SECOND = schema(2, price=PRICE, pair=PAIR)

# What may not follow those two, and what the user is told.
REFUSALS = [
    (schema(2, price=PRICE, pair=PAIR, new=PRICE), "steps.new: this feature was added, but"),
    (schema(2, pair=PAIR), "steps.price: this feature was removed, but the version is still 2"),
    (schema(2, price=PRICE | {"default": 1}, pair=PAIR), "steps.price: the default was changed"),
    (schema(2, price=PRICE, pair=PAIR | {"dims": ["two"]}), "steps.pair: the dims were changed"),
    (schema(3, new="float"), "steps.new: this feature was added after version 2"),
    (schema(3, price="int64"), "steps.price: the type is int64, but was float in version 2"),
    (schema(3, pair=PAIR | {"shape": [3]}), "steps.pair: the shape is int64[3], but was int64[2]"),
    (schema(3, gone=PRICE), "steps.gone: the type is float, but was string in version 1"),
    (schema(3, {"price": PRICE}), "context.price: this was under steps in version 2"),
    (schema(3) | {"session_key": "user"}, "session_key: this is user (string), but was id"),
    (schema(3, {"id": "int64"}), "session_key: this is id (int64), but was id (string)"),
    (FIRST, "version: this is 1, but version 2 has been used"),
]


def test_a_forbidden_change_stops_serve_and_check_and_touches_nothing(serve):
    server = serve(FIRST)
    restart(Server.stop)(server, SECOND)
    server.send(events("a", [1], end=True))
    server.kill()
    before = contents(server.data_dir)
    for settings, message in REFUSALS:
        server.configure(settings)
        for command in ["check", "serve"]:
            result = seqd(command, "-c", "seqd.yaml", cwd=server.folder)
            assert (result.returncode, result.stdout) == (2, "")
            assert result.stderr.startswith(f"seqd.yaml: streams.s.{message}")
    assert contents(server.data_dir) == before


def test_a_bad_reload_is_reported_once_and_leaves_the_config_in_force(serve):
    server = serve(FIRST)
    reload(server, SECOND)
    server.send(events("a", [1]))
    history = (server.data_dir / "schemas").read_bytes()
    third = schema(3)
    attempts = [
        *((settings, {}, f"streams.s.{message}") for settings, message in REFUSALS),
        ("streams: [", {}, "seqd.yaml:"),
        (third, {"listen": ANY_PORT | {"http": "off"}}, "listen.http: this cannot change"),
        (third, {"listen": ANY_PORT | {"admin": "off"}}, "listen.admin: this cannot change"),
        (third, {"data_dir": "other"}, "data_dir: this cannot change"),
        (third, {"output_dir": "other"}, "output_dir: this cannot change"),
        (third, {"node": "other"}, "node: this cannot change"),
        (third, {"threads": 3}, "threads: this cannot change"),
        (third, {"limits": {"memory": "64MiB"}}, "limits.memory: this cannot change"),
        (third, {"limits": {"connections": 5}}, "limits.connections: this cannot change"),
        (third, {"limits": {"rejected": "1MiB"}}, "limits.rejected: this cannot change"),
        (schema(3, rules={"output": {"shards": 1024}}), {}, "lower output.shards"),
    ]
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (1024, 1024))
    for settings, top_level, message in attempts:
        server.configure(settings, **top_level)
        verdict = hang_up(server)
        assert verdict.startswith("reload refused")
        assert message in verdict
    server.configure(SECOND)
    server.config.unlink()
    assert "cannot open" in hang_up(server)
    os.mkfifo(server.config)
    assert "not a regular file" in hang_up(server)

    assert server.metrics()["seqd_config_reload_failures_total"] == len(attempts) + 2
    assert server.metrics()["seqd_config_reloads_total"] == 1
    assert server.log().count("reload refused") == len(attempts) + 2
    assert (server.data_dir / "schemas").read_bytes() == history
    assert not (server.folder / "other").exists()
    server.send(events("a", [2]))
    assert summary(server.drain(), "seqd_schema_version", "n", "price") == [(2, [1, 2], [0.5, 0.5])]


def test_check_works_beside_a_server_and_records_nothing(serve):
    server = serve(FIRST)
    for settings, status in [(SECOND, 0), (FIRST, 0), (schema(1), 2)]:
        server.configure(settings)
        assert seqd("check", "-c", server.config, cwd=server.folder).returncode == status


@any_change
def test_reordering_and_respelling_need_no_version(serve, change):
    server = serve(SECOND)
    server.send(events("a", [1]))
    steps = {
        "pair": {"default": [0, 0], "shape": [2], "type": "int64"},
        "price": {"type": "float", "default": "5e-1", "from": "cost"},
        "n": {"type": "int64"},
    }
    change(server, {"steps": steps, "version": 2, "session_key": "id"})
    server.send({"id": "a", "n": 2, "cost": 3})
    assert summary(server.drain(), "n", "price") == [([1, 2], [0.5, 3])]


@any_change
def test_open_sessions_take_the_default_of_an_added_feature(serve, change):
    server = serve(schema(1, rules={"output": {"shards": 1}}))
    server.send(events("closed", [1], end=True) + events("open", [2, 3]))
    locale = {"locale": {"type": "string", "default": "en"}}
    change(server, schema(2, locale, {"output": {"shards": 1}}, price=PRICE))
    server.send({"id": "open", "n": 4, "price": 8})
    server.flush(close_all=True)

    (old,), (new,) = (records.read([path]) for path in server.files())
    assert summary([old], "id", "seqd_schema_version") == [("closed", 1)]
    assert list(old.steps) == ["n"]
    assert summary([new], "seqd_schema_version", "seqd_part", "locale", "n", "price") == [
        (2, 0, "en", [2, 3, 4], [0.5, 0.5, 8])
    ]


@any_change
def test_removing_a_feature_cuts_open_sessions_under_the_old_version(serve, change):
    server = serve(schema(1, {"label": "int64"}, price=PRICE))
    server.send({"id": "a", "n": 1, "price": 2, "label": 7})
    change(server, schema(2, {"label": "int64"}))
    server.send(events("a", [2], end=True))

    old, new = server.drain()
    names = "seqd_schema_version", "seqd_part", "seqd_closed_by", "label", "n"
    assert summary([old, new], *names) == [(1, 0, "schema", 7, [1]), (2, 1, "end", 7, [2])]
    assert old["seqd_session"] == new["seqd_session"]
    assert old["price"] == [2]
    assert "price" not in new.steps
    assert len(server.files()) == 2


@any_change
def test_a_removed_stream_is_flushed_and_remembered(serve, change):
    server = serve(SECOND)
    server.send(events("a", [1, 2]))
    change(server, streams={"t": stream()})
    assert server.post(events("a", [3])).status == 404
    server.send(events("b", [4]), "t")
    wait_until(server.files, "the removed stream's file")
    assert summary(server.records(), "n", "seqd_closed_by") == [([1, 2], "flush")]
    assert summary(server.drain("t"), "n") == [([4],)]

    server.configure(schema(3, price="int64"))
    assert "but was float in version 2" in hang_up(server)


def test_old_and_new_event_shapes_alternating_make_no_extra_files(serve):
    server = serve(schema(1, rules={"output": {"shards": 1}}))
    reload(server, schema(2, rules={"output": {"shards": 1}}, price=PRICE))
    with server.connect() as client:
        for n in range(1000):
            old = {"id": f"old-{n}", "n": n, "_end": True}
            new = {"id": f"new-{n}", "n": n, "price": 2, "_end": True}
            assert client.call("POST", EVENTS, [old, new]).outcome == (200, 2, 0)
    assert summary(server.drain(), "price") == [([0.5],), ([2],)] * 1000
    assert len(server.files()) == 1


def test_a_request_in_flight_keeps_the_config_it_began_under(serve):
    server = serve(schema(1))
    body = ndjson([{"id": "a", "n": 1, "price": "not yet a feature"}])
    with server.connect_raw() as client:
        client.send(head(f"Content-Length: {len(body)}", "Expect: 100-continue"))
        assert client.reply().status == 100
        reload(server, schema(2, price=PRICE))
        reload(server, schema(3, price=PRICE, pair=PAIR), limits={"body": "1B"})
        client.send(body)
        assert client.reply().outcome == (200, 1, 0)
    assert server.post(body).status == 413
    assert summary(server.drain(), "seqd_schema_version", "n", "price") == [(3, [1], [0.5])]


def test_request_time_is_reloaded(server):
    reload(server, stream(), limits={"request_time": "200ms"})
    with server.connect_raw() as client:
        client.send(head("Content-Length: 10"))
        assert b"(200ms)" in client.reply().body


def test_a_reload_that_changes_nothing_finishes_no_file(serve):
    settings = stream(output={"shards": 1})
    server = serve(settings)
    server.send(events("a", [1], end=True))
    assert hang_up(server).endswith("nothing changed")
    reload(server, streams={"s": settings, "t": stream()})
    server.send(events("b", [2], end=True))
    assert len(server.drain()) == 2
    assert len(server.files()) == 1


def test_reloads_under_load_lose_nothing(serve):
    server = serve(schema(1), threads=3)
    sent = dict.fromkeys("abcd", 0)
    is_over = threading.Event()

    def send(key):
        with server.connect() as client:
            while not is_over.is_set() and sent[key] < REQUESTS_MAX:
                event = {"id": key, "n": sent[key], "price": 2}
                assert client.call("POST", EVENTS, event).outcome == (200, 1, 0)
                sent[key] += 1

    def await_traffic():
        goals = {key: min(count + 2, REQUESTS_MAX) for key, count in sent.items()}
        wait_until(lambda: all(sent[key] >= goal for key, goal in goals.items()), "traffic")

    with ThreadPoolExecutor(len(sent)) as pool:
        senders = [pool.submit(send, key) for key in sent]
        try:
            for version in range(2, 14):
                await_traffic()
                settings = schema(version) if version % 2 else schema(version, price=PRICE)
                reload(server, settings, threads=3)
        finally:
            is_over.set()
            for sender in senders:
                sender.result()
    server.kill()
    server.start()

    found = defaultdict(list)
    for record in server.drain():
        found[record["id"]] += record["n"]
        assert ("price" in record.steps) == (record["seqd_schema_version"] % 2 == 0)
    assert found == {key: list(range(count)) for key, count in sent.items()}
    for path in server.files():
        assert len(set(summary(records.read([path]), "seqd_schema_version"))) == 1


def test_sighup_before_the_config_is_read_waits_its_turn(tmp_path):
    server = Server(tmp_path)
    os.mkfifo(server.config)
    with server.log_path.open("ab") as log:
        command = [SEQD, "serve", "-c", server.config]
        server.process = subprocess.Popen(command, cwd=tmp_path, stderr=log)
    try:
        with server.config.open("w") as pipe:  # opens once seqd is reading
            server.process.send_signal(signal.SIGHUP)
            server.config.unlink()
            server.configure(SECOND)
            pipe.write(server.config.read_text())
        (verdict,) = wait_until(lambda: verdicts(server), "the reload")
        assert verdict.startswith("reloaded")
    finally:
        server.stop()


def test_sighup_during_a_shutdown_does_no_harm(server):
    server.send(events("a", [1], end=True))
    server.configure(SECOND)
    process, server.process = server.process, None

    def hang_up_again():
        process.send_signal(signal.SIGHUP)
        return process.poll() is not None

    try:
        hang_up_again()
        process.terminate()
        wait_until(hang_up_again, "seqd to stop")
        assert process.wait(PATIENCE_S) == 0
    finally:
        process.kill()
    assert summary(server.records(), "n") == [([1],)]


def test_a_damaged_history_says_what_to_do(server):
    server.send(events("a", [1]))
    history = server.data_dir / "schemas"
    history.write_bytes(history.read_bytes()[:-20])
    server.configure(SECOND)
    assert "data/schemas is damaged" in hang_up(server)
    server.stop()
    for command in ["check", "serve"]:
        result = seqd(command, "-c", server.config, cwd=server.folder)
        assert result.returncode == 1
        assert "remove it and start with the config that last ran" in result.stderr

    history.unlink()
    server.configure(stream())
    server.start()
    history.unlink()
    server.configure(stream(steps={"n": "float"}))
    assert "but was int64" in hang_up(server)
    assert summary(server.drain(), "n") == [([1],)]


def test_no_version_is_taken_on_while_the_log_cannot_be_written(serve, tmp_path):
    failing = FailingDisk(tmp_path)
    server = serve(schema(1), environment=failing.environment)
    server.send(events("a", [1]))
    history = (server.data_dir / "schemas").read_bytes()
    server.configure(SECOND)
    with failing.fault("write", server.data_dir / "log"):
        assert "the log cannot be written; reload again" in hang_up(server)
    assert (server.data_dir / "schemas").read_bytes() == history
    wait_until(server.is_accepting, "the log to recover")
    reload(server, SECOND)
    assert summary(server.drain(), "seqd_schema_version", "n") == [(2, [1])]
