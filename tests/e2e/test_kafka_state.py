"""A partition's state against a topic that changes under it, damage, and other owners."""

import os
import time

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import NewTopic

from harness.common import PATIENCE_S, SEQD, events, is_sanitized, seqd, stream, wait_until
from harness.kafka import (
    HASTE,
    Cluster,
    Senders,
    each_has,
    expect_exit,
    expect_failed_start,
    for_all_keys,
    owned_by,
    salvage_and_start,
    start_again,
    steps_by_key,
)
from harness.load import padded_stream
from harness.programs import paused, run

pytestmark = pytest.mark.systems

SILENCE_MS = 1000  # after which an owner checks its topic


def now_ms():
    return time.time_ns() // 1_000_000


@pytest.fixture
def single(cluster):
    cluster.kafka["partitions"] = 1
    return cluster


def partitions_folder(cluster):
    return cluster.output_dir / "_tmp" / f"kafka-{cluster.prefix}" / "partitions"


def state_of(cluster):
    (folder,) = (partitions_folder(cluster) / "p0").iterdir()
    return folder


def later_messages(broker, cluster, count):
    """What some other node writes for `count` steps of the session `new`."""
    other = Cluster(broker, cluster.serve, cluster.output_dir.with_name("other"))
    other.kafka["partitions"] = 1
    node = other.add()
    for number in range(count):
        node.send(events("new", [number]))
    node.stop()
    return broker.messages(other.topic)


def replace_topic(broker, topic, messages):
    """To a reader, a topic that gets its first messages again is one that was truncated."""
    broker.order("delete_topics", topic)
    wait_until(lambda: topic not in broker.admin.list_topics().topics, "the deletion")
    broker.order("create_topics", NewTopic(topic, 1))
    produce(broker, topic, messages)


def produce(broker, topic, messages):
    producer = Producer({"bootstrap.servers": broker.address, "enable.idempotence": True})
    for value, timestamp in messages:
        producer.produce(topic, value, timestamp=timestamp)
    assert producer.flush(PATIENCE_S) == 0


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_topic_that_was_made_anew_and_refilled_is_a_gap(broker, single, ending):
    node = single.add()
    node.send(events("old", range(20)))
    node.wait_for_metric("seqd_sessions_open", 1)
    getattr(node, ending)()
    replace_topic(broker, single.topic, later_messages(broker, single, 200))
    expect_failed_start(node, "partition 0", "made anew", "seqd salvage")
    expect_failed_start(node, "as found before")

    assert "goes on at offset 0" in salvage_and_start(node)
    checkpointed = [("old", list(range(20)))] if ending == "stop" else []
    assert steps_by_key(node) == [("new", list(range(200))), *checkpointed]


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_topic_that_was_truncated_and_refilled_is_a_gap(broker, single, ending):
    """The cut is before the checkpoint after a stop, and between it and the ledger after a kill."""
    node = single.add()
    node.send(events("open", [1]))
    node.wait_for_metric("seqd_sessions_open", 1)
    node.stop()
    kept = broker.messages(single.topic)
    start_again(node)
    node.send(events("published", [2], end=True))
    node.flush()
    getattr(node, ending)()
    replace_topic(broker, single.topic, kept + later_messages(broker, single, 200))
    expect_failed_start(node, "partition 0", "has lost messages", "seqd salvage")

    salvage_and_start(node)
    assert steps_by_key(node) == [("new", list(range(200))), ("open", [1]), ("published", [2])]


def test_one_salvage_mends_the_gaps_of_all_partitions(broker, cluster):
    node = cluster.add()
    node.send(for_all_keys(1))
    node.flush()
    node.stop()
    broker.order("delete_topics", cluster.topic)
    wait_until(lambda: cluster.topic not in broker.admin.list_topics().topics, "the deletion")
    other = Cluster(broker, cluster.serve, cluster.output_dir.with_name("other"))
    other.kafka = cluster.kafka
    refiller = other.add()
    for number in range(2, 20):
        refiller.send(for_all_keys(number))
    refiller.stop()
    expect_failed_start(node, "made anew", "seqd salvage")

    assert salvage_and_start(node).count("goes on at offset 0") == 6
    assert steps_by_key(node) == each_has(list(range(1, 20)))


def test_an_offset_from_before_a_truncation_answers_no_flush(broker, single):
    node = single.add()
    node.send(events("old", range(20)))
    node.flush()
    node.stop()
    replace_topic(broker, single.topic, [])
    # A deletion takes the committed offset with it, but a truncation does not.
    readers = Consumer({"bootstrap.servers": broker.address, "group.id": f"{single.prefix}-reader"})
    try:
        readers.commit(offsets=[TopicPartition(single.topic, 0, 1000)], asynchronous=False)
        expect_failed_start(node, "seqd salvage")
        assert readers.committed([TopicPartition(single.topic, 0)], PATIENCE_S)[0].offset == 0
    finally:
        readers.close()
    salvage_and_start(node)
    node.send(events("new", [1], end=True))
    node.flush()
    assert [record["id"] for record in node.records("s")] == ["new"]


@pytest.mark.parametrize("in_flight", [0, 1])
def test_an_owner_notices_a_topic_that_was_replaced_during_a_pause(broker, single, in_flight):
    """A message of the old topic may wait in its socket, and be the first that it hears after."""
    single.kafka["options"] = HASTE | {"session.timeout.ms": 100_000, "fetch.wait.max.ms": 2000}
    later = [value for value, _ in later_messages(broker, single, 200)]
    node = single.add()
    node.send(events("old", [1], end=True))
    node.flush()
    with paused(node.process):
        produce(broker, single.topic, [(value, now_ms()) for value in later[:in_flight]])
        silent_until_ms = now_ms() + SILENCE_MS
        wait_until(lambda: now_ms() > silent_until_ms, "the silence to be long enough to count")
        replace_topic(broker, single.topic, [(value, now_ms()) for value in later])
    expect_exit(node, "partition 0", "made anew")


def test_retention_may_remove_all_that_the_checkpoint_covers(broker, single):
    node = single.add()
    node.send(events("a", [1], end=True))
    node.flush()
    node.stop()
    offset = offset_of(state_of(single) / "checkpoint")
    broker.order("delete_records", TopicPartition(single.topic, 0, offset))
    start_again(node)
    node.send(events("b", [2]))
    assert steps_by_key(node) == [("a", [1]), ("b", [2])]


def offset_of(checkpoint):
    """It is small, and follows the headers, the item's type and the position."""
    head = checkpoint.read_bytes()[16 + 12 + 1 :]
    position_size = 1 + next(index for index, byte in enumerate(head) if byte < 128)
    assert head[position_size] < 128
    return head[position_size]


def test_transactions_on_the_topic_do_not_stop_a_partition(broker, single):
    producer = Producer({"bootstrap.servers": broker.address, "transactional.id": single.prefix})
    producer.init_transactions(PATIENCE_S)

    def write(finish):
        producer.begin_transaction()
        producer.produce(single.topic, b"hello")
        producer.flush()
        finish()

    node = single.add()
    node.send(events("a", [1]))
    write(producer.abort_transaction)
    node.send(events("a", [2]))
    node.flush()
    write(producer.abort_transaction)
    node.stop()
    start_again(node)
    node.send(events("a", [3]))

    write(producer.commit_transaction)
    expect_exit(node, "not seqd's")
    salvage_and_start(node)
    node.send(events("a", [4]))
    assert steps_by_key(node) == [("a", [1, 2, 3, 4])]


def flip_byte(path):
    content = bytearray(path.read_bytes())
    content[30] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("name", ["checkpoint", "ledger", "fingerprint", "../../../schemas"])
def test_salvage_mends_a_damaged_file(single, name):
    node = single.add()
    node.send(events("published", [1], end=True) + events("open", [2]))
    node.flush()
    node.stop()
    flip_byte(state_of(single) / name)
    expect_failed_start(node, "is damaged")

    assert os.path.basename(name) in salvage_and_start(node)
    node.send(events("open", [3]))
    assert steps_by_key(node) == [("open", [2, 3]), ("published", [1])]
    node.stop()
    assert "No gap or damage" in run(SEQD, "salvage", "-c", node.config, cwd=node.folder)


def test_a_checkpoint_that_is_lost_whole_repeats_no_record(single):
    node = single.add()
    node.send(events("published", [1], end=True) + events("lost", [2]))
    node.flush()
    node.stop()
    (state_of(single) / "checkpoint").write_bytes(bytes(100))
    assert "lost: the open sessions" in salvage_and_start(node)
    node.send(events("later", [3]))
    assert steps_by_key(node) == [("later", [3]), ("published", [1])]


def test_salvage_makes_the_records_of_a_damaged_draft_again(single):
    node = single.add(
        stream(output={"shards": 1, "rotate": {"records": 2}}, context={"c": "int64"})
    )
    node.send(events("incomplete", [0], end=True))
    node.send([{"id": key, "n": 1, "c": 1, "_end": True} for key in "ab"])
    wait_until(single.files, "a commit, which lists the incomplete session's open draft")
    node.kill()
    for draft in (state_of(single) / "drafts").iterdir():
        flip_byte(draft)
    expect_failed_start(node, "is damaged", "seqd salvage")

    assert "will be written again" in salvage_and_start(node)
    node.flush()
    assert [record["id"] for record in node.records("_incomplete/s")] == ["incomplete"]
    assert list(single.output_dir.glob("_salvaged/*/_p0/draft-*"))


def test_handles_to_a_former_owners_folders_reach_nothing(single):
    """An NFS client holds a folder as a descriptor does: whatever it is renamed to."""
    node = single.add()
    node.flush()
    node.stop()
    handles = [os.open(state_of(single) / name, os.O_DIRECTORY) for name in (".", "drafts")]
    start_again(node)
    single.wait_until_shared(node)
    for handle in handles:
        with pytest.raises(FileNotFoundError):
            os.open("ledger.new", os.O_CREAT, dir_fd=handle)
        os.close(handle)


def test_stray_files_in_the_state_change_nothing(cluster):
    node = cluster.add()
    node.send(for_all_keys(1))
    node.flush()
    node.stop()
    state = partitions_folder(cluster).parent
    for folder in [state, *filter(os.path.isdir, state.rglob("*"))]:
        for name in (".DS_Store", "2024 notes.txt", "p7 copy"):
            (folder / name).touch()
    assert "No gap or damage" in salvage_and_start(node)
    node.send(for_all_keys(2))
    assert steps_by_key(node) == each_has([1, 2])


def test_a_vanished_output_dir_is_named_and_awaited(single):
    node = single.add()
    node.send(events("a", [1]))
    node.flush()
    away = single.output_dir.rename(single.output_dir.with_name("away"))
    wait_until(lambda: not owned_by(node), "the node to notice")
    wait_until(lambda: "output_dir was moved or is not mounted" in node.log(), "the reason")
    node.send(events("a", [2]))
    assert "another node" not in node.log()
    assert not single.output_dir.exists()
    away.rename(single.output_dir)
    assert steps_by_key(node) == [("a", [1, 2])]


@pytest.mark.skipif(is_sanitized(), reason="a sanitizer has memory of its own")
def test_many_partitions_keep_within_the_memory_limit(cluster):
    cluster.kafka["partitions"] = 96
    settings = padded_stream() | {"output": {"compression": "zstd", "shards": 1}}
    node = cluster.add(settings, limits={"memory": "64MiB"})
    cluster.wait_until_shared(node)
    pad = os.urandom(450_000).hex()
    for number in range(300):
        node.send([{"id": f"k{number}", "n": number, "pad": pad, "_end": True}])
    node.flush()
    print("peak MiB:", node.memory_bytes() / 2**20)
    assert node.memory_bytes() < 96 * 2**20


def test_partitions_pass_both_ways_between_this_release_and_the_first(
    cluster, release, monkeypatch
):
    settings = stream(output={"shards": 2, "rotate": {"records": 20}})

    def add_old():
        with monkeypatch.context() as patch:
            patch.setattr("harness.server.SEQD", release)
            return cluster.add(settings)

    def share(*owners):
        cluster.wait_until_shared(*owners)
        senders.wait_for_progress()

    nodes = [add_old()]
    with Senders(nodes).running() as senders:
        share(*nodes)
        nodes.append(cluster.add(settings))
        share(*nodes)
        nodes[0].kill()
        share(nodes[1])
        nodes[0] = add_old()
        share(*nodes)
        nodes[1].kill()
        share(nodes[0])
        nodes[1] = cluster.add(settings)
        nodes[0].stop()
        share(nodes[1])
    assert steps_by_key(nodes[1]) == senders.expected()
    assert seqd("verify", cluster.output_dir).returncode == 0


def test_the_first_release_takes_over_after_this_one_and_may_salvage(
    broker, single, release, monkeypatch
):
    """It leaves the fingerprint of a topic that is no more."""
    node = single.add()
    for number in range(20):
        node.send(events("a", [number]))
    node.flush()
    node.stop()
    replace_topic(broker, single.topic, [])
    with monkeypatch.context() as patch:
        patch.setattr("harness.server.SEQD", release)
        expect_failed_start(node, "made anew")
    run(release, "salvage", "-c", node.config, cwd=node.folder)
    start_again(node)
    node.send(events("a", [20]))
    assert steps_by_key(node) == [("a", list(range(21)))]
