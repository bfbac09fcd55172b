"""Three brokers, which each hold every partition."""

import pytest

from harness.common import seqd, stream, wait_until
from harness.kafka import Broker, Cluster, Senders, steps_by_key

pytestmark = pytest.mark.systems


def test_no_event_is_lost_or_repeated_when_a_leader_is_killed_under_load(serve, tmp_path):
    with Broker(tmp_path, 3) as brokers:
        cluster = Cluster(brokers, serve, tmp_path / "out")
        nodes = [cluster.add(stream(output={"rotate": {"records": 20}})) for _ in range(2)]
        cluster.wait_until_shared(*nodes)
        assert f"the topic {cluster.topic} has" not in nodes[0].log()
        first = brokers.admin.list_topics(cluster.topic).topics[cluster.topic].partitions[0]
        assert len(first.replicas) == 3

        with Senders(nodes).running() as senders:
            senders.wait_for_progress()
            brokers.kill(first.leader)
            senders.wait_for_progress()
        wait_until(nodes[0].is_accepting, "the recovery")
        assert steps_by_key(nodes[0]) == senders.expected()
        assert seqd("verify", cluster.output_dir).returncode == 0

        brokers.set_topic(cluster.topic, "min.insync.replicas", "3")
        wait_until(lambda: not any(node.is_accepting() for node in nodes), "/readyz to fail")
        for node in nodes:
            node.stop()
