"""The server's part of an erase, through its route: sessions, log, checkpoint and status page."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.common import events, seqd, stream, wait_until
from harness.disks import FailingDisk, fill, small_disk
from harness.erasing import hashes, post_erase
from harness.kafka import start_again

KEY, VALUE = "erased-visitor", "private-note"
NOTES = {"session_key": "id", "steps": {"n": "int64", "note": {"type": "string", "default": ""}}}
KEYS_MAX = 32768


def erase(server, keys=(KEY,)):
    reply = post_erase(server, keys)
    assert reply.status == 200, reply.body
    return reply.json.get("sessions")


def private(numbers, key=KEY):
    return [{"id": key, "n": n, "note": VALUE} for n in numbers]


def traces(server):
    """The files of the state that hold the key or its values. Published ones are not state."""
    paths = [each for each in server.data_dir.rglob("*") if server.output_dir not in each.parents]
    paths += (server.output_dir / "_tmp").rglob("*")
    found = []
    for path in paths:
        try:
            content = path.read_bytes()
        except (IsADirectoryError, FileNotFoundError):
            continue
        if KEY.encode() in content or VALUE.encode() in content:
            found.append(path.name)
    return sorted(found)


def steps(server, name="s"):
    return sorted((record["id"], record["n"]) for record in server.drain(name))


@pytest.fixture
def disk(tmp_path):
    """So small that the log's segments are too, and are soon recycled."""
    (tmp_path / "disk").mkdir()
    with small_disk(tmp_path / "disk", "16m") as path:
        yield path


def test_sessions_leave_log_and_checkpoint_and_the_others_go_on(serve):
    server = serve(streams={"s": NOTES, "t": stream()})
    server.send(private([1]) + events("other", [1]))
    server.stop()
    server.start()
    server.send(private([2]))
    server.send(events("other", [5]), "t")
    assert len(traces(server)) == 2
    assert erase(server, [KEY, "never-seen"]) == 1
    assert traces(server) == []
    assert server.metric("seqd_sessions_open") == 1
    server.send(events("other", [2]))
    server.kill()
    server.start()
    assert traces(server) == []
    server.send(private([3]))
    assert steps(server) == [(KEY, [3]), ("other", [1, 2])]
    assert steps(server, "t") == [("other", [5])]


def test_the_same_key_in_another_stream_stays(serve):
    server = serve(streams={"s": NOTES, "t": NOTES})
    for name in "st":
        server.send(private([1]), name)
    assert erase(server) == 1
    assert (steps(server), steps(server, "t")) == ([], [(KEY, [1])])


def test_closed_sequences_are_published_for_the_command_to_find(serve):
    server = serve(NOTES)
    server.send([*private([1]), {"id": KEY, "_end": True}])
    assert erase(server) == 0
    assert traces(server) == []
    assert [record["id"] for record in server.records()] == [KEY]


def test_runs_and_held_values_go_too(serve):
    held = {
        "n": "int64",
        "x": {"type": "int64", "from": "n"},
        "note": {"type": "string", "hold": True, "default": ""},
    }
    settings = stream(steps=held, order_by="n", close={"gap": 5}, window={"steps": 3})
    server = serve(settings)
    server.send(private([1, 2, 50]) + events("other", [1, 2]))
    assert erase(server) == 1
    assert traces(server) == []
    assert (server.metric("seqd_runs_open"), server.metric("seqd_steps_pending")) == (1, 2)
    server.send(events("other", [3]))
    assert steps(server) == [("other", [1, 2, 3])]
    assert list(server.output_dir.glob("_incomplete/**/*.tfrecord*")) == []


def test_a_retry_does_not_bring_an_event_back(serve):
    server = serve(NOTES)
    headers = {"Idempotency-Key": "first"}
    assert server.post(private([1]), headers=headers).status == 200
    erase(server)
    server.kill()
    server.start()
    assert server.post(private([1]), headers=headers).status == 200
    assert steps(server) == []


def test_recycled_segments_keep_nothing(disk, serve):
    server = serve(NOTES, data_dir=str(disk / "data"), output_dir="out")
    log = server.data_dir / "log"

    def send_until_spares(batch):
        def has_spares():
            server.send(batch)
            return len(list(log.glob("*.spare"))) > 1

        wait_until(has_spares, "segments to be recycled")

    ended = [{"id": "busy", "n": 0, "note": "x" * 30000, "_end": True}]
    send_until_spares(private([1]) + ended)
    assert any(name.endswith(".spare") for name in traces(server))
    (server.data_dir / "checkpoint.new").write_text(KEY)
    assert erase(server) == 1
    assert traces(server) == []
    send_until_spares(ended)
    assert traces(server) == []
    server.stop()


def test_it_works_while_events_are_refused_for_want_of_disk(disk, serve):
    server = serve(NOTES, data_dir=str(disk / "data"))
    server.send(private([1]) + events("other", [1]))
    ballast = fill(disk)
    with ballast.open("r+b") as file:
        file.truncate(ballast.stat().st_size - (1 << 20))
    wait_until(lambda: not server.is_accepting(), "events to be refused")
    assert erase(server, [KEY, *map(str, range(KEYS_MAX - 1))]) == 1
    assert traces(server) == []

    fill(disk)
    reply = post_erase(server, ["other"])
    assert (reply.status, reply.json["error"]) == (503, "the log cannot be written")
    ballast.unlink()
    wait_until(server.is_accepting, "events to be accepted")
    server.stop()


@pytest.mark.parametrize("held_up", ["out/_tmp", "ledger", "checkpoint"])
def test_the_replay_finishes_an_erase_that_a_kill_cut_short(serve, tmp_path, held_up):
    faults = FailingDisk(tmp_path)
    server = serve(NOTES, environment=faults.environment)
    server.send(private([1]) + events("other", [1]) + events("closed", [1], end=True))
    server.wait_for_metric("seqd_sessions_open", 2)
    with ThreadPoolExecutor() as pool, faults.fault("hang_sync", server.data_dir / held_up):
        reply = pool.submit(post_erase, server, [KEY])
        wait_until(lambda: server.metrics()["seqd_log_lag_bytes"] > 40, "the entry to be logged")
        if held_up != "out/_tmp":
            wait_until(
                lambda: list(server.data_dir.glob(f"{held_up}*.new")), "the file to be begun"
            )
        assert (reply.done(), traces(server) != []) == (False, True)
        server.kill()
    server.start()
    assert traces(server) == []
    assert steps(server) == [("closed", [1]), ("other", [1])]


def test_a_checkpoint_that_cannot_be_written_is_no_success(serve, tmp_path):
    faults = FailingDisk(tmp_path)
    server = serve(NOTES, environment=faults.environment)
    server.send(private([1]))
    with faults.fault("write", server.data_dir / "checkpoint"):
        reply = post_erase(server, [KEY])
        assert (reply.status, "erase again" in reply.json["error"]) == (503, True)
    wait_until(server.is_accepting, "the server to recover")
    assert traces(server) == []


def test_salvage_applies_an_erase_in_the_log(serve, tmp_path):
    faults = FailingDisk(tmp_path)
    server = serve(NOTES, environment=faults.environment)
    server.send(private([1]) + events("other", [1]))
    with faults.fault("write", server.data_dir / "checkpoint"):
        assert post_erase(server, [KEY]).status == 503
        server.kill()
    (server.data_dir / "checkpoint").write_bytes(b"damaged" * 10)
    result = seqd("salvage", "-c", server.config, cwd=server.folder)
    assert (result.returncode, "rebuilt" in result.stdout) == (0, True), result.stderr
    server.start()
    assert steps(server) == [("other", [1])]


def test_a_hundred_thousand_keys(server):
    keys = [f"k{number}" for number in range(100_000)]
    server.send([{"id": key, "n": 1} for key in [*keys, "kept"]])
    assert sum(
        erase(server, keys[at : at + KEYS_MAX]) for at in range(0, len(keys), KEYS_MAX)
    ) == len(keys)
    assert steps(server) == [("kept", [1])]


def test_the_status_page_forgets_its_samples_and_a_new_rejected_file_begins(server):
    def status():
        return server.call("GET", "/v1/status", listener="admin").body.decode()

    server.post([{"id": KEY, "n": VALUE}])
    assert server.post([], f"/v1/streams/s/sessions/{KEY}/mistyped").status == 404
    assert (KEY in status(), VALUE in status()) == (True, True)
    folder = server.data_dir / "rejected/s"
    (first,) = folder.iterdir()
    content = first.read_bytes()
    erase(server)
    assert (KEY in status(), VALUE in status()) == (False, False)
    server.post([{"id": "other", "n": "later"}])
    assert (first.read_bytes(), len(server.rejected())) == (content, 2)


def test_rejected_files_get_later_names_though_the_clock_went_back(server):
    server.stop()
    future = server.data_dir / "rejected/s/21000101T000000000000.ndjson"
    future.parent.mkdir(parents=True)
    future.touch()
    server.start()
    assert post_erase(server, [KEY]).json["rejected_until_ms"] == 4102444800000
    server.post([{"id": "other", "n": "later"}])
    assert max(future.parent.iterdir()).name == "21000101T000000001000.ndjson"


def test_a_request_that_is_unclear_erases_nothing(serve):
    server = serve(NOTES, admin_tokens=["0123456789abcdef"])
    server.send(private([1]))
    token = {"Authorization": "Bearer 0123456789abcdef"}
    good = hashes([KEY])
    for query, body, headers, status, text in [
        ("stream=s", good, {}, 401, "admin_tokens"),
        ("", good, token, 400, '"stream" is missing'),
        ("stream=t", good, token, 404, "no stream"),
        ("stream=s&stream=s", good, token, 400, "expected one"),
        ("stream=s&dryrun=true", good, token, 400, '"dryrun" is unknown'),
        ("stream=s&dry_run=yes", good, token, 400, "expected true"),
        ("stream=s&data_dir=1-1", good, token, 409, "another data_dir"),
        ("stream=s&output_dir=1-1", good, token, 409, "another output_dir"),
        ("stream=s", "", token, 400, "empty"),
        ("stream=s", good + KEY, token, 400, "line 2"),
        ("stream=s", good, token | {"Content-Encoding": "gzip"}, 400, "not compressed"),
        ("stream=s", good * (KEYS_MAX + 1), token, 413, "at most"),
        ("stream=s&dry_run=true", good, token, 200, "checked"),
    ]:
        reply = server.call("POST", f"/v1/erase?{query}", body, headers, listener="admin")
        assert reply.status == status, query
        assert text in reply.json.get("error", reply.json.get("status"))
        assert KEY.encode() not in reply.body
    assert server.post(good, "/v1/erase?stream=s", token).status == 404
    assert server.call("POST", "/v1/flush?close=all", None, token, "admin").status == 200
    assert [record["id"] for record in server.records()] == [KEY]


@pytest.mark.systems
def test_with_kafka_every_owner_erases_once_every_node_knows_how(cluster, release, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("harness.server.SEQD", release)
        old = cluster.add(NOTES)
    first = cluster.add(NOTES)
    cluster.wait_until_shared(old, first)
    keys = [f"{KEY}-{number}" for number in range(30)]
    first.send([each for key in keys for each in private([1], key)] + events("other", [1]))
    first.flush()
    reply = post_erase(first, keys)
    assert (reply.status, "runs an older seqd" in reply.json["error"]) == (503, True)
    old.stop()
    second = cluster.add(NOTES)
    cluster.wait_until_shared(first, second)
    assert "checkpoint" in traces(first)

    wait_until(lambda: post_erase(second, keys).status == 200, "the old node to leave the group")
    assert traces(first) == []
    folders = list(cluster.output_dir.glob("_tmp/kafka-*/partitions/p*/*"))
    assert len(folders) == cluster.kafka["partitions"]
    assert list(cluster.output_dir.glob("_tmp/**/*.new")) == []
    for node in (first, second):
        node.kill()
    start_again(first)
    first.send(events("other", [2]))
    assert steps(first) == [("other", [1, 2])]
    assert traces(first) == []
