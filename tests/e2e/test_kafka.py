"""Kafka as the log, against a real broker."""

import re
import shutil
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, Producer, TopicPartition
from confluent_kafka.admin import (
    NewPartitions,
    NewTopic,
)

from harness import records
from harness.common import PATIENCE_S, ROOT, events, ndjson, seqd, stream, wait_until, xxh64
from harness.kafka import (
    HASTE,
    KEYS,
    Senders,
    each_has,
    expect_exit,
    expect_failed_start,
    for_all_keys,
    owned_by,
    partitions_of,
    salvage_and_start,
    start_again,
    steps_by_key,
)
from harness.load import assert_refusal, padded_stream
from harness.programs import free_port, paused, run, shown_text
from harness.reloading import hang_up, reload
from harness.server import Server
from harness.tcp import TcpClient, batch, chunk

pytestmark = pytest.mark.systems


def test_every_event_is_there_once_in_whole_sessions_whatever_happens(broker, cluster):
    settings = stream(output={"shards": 2, "rotate": {"records": 20}})
    first, second, third = nodes = [cluster.add(settings) for _ in range(3)]
    cluster.wait_until_shared(*nodes)
    with Senders(nodes).running() as senders:
        senders.wait_for_progress()
        first.kill()
        shutil.rmtree(first.folder / "data", ignore_errors=True)
        cluster.wait_until_shared(second, third)
        senders.wait_for_progress()

        with paused(second.process):
            cluster.wait_until_shared(third)
        senders.wait_for_progress()

        fourth = nodes[0] = cluster.add(settings)
        cluster.wait_until_shared(*nodes)
        senders.wait_for_progress()

        broker.kill()
        wait_until(lambda: not any(node.is_accepting() for node in nodes), "the refusals")
        assert_refusal(fourth.post({"id": "never", "n": 0}))
        broker.start()
        senders.wait_for_progress()

    wait_until(fourth.is_accepting, "the recovery")
    assert steps_by_key(fourth) == senders.expected()
    assert seqd("verify", cluster.output_dir).returncode == 0


def test_skipped_events_keep_their_place_in_a_retry_to_another_node(cluster):
    nodes = [cluster.add(stream(skip={"n": [0]})) for _ in range(2)]
    cluster.wait_until_shared(*nodes)
    body = [{"n": 0}, *for_all_keys(1), *for_all_keys(0), {"id": "bad"}, *for_all_keys(2), {"n": 0}]
    for node in nodes:
        reply = node.post(body, headers={"Idempotency-Key": "k"})
        assert reply.outcome == (200, len(body) - 1, 1)
        assert node.post({"n": 0}, headers={"Idempotency-Key": "none"}).outcome == (200, 1, 0)
    assert steps_by_key(nodes[0]) == each_has([1, 2])


@pytest.mark.threaded
def test_any_node_takes_any_event_and_knows_any_retry(cluster):
    settings = stream(lines="127.0.0.1:0", dedupe_by="event")
    nodes = [cluster.add(settings) for _ in range(2)]
    cluster.wait_until_shared(*nodes)
    for node in nodes:
        node.send(for_all_keys(1, event="one"))
    for node in nodes:
        reply = node.post([{"id": "bad"}, *for_all_keys(2)], headers={"Idempotency-Key": "two"})
        assert reply.outcome == (200, len(KEYS), 1)
    for node in nodes:
        with TcpClient(node) as gateway:
            gateway.send(batch(1, *(chunk(key, 1, n=[3]) for key in KEYS)))
            gateway.expect_stored([1], len(KEYS))
    for node in nodes:
        with socket.create_connection(("127.0.0.1", node.ports["lines_s"]), PATIENCE_S) as lines:
            lines.sendall(ndjson(for_all_keys(4)))
            lines.shutdown(socket.SHUT_WR)
            assert lines.recv(1) == b""

    wait_until(lambda: sum(n.metric("seqd_sessions_open") for n in nodes) == len(KEYS), "gauges")
    assert steps_by_key(nodes[0]) == each_has([1, 2, 3, 4, 4])
    assert len(nodes[0].rejected()) == 1
    for path in cluster.files():
        partitions = {xxh64(record["id"].encode(), 2) % 6 for record in records.read([path])}
        assert partitions == {int(re.fullmatch(r"s-p(\d)-\d-\w+\.tfrecord", path.name)[1])}


def test_time_passes_with_no_traffic_and_open_sessions_outlive_every_node(cluster):
    node = cluster.add(stream(close={"idle": "300ms"}, output={"rotate": {"age": "100ms"}}))
    node.send(events("idle", [1]))
    wait_until(cluster.files, "a file")
    assert [record["seqd_closed_by"] for record in node.records()] == ["idle"]
    reload(node, stream(), **cluster.top_level())
    node.send(events("open", [2]))
    node.wait_for_metric("seqd_sessions_open", 1)
    node.stop()

    other = cluster.add()
    other.send(events("open", [3]))
    assert steps_by_key(other) == [("idle", [1]), ("open", [2, 3])]


def test_a_former_owner_that_wakes_with_work_in_hand_writes_nothing(cluster):
    settings = stream(output={"shards": 1})
    old = cluster.add(settings)
    cluster.wait_until_shared(old)
    old.send(for_all_keys(1, _end=True))
    old.wait_for_metric("seqd_steps_pending", len(KEYS))
    with paused(old.process):
        new = cluster.add(settings)
        cluster.wait_until_shared(new)
        new.send(for_all_keys(2, _end=True))
        new.flush()
        published = cluster.files()

        # A stop publishes all that it holds, if it can.
        old.process.send_signal(signal.SIGTERM)
    old.stop(is_signalled=True)
    assert cluster.files() == published
    assert steps_by_key(new) == sorted(each_has([1]) + each_has([2]))


@pytest.mark.threaded
def test_nodes_may_differ_in_version(cluster):
    steps = {"n": "int64", "m": {"type": "int64", "default": 7}}
    old = cluster.add()
    old.send(for_all_keys(1))
    new = cluster.add(stream(version=2, steps=steps))
    new.send(for_all_keys(2, m=2))
    old.send(for_all_keys(3, m=3))
    old.stop()
    start_again(old)
    old.send(for_all_keys(4))
    found = {(r["seqd_schema_version"], tuple(r["n"]), tuple(r["m"])) for r in old.drain()}
    assert found == {(2, (1, 2, 3, 4), (7, 2, 7, 7))}

    old.configure(stream(version=2), **cluster.top_level())
    assert "this feature was removed" in hang_up(old)
    old.configure(stream(), **cluster.top_level() | {"kafka": cluster.kafka | {"partitions": 7}})
    assert "kafka: this cannot change" in hang_up(old)


def test_an_event_too_large_for_the_broker_is_named_and_costs_nothing_else(broker, cluster):
    broker.order("create_topics", NewTopic(cluster.topic, 2, config={"max.message.bytes": "20000"}))
    node = cluster.add(padded_stream())
    reply = node.post([*for_all_keys(1), {"id": "large", "n": 1, "pad": "x" * 20000}])
    assert reply.status == 413
    assert "max.message.bytes" in reply.json["error"]
    with TcpClient(node) as gateway:
        gateway.send(batch(1, chunk("large", 1, n=[1], pad=["x" * 20000])))
        gateway.expect_failure("max.message.bytes", retry=False)
    node.send([{"id": "fits", "n": 2, "pad": "x" * 19000}])
    assert steps_by_key(node) == [("fits", [2])]

    broker.set_topic(cluster.topic, "max.message.bytes", "40000")
    large = [{"id": "large", "n": 3, "pad": "x" * 20000}]
    wait_until(lambda: node.post(large).status == 200, "the new limit")


def test_a_topic_that_seqd_makes_takes_large_events(cluster):
    node = cluster.add(padded_stream())
    node.send([{"id": "large", "n": 1, "pad": "x" * 5_000_000}])
    assert [len(record["pad"][0]) for record in node.drain()] == [5_000_000]


def test_a_backlog_many_times_the_readers_queue_is_caught_up_with(cluster):
    """At one queue a second, which is librdkafka's own pace, the flush would be given up."""
    cluster.kafka["partitions"] = 1
    node = cluster.add(padded_stream(), limits={"memory": "16MiB"})
    (cluster.output_dir / "s").touch()
    node.send(events("first", [0], end=True))
    with ThreadPoolExecutor(1) as pool:
        flushing = pool.submit(node.flush)
        wait_until(lambda: "its events wait in Kafka" in node.log(), "the output to fail")
        for number in range(1, 301):
            node.send([{"id": "a", "n": number, "pad": "x" * 200_000, "_end": True}])
        (cluster.output_dir / "s").unlink()
        flushing.result()
    assert sorted(record["n"] for record in node.drain()) == [[n] for n in range(301)]


def test_a_node_that_the_group_does_not_let_in_says_why(cluster):
    cluster.kafka["options"] = {"session.timeout.ms": 500, "heartbeat.interval.ms": 100}
    node = cluster.add()
    wait_until(lambda: "Invalid session timeout" in node.log(), "the reason")


def test_retention_that_overtakes_a_checkpoint_stops_it_until_a_salvage(broker, cluster):
    cluster.kafka["partitions"] = 1
    node = cluster.add()
    node.send(events("kept", [1]))
    node.wait_for_metric("seqd_sessions_open", 1)
    node.stop()
    start_again(node)
    node.send(events("published", [2], end=True) + events("lost", [3]))
    node.flush()
    node.kill()
    broker.order("delete_records", TopicPartition(cluster.topic, 0, -1))
    expect_failed_start(node, "partition 0", "retention has overtaken", "A gap in the log")
    expect_failed_start(node, "as found before")

    assert "Partition 0 goes on" in salvage_and_start(node)
    node.send(events("kept", [4]))
    assert steps_by_key(node) == [("kept", [1, 4]), ("published", [2])]


def test_a_topic_that_was_made_anew_is_not_taken_for_the_old(broker, cluster):
    cluster.kafka["partitions"] = 1
    node = cluster.add()
    node.send(events("a", range(1000), end=True))
    node.flush()
    node.kill()
    broker.order("delete_topics", cluster.topic)
    wait_until(lambda: cluster.topic not in broker.admin.list_topics().topics, "the deletion")
    broker.order("create_topics", NewTopic(cluster.topic, 1))
    expect_failed_start(node, "made anew")


def test_a_changed_partition_count_stops_a_node_and_keeps_it_from_starting(broker, cluster):
    node = cluster.add()
    node.send(for_all_keys(1))
    broker.order("create_partitions", NewPartitions(cluster.topic, 7))
    expect_exit(node, "has 7 partitions", "spread over 6")
    expect_failed_start(node, "has 7 partitions", "spread over 6")
    assert "first 6 partitions" in salvage_and_start(node)
    node.send(for_all_keys(2))
    assert steps_by_key(node) == each_has([1, 2])


@pytest.mark.parametrize(
    ("message", "cause"), [(b"hello", "not seqd's"), (b"\x7f\x03\x01\x00\x00", "newer")]
)
def test_a_message_that_seqd_cannot_read_is_not_skipped(broker, cluster, message, cause):
    node = cluster.add()
    node.send(for_all_keys(1))
    producer = Producer({"bootstrap.servers": broker.address})
    producer.produce(cluster.topic, message, partition=3)
    producer.flush()
    expect_exit(node, "partition 3: offset", cause)
    if cause != "newer":
        assert "Partition 3 goes on" in salvage_and_start(node)
        node.send(for_all_keys(2))
        assert steps_by_key(node) == each_has([1, 2])


def test_a_setup_that_would_lose_or_repeat_events_is_refused(broker, cluster, server, tmp_path):
    cluster.add().stop()
    apart = Server(tmp_path)
    apart.configure(stream(), kafka=cluster.kafka, output_dir="another")
    expect_failed_start(apart, "is in use", "mount the output_dir")
    assert "has no partitions" in seqd("salvage", "-c", apart.config, cwd=apart.folder).stderr

    server.stop()
    server.configure(stream(), **cluster.top_level())
    expect_failed_start(server, "holds the log of a single server")

    broker.order("create_topics", NewTopic("c-log", 1, config={"cleanup.policy": "compact"}))
    apart.configure(stream(), kafka=cluster.kafka | {"topic_prefix": "c"}, output_dir="another")
    expect_failed_start(apart, "is compacted")

    for options, cause in [({"acks": 1}, "sets this itself"), ({"novel": 1}, '"novel"')]:
        apart.configure(stream(), kafka=cluster.kafka | {"options": options}, output_dir="another")
        result = seqd("check", "-c", apart.config, cwd=apart.folder)
        assert (result.returncode, cause in result.stderr) == (2, True)
    apart.configure(stream(), kafka=cluster.kafka)
    assert "all nodes share" in seqd("check", "-c", apart.config, cwd=apart.folder).stderr


def test_a_node_starts_and_stops_with_no_broker(serve):
    node = serve(kafka={"brokers": [f"127.0.0.1:{free_port()}"]}, output_dir="out")
    assert_refusal(node.post({"id": "a", "n": 1}))
    assert_refusal(node.call("POST", "/v1/flush", listener="admin"))
    assert node.metrics()["seqd_ready"] == 0
    node.config.write_text(node.config.read_text().replace('"s":', '"t":'))
    assert "reload again once events are accepted" in hang_up(node)


def test_lag_and_ownership_show_while_the_output_is_blocked(broker, cluster, tmp_path):
    cluster.kafka["partitions"] = 1
    node = cluster.add()
    cluster.wait_until_shared(node)
    assert "owns 1 of the 1 partitions" in shown_text(node, tmp_path / "profile")
    (cluster.output_dir / "s").touch()
    node.send(events("a", [1], end=True))
    with ThreadPoolExecutor(1) as pool:
        flushing = pool.submit(node.flush)
        lag = f'seqd_kafka_lag_seconds{{topic="{cluster.topic}",partition="0"}}'
        wait_until(lambda: node.metrics()[lag] > 1 and not owned_by(node), "the lag")
        assert "its events wait in Kafka" in node.log()
        assert not flushing.done()
        (cluster.output_dir / "s").unlink()
        flushing.result()
    assert [record["n"] for record in node.records()] == [[1]]
    wait_until(lambda: partitions_of(node)[0]["lag_seconds"] < 1, "the owner to catch up")
    readers = ConsumerGroupTopicPartitions(f"{cluster.prefix}-reader")
    (committed,) = broker.order("list_consumer_group_offsets", readers)
    assert [each.offset > 0 for each in committed.topic_partitions] == [True]

    text = node.call("GET", "/metrics", listener="admin").body.decode()
    assert run("promtool", "check", "metrics", input=text) == ""
    names = set(re.findall(r"seqd_kafka_\w+", text))
    assert set(re.findall(r"seqd_kafka_\w+", (ROOT / "docs/kafka.md").read_text())) == names
    alerts = (ROOT / "deploy/prometheus/alerts.yaml").read_text()
    assert set(re.findall(r"seqd_kafka_\w+", alerts)) <= names


def test_a_paused_broker_neither_keeps_a_node_from_stopping_nor_lets_time_pass(broker, cluster):
    patient = HASTE | {"session.timeout.ms": 100_000}
    cluster.kafka |= {"partitions": 2, "options": patient | {"message.timeout.ms": 100_000}}
    staying = cluster.add()
    cluster.kafka["options"] = patient | {"message.timeout.ms": 1500}
    leaving = cluster.add()
    cluster.wait_until_shared(staying, leaving)
    (partition,) = owned_by(staying)
    staying.send(for_all_keys(1))
    wait_until(lambda: staying.metric("seqd_sessions_open"), "a session, so that ticks are sent")
    with broker.paused():
        paused_at = time.time()
        assert_refusal(leaving.post({"id": "unconfirmed", "n": 0}))
        leaving.stop()
        resumed_at = time.time()
    wait_until(staying.is_accepting, "the recovery")
    staying.send(for_all_keys(2))
    times = broker.tick_times(cluster.topic, partition)
    assert len([each for each in times if paused_at < each < resumed_at - 0.001]) <= 3
