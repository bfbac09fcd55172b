"""What a Kafka node tells its operator, and the limits that it keeps."""

import re
import resource
from contextlib import closing

import pytest
from confluent_kafka import Consumer
from confluent_kafka.admin import NewTopic

from harness.common import is_sanitized, ndjson, stream, wait_until
from harness.kafka import HASTE, each_has, for_all_keys, steps_by_key
from harness.load import assert_refusal

pytestmark = pytest.mark.systems

MIB = 1 << 20


def wait_until_unready(node):
    wait_until(lambda: not node.is_accepting(), "/readyz to fail")
    assert node.metrics()["seqd_ready"] == 0


def test_settings_that_can_lose_acknowledged_events_are_each_warned_of_once(broker, cluster):
    broker.order(
        "create_topics", NewTopic(cluster.topic, 1, 1, config={"min.insync.replicas": "1"})
    )
    node = cluster.add()
    assert "unclean" not in node.log()
    broker.set_topic(cluster.topic, "unclean.leader.election.enable", "true")
    wait_until(lambda: "unclean.leader.election.enable=true" in node.log(), "the warning")
    for risk in ["a replication factor of 1", "min.insync.replicas=1"]:
        assert node.log().count(f"the topic {cluster.topic} has {risk}") == 1


def test_an_idle_node_is_not_ready_once_its_topic_is_gone(broker, cluster):
    node = cluster.add()
    cluster.wait_until_shared(node)
    broker.order("delete_topics", cluster.topic)
    wait_until_unready(node)
    assert re.search("refusing events.*Unknown topic", node.log())


def test_idle_nodes_are_not_ready_while_their_brokers_hang(broker, cluster):
    hasty = cluster.add()
    cluster.kafka["options"] = HASTE | {"message.timeout.ms": 0}  # no limit
    patient = cluster.add()
    cluster.wait_until_shared(hasty, patient)
    with broker.paused():
        wait_until_unready(hasty)
        wait_until_unready(patient)
        assert_refusal(patient.post(for_all_keys(1)))
    wait_until(lambda: hasty.is_accepting() and patient.is_accepting(), "the recovery")


def test_a_group_that_shares_out_nothing_is_joined_again(broker, cluster):
    """Its leader does not see the topic, as when it asks a broker that has not heard of it yet."""
    other = f"{cluster.prefix}-other"
    broker.order("create_topics", NewTopic(other, 1))
    settings = {
        "bootstrap.servers": broker.address,
        "group.id": cluster.prefix,
        "partition.assignment.strategy": "cooperative-sticky",
        "topic.blacklist": cluster.topic,
        "heartbeat.interval.ms": 300,
    }
    with closing(Consumer(settings)) as leader:
        leader.subscribe([other])
        wait_until(lambda: (leader.poll(0), leader.assignment())[1], "the leader to join")
        node = cluster.add()
        wait_until(lambda: (leader.poll(0), "joining it again" in node.log())[1], "the rejoin")
    node.send(for_all_keys(1))
    assert steps_by_key(node) == each_has([1])


def test_descriptors_are_kept_for_the_partitions_that_the_topic_has(broker, cluster):
    broker.order("create_topics", NewTopic(cluster.topic, 8))
    cluster.kafka["partitions"] = 1
    _, limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    node = cluster.add(stream(output={"shards": 10}), limits={"connections": limit})
    wait_until(lambda: node.log().count("connections: lowered") == 2, "the lower limit")
    for_one, for_eight = map(int, re.findall(r"connections: lowered to (\d+)", node.log()))
    assert for_one - for_eight >= 7 * 10


def test_rejected_events_are_not_copied_to_every_partition_without_bound(cluster):
    cluster.kafka["partitions"] = 48
    node = cluster.add(limits={"memory": "64MiB"})
    headers = {"Idempotency-Key": "k"}
    reply = node.post(b"{}\n" * 1_500_000 + ndjson(for_all_keys(1)), headers=headers)
    assert is_sanitized() or node.memory_bytes() < 96 * MIB
    assert (reply.status, "were rejected" in reply.json["error"]) == (413, True)
    assert node.post([{}] * 100 + for_all_keys(2), headers=headers).outcome == (200, 30, 100)
    assert steps_by_key(node) == each_has([2])
