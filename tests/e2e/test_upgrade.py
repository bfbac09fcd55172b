"""Upgrades of a running 0.1.0, while senders go on adding to its open sessions."""

import pytest

from harness.common import seqd, stream, wait_until
from harness.kafka import Senders, each_has, for_all_keys, start_again, steps_by_key
from harness.server import Server

# With two streams, the upgrade also changes over to version 2 of the rules.
STREAMS = {
    "s": stream(output={"shards": 2, "compression": "gzip", "rotate": {"records": 20}}),
    "resting": stream(dedupe_by="n"),
}
each_way_to_end = pytest.mark.parametrize("end", [Server.stop, Server.kill], ids=["stop", "kill"])


def version_of(server):
    return server.call("GET", "/v1/status", listener="admin").json["version"]


def upgrade(server, end):
    """On the same ports, so that a sender's retry cannot reach whoever gets one of them next."""
    assert version_of(server) == "0.1.0"
    config = server.config.read_text()
    for port in server.ports["http"], server.ports["tcp"], server.ports["admin"]:
        config = config.replace("127.0.0.1:0", f"127.0.0.1:{port}", 1)
    end(server)
    server.config.write_text(config)
    start_again(server)
    assert seqd("--version").stdout.split() == ["seqd", version_of(server)]


def assert_each_once(server, senders):
    server.send(for_all_keys(1) + for_all_keys(2), "resting")
    assert steps_by_key(server) == senders.expected()
    resting = server.records("resting")
    assert sorted((record["id"], record["n"]) for record in resting) == each_has([1, 2])
    assert seqd("verify", server.output_dir).returncode == 0


@each_way_to_end
def test_a_single_node(serve, release, monkeypatch, end):
    with monkeypatch.context() as patch:
        patch.setattr("harness.server.SEQD", release)
        server = serve(streams=STREAMS)
    server.send(for_all_keys(1), "resting")
    with Senders([server]).running() as senders:
        senders.wait_for_progress()
        upgrade(server, end)
        senders.wait_for_progress()
    assert_each_once(server, senders)


@pytest.mark.systems
@each_way_to_end
def test_kafkas_nodes_one_at_a_time(cluster, release, monkeypatch, pytestconfig, end):
    """test_kafka_state.py has the shorter case of two nodes that pass partitions both ways."""
    if not pytestconfig.getoption("long"):
        pytest.skip("needs --long")
    with monkeypatch.context() as patch:
        patch.setattr("harness.server.SEQD", release)
        nodes = [cluster.add(streams=STREAMS) for _ in range(3)]
    cluster.wait_until_shared(*nodes)
    nodes[0].send(for_all_keys(1), "resting")
    with Senders(nodes).running() as senders:
        for node in nodes:
            senders.wait_for_progress()
            upgrade(node, end)
            cluster.wait_until_shared(*nodes)
        for node in nodes:
            wait_until(lambda node=node: "version 2 of the rules" in node.log(), "the change-over")
        senders.wait_for_progress()
    assert_each_once(nodes[0], senders)
