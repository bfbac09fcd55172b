"""A Kafka topic as a source, against a real broker."""

import json
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from confluent_kafka.admin import NewPartitions

from harness import records
from harness.client import head
from harness.common import PATIENCE_S, ROOT, events, is_sanitized, seqd, stream, wait_until
from harness.disks import FailingDisk, fill, small_disk
from harness.erasing import erase, holders
from harness.kafka import steps_by_key
from harness.programs import free_port, paused
from harness.reloading import hang_up, reload
from harness.topics import Topic, salvage, source_of, wait_for_state, wait_for_steps

pytestmark = pytest.mark.systems

MIB = 1 << 20
COMPACTED = {"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}


def compact_away(topic, offset, key):
    """Gives each partition later messages with the key, until the first one left is beyond."""

    def is_gone():
        topic.produce({"key": key, "value": "[]", "partition": p} for p in topic.partitions)
        return min(topic.first_offsets()) > offset

    wait_until(is_gone, "the compaction")
    topic.broker.set_topic(topic.name, "segment.ms", "3600000")


def test_each_committed_message_is_stored_once_through_kills_with_no_ids(broker, serve):
    topic = Topic(broker, **COMPACTED)
    topic.send(range(-20, 0), key="outdated")
    compact_away(topic, 19, "outdated")
    producer = topic.new_producer(**{"transactional.id": topic.name, "retry.backoff.ms": 10})
    producer.init_transactions(PATIENCE_S)
    committed = []

    def transact(numbers, commits):
        producer.begin_transaction()
        topic.send(numbers, producer)
        (producer.commit_transaction if commits else producer.abort_transaction)(PATIENCE_S)
        committed.extend(numbers if commits else [])

    def keep_sending():
        while not has_ended:
            transact(range(len(committed), len(committed) + 20), commits=True)
            transact([-1] * 5, commits=False)

    has_ended = False
    server = serve(topic.stream(close={"max_steps": 500}, output={"rotate": {"records": 1}}))
    rng = random.Random(1)
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(keep_sending)
        try:
            for end in [server.kill, server.kill, server.stop, server.kill, server.kill]:
                goal = rng.randrange(1, 300)
                wait_until(lambda n=goal: server.metric("seqd_steps_accepted_total") >= n, "steps")
                end()
                server.start()
        finally:
            has_ended = True
        sending.result()
    # The partitions end with an aborted transaction and its marker.
    wait_until(lambda: topic.committed() == topic.ends(), "the group to have the last offsets")
    server.wait_for_metric("seqd_source_lag_messages", 0)
    assert server.metric("seqd_dedupe_ids") == 0
    steps = {}
    for record in server.drain():
        steps.setdefault(record["id"], []).extend(record["n"])
    assert sorted(steps.items()) == topic.each_has(committed)


@pytest.mark.parametrize(
    ("absence", "partitions", "count", "cause"),
    [
        ("kill", 3, 10, "has other messages than were read"),
        ("pause", 3, 30, "has other messages than were read"),
        ("pause", 3, 4, "ends at offset 4, but was read up to 10"),
        ("none", 2, 4, "it has 2 partitions, but had 3"),
    ],
)
def test_a_topic_made_anew_stops_its_source_alone_until_a_salvage(
    broker, serve, absence, partitions, count, cause
):
    topic = Topic(broker)
    topic.send(range(10))
    server = serve(streams={"s": topic.stream(), "other": stream()})
    wait_for_steps(server, 30)
    assert steps_by_key(server) == topic.each_has(range(10))
    expected = steps_by_key(server)

    def replace():
        topic.make_anew(partitions)
        topic.send(range(100, 100 + count))

    if absence == "kill":
        server.kill()
        replace()
        server.start()
    elif absence == "pause":
        with paused(server.process):
            replace()
    else:
        replace()
    assert cause in wait_for_state(server, "stopped")
    assert server.metric("seqd_source_stopped") == 1
    assert f"stream s: stopped reading the topic {topic.name}: " in server.log()
    assert server.is_accepting()
    server.send(events("a", [1]), "other")
    assert [record["n"] for record in server.drain("other")] == [[1]]
    assert steps_by_key(server) == expected

    assert cause in salvage(server)
    wait_for_steps(server, partitions * count)
    assert steps_by_key(server) == sorted(expected + topic.each_has(range(100, 100 + count)))
    server.wait_for_metric("seqd_source_stopped", 0)


def test_a_partition_that_lost_its_end_goes_on_with_its_new_messages(broker, serve):
    """Another has lost all that it had, which must not make the topic seem new."""

    def send(partition, numbers):
        topic.produce(
            {
                "value": json.dumps({"id": f"p{partition}", "n": n}),
                "timestamp": 4_000_000_000_000 + n,
                "partition": partition,
            }
            for n in numbers
        )

    topic = Topic(broker, 2)
    send(0, range(10))
    send(1, range(10))
    server = serve(topic.stream())
    wait_for_steps(server, 20)
    server.stop()
    topic.make_anew(2)
    send(0, [*range(6), *range(10, 20)])
    send(1, range(10, 20))
    server.start()
    wait_for_state(server, "stopped")
    assert "partition 0 was read up to offset 10, and goes on at 6" in salvage(server)
    wait_for_steps(server, 40)
    assert steps_by_key(server) == topic.each_has(range(20))


def test_expired_offsets_stop_the_source_and_a_salvage_accepts_only_that_loss(broker, serve):
    topic = Topic(broker)
    topic.send(range(10))
    server = serve(topic.stream())
    wait_for_steps(server, 30)
    server.stop()
    topic.send(range(10, 30))
    topic.delete_before(15)
    server.start()
    assert "offsets 10 to 14 of partition 0 have expired" in wait_for_state(server, "stopped")
    server.kill()
    server.start()
    assert "offsets 10 to 14" in wait_for_state(server, "stopped")
    server.stop()
    assert "partition 2 was read up to offset 10, and goes on at 15" in salvage(server)
    assert "is not damaged" in salvage(server)

    topic.delete_before(20)
    server.start()
    assert "offsets 15 to 19" in wait_for_state(server, "stopped")
    topic.delete_before(25)
    salvage(server)
    wait_until(lambda: "offsets 20 to 24" in server.log(), "the next gap to be logged")
    salvage(server)
    wait_for_steps(server, 45)
    assert steps_by_key(server) == topic.each_has([*range(10), *range(25, 30)])


@pytest.mark.parametrize("fate", ["expired", "compacted"])
def test_a_last_message_that_is_merely_gone_is_no_gap(broker, serve, fate):
    topic = Topic(broker, 1, **(COMPACTED if fate == "compacted" else {}))
    topic.send([0], key="k")
    server = serve(topic.stream())
    wait_for_steps(server, 1)
    server.kill()
    if fate == "compacted":
        compact_away(topic, 0, "k")
    else:
        topic.delete_before(1)
    topic.send([1])
    server.start()
    wait_for_steps(server, 2)
    assert steps_by_key(server) == topic.each_has([0, 1])


def test_markers_that_compaction_left_after_the_last_message_hold_up_nothing(broker, serve):
    topic = Topic(broker, 1, **COMPACTED | {"segment.ms": "3600000"})
    topic.send([0], key="k")
    server = serve(topic.stream())
    wait_for_steps(server, 1)
    server.kill()

    def transact(name):
        settings = {"transactional.id": f"{topic.name}-{name}", "retry.backoff.ms": 2}
        producer = topic.new_producer(**settings)
        producer.init_transactions(PATIENCE_S)
        for _ in range(60):
            producer.begin_transaction()
            topic.produce([{"key": "k", "value": "[]"}], producer)
            producer.commit_transaction(PATIENCE_S)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(transact, range(8)))
    broker.set_topic(topic.name, "segment.ms", "1")
    compact_away(topic, 900, "k")
    topic.send([1])
    server.start()
    wait_for_steps(server, 2)
    assert steps_by_key(server) == topic.each_has([0, 1])


def test_bad_messages_are_kept_and_block_nothing_and_all_can_be_replayed_and_erased(broker, serve):
    topic = Topic(broker, 1, **{"retention.ms": "-1"})
    values = ['{"n": 1}', b"\x00\xff\n\x01", '{"n": "two"}', None, "", '[{"n": 3}, {"n": 4}]']
    values += ['{"n": 5}', '{"n": 5}', '{"n": 6, "pad": "' + 5000 * "x" + '"}', '{"n": 7}']
    time_ms = 1_700_000_000_000
    topic.produce({"key": "alice-1", "value": value, "timestamp": time_ms} for value in values)
    topic.produce(
        [{"value": '{"n": 8}'}, {"key": "bob-2", "value": '{"n": 9}', "timestamp": 1 + time_ms}]
    )
    settings = topic.stream(
        context={"id": {"type": "string", "from": "_key"}},
        steps={"n": "int64", "at": {"type": "timestamp", "from": "_received"}},
        unknown="reject",
        archive=True,
        rate={"per_second": 1, "burst": 1},
    )
    server = serve(settings, limits={"body": "4KiB"})
    wait_for_steps(server, 7)
    assert steps_by_key(server) == [("alice-1", [1, 3, 4, 5, 5, 7]), ("bob-2", [9])]
    assert {at for record in server.records() for at in record["at"]} == {
        1000 * time_ms,
        1000 * (time_ms + 1),
    }
    rejected = server.rejected()
    assert [line["reason"] for line in rejected] == ["syntax", "value", "syntax", "syntax", "key"]
    assert "too long for limits.body" in rejected[3]["message"]
    assert rejected[1]["fields"] == "_key=alice-1"
    server.wait_for_metric("seqd_source_tombstones_total", 1)
    assert server.metric("seqd_events_rejected_total", reason="syntax") == 3

    # Under a config that takes it, the rejected event comes back in its place.
    settings["steps"]["n"] = "string"
    (server.folder / "again.yaml").write_text(
        json.dumps({"data_dir": "again", "streams": {"s": settings}})
    )
    command = ["replay", "-c", "again.yaml", "--stream", "s", "data/out/_raw/s", "data/rejected/s"]
    done = seqd(*command, cwd=server.folder)
    assert done.returncode == 0, done.stderr
    replayed = records.read(records.files(server.folder / "again/out/s"))
    assert sorted((record["id"], record["n"]) for record in replayed) == [
        ("alice-1", ["1", "two", "3", "4", "5", "5", "7"]),
        ("bob-2", ["9"]),
    ]

    report = erase(server.folder, "--key", "alice-1").stdout
    assert f"the Kafka topic {topic.name}" in report.partition("Out of reach")[2]
    assert holders(server.data_dir, "alice-1") == []
    # The erase has deleted the log that had the offsets.
    server.kill()
    server.start()
    topic.produce([{"key": "bob-2", "value": '{"n": 10}'}])
    wait_for_steps(server, 1)
    assert steps_by_key(server) == [("bob-2", [9]), ("bob-2", [10])]


def test_a_message_that_memory_could_never_hold_is_rejected_and_not_waited_for(broker, serve):
    topic = Topic(broker, 1)
    producer = topic.new_producer(**{"compression.type": "zstd", "message.max.bytes": 8 * MIB})
    # The first is too large to decode, and the second even to copy.
    for count in (MIB, 3 * MIB):
        topic.produce([{"value": '{"id": "p0", "n": 0, "x": [' + count * "0," + "0]}"}], producer)
    topic.send([1])
    server = serve(topic.stream(), limits={"memory": "16MiB"})
    wait_for_steps(server, 1)
    assert steps_by_key(server) == topic.each_has([1])
    assert ["too long" in line["message"] for line in server.rejected()] == [True, True]


def test_a_source_says_when_it_waits_for_memory(broker, serve):
    topic = Topic(broker, 1)
    server = serve(topic.stream(steps={"n": "string"}), limits={"memory": "16MiB"})
    wait_for_state(server, "reading")
    before = server.metrics()["seqd_memory_bytes"]
    with ExitStack() as uploads:
        for _ in range(3):
            upload = uploads.enter_context(server.connect_raw())
            upload.send(head(f"Content-Length: {MIB + 1}") + MIB * b" ")
        wait_until(lambda: server.metrics()["seqd_memory_bytes"] >= before + 3 * MIB, "the uploads")
        topic.send([600_000 * "x"], key="k")
        assert "limits.memory" in wait_for_state(server, "waiting")
    wait_for_steps(server, 1)
    wait_for_state(server, "reading")


def test_windows_are_cut_from_the_messages_of_several_partitions(broker, serve):
    topic = Topic(broker)
    topic.produce({"value": json.dumps({"id": "a", "n": n}), "partition": n % 3} for n in range(12))
    window = {"steps": 4, "wait": "1h"}
    server = serve(topic.stream(order_by="n", close={"gap": 5, "idle": "2h"}, window=window))
    wait_for_steps(server, 12)
    assert steps_by_key(server) == [("a", list(range(n, n + 4))) for n in (0, 4, 8)]


def test_latest_is_fixed_by_the_first_start_and_added_partitions_are_read_whole(broker, serve):
    topic = Topic(broker, 2)
    topic.send([0])
    server = serve(stream(source=topic.source(start="latest")))
    wait_for_state(server, "reading")
    server.kill()
    topic.send([1])
    server.start()
    wait_for_steps(server, 2)
    broker.order("create_partitions", NewPartitions(topic.name, 3))
    topic.partitions = range(3)
    topic.wait_for_leaders()
    topic.send([2])
    wait_for_steps(server, 5)
    assert steps_by_key(server) == [("p0", [1, 2]), ("p1", [1, 2]), ("p2", [2])]


def test_a_reload_adds_changes_and_removes_a_source_and_no_offset_is_forgotten(broker, serve):
    first, second = Topic(broker, 1), Topic(broker, 1)
    first.send([0, 1])
    second.send([10])
    server = serve()
    secret = {"ssl.key.password": "hunter2-hunter2"}
    reload(server, stream(source=first.source(options=secret)))
    wait_for_steps(server, 2)
    reload(server, second.stream())
    wait_for_steps(server, 3)
    server.configure(stream(source=first.source(options={"no.such": "1"})))
    assert 'streams.s.source.options: No such configuration property: "no.such"' in hang_up(server)
    reload(server, stream())
    first.send([2])
    second.send([11])
    server.wait_for_metric("seqd_source_lag_seconds", 0)
    server.stop()
    server.start()
    reload(server, stream(source=first.source(options=secret)))
    wait_for_steps(server, 4)
    assert steps_by_key(server) == first.each_has([0, 1, 10, 2])

    shown = server.call("GET", "/v1/status", listener="admin").body.decode()
    summary = seqd("check", "-c", server.config, cwd=server.folder).stdout
    assert first.name in shown
    assert first.name in summary
    server.stop()
    assert "hunter2" not in shown + summary
    assert holders(server.folder, "hunter2") == [server.config]


def test_a_source_waits_for_brokers_that_are_absent_at_its_start(broker, serve):
    topic = Topic(broker, 1)
    topic.send([0])
    nowhere = {"brokers": [f"127.0.0.1:{free_port()}"], "topic": "t"}
    with broker.paused():
        server = serve(streams={"s": topic.stream(), "t": stream(source=nowhere)})
        assert "cannot find its partitions" in wait_for_state(server, "waiting")
        assert server.metric("seqd_source_lag_seconds") > 1
        wait_until(lambda: "Connection refused" in server.log(), "the other source's cause")
        server.send(events("a", [1]))
    wait_for_steps(server, 2)
    wait_until(lambda: f"reading the topic {topic.name} again" in server.log(), "the recovery")
    wait_until(lambda: source_of(server)["lag_seconds"] < 2, "the lag to end")


@pytest.mark.parametrize("fault", ["write", "sync"])
def test_a_source_pauses_while_the_log_fails(broker, serve, tmp_path, fault):
    """After a failed sync the entry is in the file, so the kill brings it back."""
    topic, disk = Topic(broker), FailingDisk(tmp_path)
    server = serve(topic.stream(), disk.environment)
    wait_for_state(server, "reading")
    for number, kills in enumerate([False, True]):
        with disk.fault(fault, server.data_dir / "log"):
            topic.send([number])
            assert "events are refused" in wait_for_state(server, "waiting")
            server.wait_for_metric("seqd_source_lag_messages", 3)
            if kills:
                server.kill()
        if kills:
            server.start()
        wait_for_steps(server, 3 * (number + 1))
    topic.send([2])
    wait_until(lambda: topic.committed() == [3, 3, 3], "the last message")
    assert steps_by_key(server) == topic.each_has(range(3))


def test_a_start_on_a_full_disk_does_not_read_again_what_it_has_not_replayed(
    broker, serve, tmp_path
):
    topic = Topic(broker)
    topic.send(range(100))
    with small_disk(tmp_path, "16m") as disk:
        server = serve(topic.stream(close={"max_steps": 60}), data_dir=str(disk / "data"))
        server.wait_for_metric("seqd_steps_accepted_total", 300)
        server.kill()
        ballast = fill(disk)
        topic.send(range(100, 110))
        server.start()
        wait_for_state(server, "waiting")
        ballast.unlink()
        wait_until(lambda: topic.committed() == [110] * 3, "the last message")
        halves = topic.each_has(range(60)) + topic.each_has(range(60, 110))
        assert steps_by_key(server) == sorted(halves)
        server.stop()


def test_a_tight_disk_gets_fewer_messages_at_a_time(broker, serve, tmp_path):
    topic = Topic(broker, 1)
    topic.produce({"value": json.dumps({"id": "a", "n": 1000 * "x"})} for _ in range(500))
    with small_disk(tmp_path, "4m") as disk:
        settings = topic.stream(steps={"n": "string"})
        server = serve(settings, data_dir=str(disk / "data"))
        wait_for_steps(server, 500)
        assert "too little room for a request this large" in server.log()
        assert steps_by_key(server) == [("a", 500 * [1000 * "x"])]
        server.stop()


def test_a_salvage_says_when_the_offsets_are_lost(serve):
    server = serve(stream(source={"brokers": [f"127.0.0.1:{free_port()}"], "topic": "t"}))
    server.send(events("a", [1]))
    erase(server.folder, "--key", "a")  # which writes a checkpoint, and deletes the earlier log
    server.kill()
    (server.data_dir / "checkpoint").write_bytes(bytes(100))
    assert "lost: any offsets of stream s, which may read" in salvage(server)


def test_a_salvage_says_what_a_damaged_log_means_for_a_source(serve):
    server = serve(stream(source={"brokers": [f"127.0.0.1:{free_port()}"], "topic": "t"}))
    server.send(events("victim", [1]))
    server.send(events("later", [1]))
    server.kill()
    (segment,) = holders(server.data_dir / "log", "victim")
    segment.write_bytes(segment.read_bytes().replace(b"victim", b"broken"))
    assert "stream s may skip the messages of the topic t" in salvage(server)


def test_a_compressed_backlog_of_small_messages_is_read_within_the_memory_limit(broker, serve):
    """librdkafka would unpack all of it at once, and needs more for each than its size."""
    topic = Topic(broker)
    settings = {"compression.type": "zstd", "queue.buffering.max.messages": 0, "linger.ms": 100}
    producer = topic.new_producer(**settings)
    count = 400_000
    for n in range(count):
        producer.produce(topic.name, b'{"id": "k%d", "n": %d}' % (n % 10, n), partition=n % 3)
    assert producer.flush(PATIENCE_S) == 0
    server = serve(topic.stream(), limits={"memory": "64MiB"})
    server.wait_for_metric("seqd_steps_accepted_total", count)
    assert server.metrics()["seqd_memory_bytes"] >= 6 * MIB
    assert is_sanitized() or server.memory_bytes() < 1.5 * 64 * MIB


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_the_first_release_refuses_a_data_dir_that_has_offsets(broker, serve, release, end):
    topic = Topic(broker, 1)
    topic.send([0])
    server = serve(topic.stream())
    wait_for_steps(server, 1)
    getattr(server, end)()
    server.configure(stream())
    command = [release, "serve", "-c", server.config]
    done = subprocess.run(command, cwd=server.folder, capture_output=True, timeout=PATIENCE_S)
    assert done.returncode == 1
    assert b"version 2" in done.stderr


def test_the_sample_config_reads_the_pages_example(broker, serve):
    topic = Topic(broker, 1)
    page = (ROOT / "docs/kafka-source.md").read_text()
    lines = page.partition("<<'END'\n")[2].partition("END\n")[0].splitlines()
    topic.produce(dict(zip(["key", "value"], line.split("|"), strict=True)) for line in lines)
    config = (ROOT / "config/kafka-source.yaml").read_text()
    for old, new in [
        ("127.0.0.1:9092", broker.address),
        ("topic: clicks", f'topic: "{topic.name}"'),
        *((f":{port}", ":0") for port in (8470, 8471, 8472)),
    ]:
        assert old in config
        config = config.replace(old, new)
    server = serve(config)
    server.wait_for_metric("seqd_events_accepted_total", 3, stream="visits")
    found = sorted((record["visitor"], record["item_id"]) for record in server.drain("visits"))
    assert found == [("ada", [17, 23]), ("bob", [42])]
