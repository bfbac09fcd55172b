"""A broker like a hosted one: it has rules for new topics, and is reached by TLS."""

import os
import re

import pytest

from harness.common import ROOT, SEQD, is_sanitized, stream, wait_until
from harness.kafka import RUN_BROKER, Broker, Cluster
from harness.load import padded_stream
from harness.programs import free_port, run, running
from harness.server import Server

pytestmark = pytest.mark.systems


@pytest.fixture(scope="module")
def hosted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosted")
    jars = run(RUN_BROKER, "--fetch").strip()
    policy = ROOT / "tests/e2e/harness/SizePolicy.java"
    run("javac", "-proc:none", "-cp", f"{jars}/*", "-d", folder, policy)
    request = (
        "openssl req -x509 -newkey rsa:2048 -noenc -subj /CN=broker -keyout key -out certificate "
        "-addext subjectAltName=IP:127.0.0.1"
    )
    run(*request.split(), cwd=folder)
    broker = Broker(folder)
    broker.certificate = (folder / "certificate").read_text()
    (folder / "keystore").write_text((folder / "key").read_text() + broker.certificate)
    broker.tls_address = f"127.0.0.1:{free_port()}"
    listeners = f"PLAINTEXT://{broker.address},SSL://{broker.tls_address}"
    broker.environment = {"CLASSPATH": str(folder)}
    broker.properties |= {
        "create.topic.policy.class.name": "SizePolicy",
        "listeners": f"{listeners},CONTROLLER://{broker.controllers[1]}",
        "advertised.listeners": listeners,
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SSL:SSL,CONTROLLER:PLAINTEXT",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "keystore",
    }
    with broker:
        yield broker


@pytest.fixture
def cluster(hosted, serve, tmp_path):
    return Cluster(hosted, serve, tmp_path / "out")


def test_a_topic_is_created_with_the_largest_messages_that_the_broker_allows(cluster):
    node = cluster.add(padded_stream())
    assert re.search("This plan allows messages of 8 MB.*max.message.bytes=8388608", node.log())
    node.send([{"id": "fits", "n": 1, "pad": "x" * 8_300_000}])
    assert node.post([{"id": "large", "n": 1, "pad": "x" * 8_400_000}]).status == 413
    assert [record["id"] for record in node.drain()] == ["fits"]


def test_a_topic_that_is_refused_for_another_reason_shows_the_brokers_words(cluster, serve):
    cluster.kafka["topic_prefix"] = "banned"
    node = serve(**cluster.top_level())
    assert "Ask the platform team for a name" in node.log()
    assert not node.is_accepting()


@pytest.mark.skipif(os.geteuid() != 0, reason="chroot needs root")
def test_the_image_trusts_the_brokers_that_its_bundle_does(hosted, cluster, tmp_path):
    if is_sanitized():
        pytest.skip("the sanitizers need /proc")
    node = Server(tmp_path)
    run(ROOT / "deploy/docker/make-root", SEQD, node.folder)
    with (node.folder / "etc/ssl/certs/ca-certificates.crt").open("a") as bundle:
        bundle.write(hosted.certificate)
    node.ports = {"admin": free_port()}
    node.configure(
        stream(),
        listen={
            "http": "127.0.0.1:0",
            "tcp": "127.0.0.1:0",
            "admin": f"127.0.0.1:{node.ports['admin']}",
        },
        kafka=cluster.kafka
        | {"brokers": [hosted.tls_address], "options": {"security.protocol": "ssl"}},
        output_dir="out",
    )
    command = ["chroot", node.folder, "/usr/bin/seqd", "serve", "-c", "/seqd.yaml"]
    environment = {"PATH": os.environ["PATH"]}  # with nothing that tells OpenSSL where to look
    with running(*command, port=node.ports["admin"], env=environment):
        wait_until(node.is_accepting, "the node to reach the broker")
