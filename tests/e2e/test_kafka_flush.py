"""Flushes, which every partition's owner must understand and finish."""

import pytest

from harness.common import stream, wait_until
from harness.disks import FailingDisk
from harness.kafka import HASTE, each_has, for_all_keys, owned_by, steps_by_key

pytestmark = pytest.mark.systems

STREAMS = {"s": stream(), "t": stream()}


def flush_t(node):
    return node.call("POST", "/v1/flush?close=all&stream=t", listener="admin")


def steps_of_t(node):
    return sorted((record["id"], record["n"]) for record in node.records("t"))


def test_one_stream_is_flushed_only_while_every_node_knows_how(cluster, release, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("harness.server.SEQD", release)
        old = cluster.add(streams=STREAMS, node="veteran")
    cluster.wait_until_shared(old)
    cluster.kafka["options"] = HASTE | {"client.id": "the+operators"}
    new = cluster.add(streams=STREAMS)
    cluster.kafka["options"] = HASTE
    cluster.wait_until_shared(old, new)
    for name in STREAMS:
        new.send(for_all_keys(1), name)
    reply = flush_t(new)
    assert (reply.status, "runs an older seqd" in reply.json.get("error", "")) == (503, True)
    assert "the node veteran" in new.log()
    new.flush()
    assert steps_of_t(new) == []

    old.stop()
    wait_until(lambda: flush_t(new).status == 200, "the old node to leave the group")
    assert (steps_of_t(new), new.records()) == (each_has([1]), [])


def test_the_first_release_takes_over_from_a_checkpoint_that_is_past_such_a_flush(
    cluster, release, monkeypatch
):
    """With a second stream, later rules for the sessions would shut it out."""
    new = cluster.add(streams={"t": stream()})
    new.send(for_all_keys(1), "t")
    wait_until(lambda: flush_t(new).status == 200, "the flush")
    new.kill()
    monkeypatch.setattr("harness.server.SEQD", release)
    old = cluster.add(streams=STREAMS)
    old.send(for_all_keys(2))
    assert steps_by_key(old) == each_has([2])
    assert steps_of_t(old) == each_has([1])


@pytest.mark.parametrize("stops", [False, True])
def test_a_node_outlives_a_question_to_the_group_that_it_gave_up(broker, cluster, stops):
    cluster.kafka["options"] = HASTE | {"session.timeout.ms": 100_000}
    node = cluster.add(streams=STREAMS)
    wait_until(lambda: "version 2 of the rules" in node.log(), "its own question to be answered")
    node.send(for_all_keys(1), "t")
    with broker.paused():
        assert flush_t(node).status == 503
        assert "list the nodes of the group" in node.log()
        if stops:
            node.stop()
            return
    wait_until(lambda: flush_t(node).status == 200, "the recovery")
    assert steps_of_t(node) == each_has([1])


def test_a_flush_outlasts_a_minute_while_another_node_publishes(cluster, tmp_path, pytestconfig):
    """Each of some 750 files takes a tenth of a second to sync."""
    if not pytestconfig.getoption("long"):
        pytest.skip("takes over a minute, so it needs --long")
    cluster.kafka["partitions"] = 1
    disk = FailingDisk(tmp_path)
    settings = stream(output={"shards": 1024})
    nodes = [cluster.add(settings, environment=disk.environment) for _ in range(2)]
    cluster.wait_until_shared(*nodes)
    (other,) = [node for node in nodes if not owned_by(node)]
    other.send([{"id": f"k{number}", "n": 1} for number in range(1400)])
    with disk.fault("slow_sync", cluster.output_dir), other.connect("admin") as client:
        client.timeout = 600
        reply = client.call("POST", "/v1/flush?close=all")
    assert reply.status == 200, reply.body
    assert len(cluster.files()) > 700
    assert len(other.records()) == 1400
