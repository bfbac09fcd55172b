"""Real MQTT senders lose and repeat nothing, through kills, full disks and a lack of memory."""

import json
import resource
import select
from contextlib import ExitStack

import paho.mqtt.client as paho
import pytest
from confluent_kafka.admin import NewTopic

from harness.common import is_sanitized, ndjson, wait_until
from harness.disks import FailingDisk, fill, small_disk
from harness.kafka import steps_by_key
from harness.mqtt import (
    LISTEN,
    Device,
    Peer,
    connect,
    connected,
    mosquitto,
    plant,
    status,
)
from harness.programs import free_port, manual_block, run

MIB = 1 << 20
TOKEN = "a-long-token-4711"


@pytest.fixture
def disk(tmp_path_factory):
    with small_disk(tmp_path_factory.mktemp("disk"), "16m") as path:
        yield path


def make_certificate(folder):
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=seqd"
    names = "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    run("openssl", *request.split(), *names.split(), cwd=folder)
    return {"cert": str(folder / "cert.pem"), "key": str(folder / "key.pem")}


def fixed_port():
    """For senders that must find the server again after a restart."""
    return LISTEN | {"mqtt": f"127.0.0.1:{free_port()}"}


def assert_each_once(server, devices):
    """A bridge acknowledges before seqd has the message, so only seqd can tell when all are in."""
    total = sum(device.sent for device in devices)
    wait_until(lambda: all(each.acknowledged == each.sent for each in devices), "the PUBACKs")
    wait_until(lambda: server.metric("seqd_dedupe_ids") == total, "every message", patience_s=60)
    assert steps_by_key(server) == sorted((each.name, list(range(each.sent))) for each in devices)


@pytest.mark.parametrize("has_tls", [False, True], ids=["plain", "tls"])
def test_paho_and_a_bridge_deliver_once_through_a_kill_and_a_full_disk(
    disk, serve, tmp_path, has_tls
):
    tls = {"tls": make_certificate(tmp_path)} if has_tls else {}
    cafile = tmp_path / "cert.pem" if has_tls else None
    settings = plant(dedupe_by="n", **({"tokens": [TOKEN]} if has_tls else {}))
    server = serve(settings, listen=fixed_port(), data_dir=str(disk / "data"), **tls)
    port = server.ports["mqtt"]
    bridge = manual_block("mqtt.md", "connection seqd").replace("1883", str(port))
    if has_tls:
        bridge += f"remote_username bridge\nremote_password {TOKEN}\nbridge_cafile {cafile}\n"
    with (
        mosquitto(tmp_path, bridge) as broker_port,
        Device("old", port, paho.MQTTv311, TOKEN, cafile) as old,
        Device("new", port, paho.MQTTv5, TOKEN, cafile) as new,
        Device("bridged", broker_port, paho.MQTTv311) as bridged,
    ):
        devices = [old, new, bridged]
        wait_until(lambda: status(server)["clients"] == 3, "all to connect")
        # Mosquitto queues at most 1,000 messages for a bridge.
        for _ in range(100):
            for device in devices:
                device.publish(5)
        wait_until(lambda: server.metric("seqd_events_accepted_total") > 0, "the first events")
        for device in devices:
            device.publish(100)
        server.kill()
        server.start()
        wait_until(lambda: server.metric("seqd_dedupe_ids") == 1800, "the rest", patience_s=60)
        wait_until(lambda: old.acknowledged == new.acknowledged == 600, "the PUBACKs")

        ballast = fill(disk)
        wait_until(lambda: not server.is_accepting(), "the disk to be found full")
        for device in devices:
            device.publish(100)
        wait_until(lambda: bridged.acknowledged == bridged.sent, "the broker to take its part")
        assert (old.acknowledged, new.acknowledged) == (600, 600)
        ballast.unlink()
        assert_each_once(server, devices)
    assert server.rejected() == server.rejected("_mqtt") == []
    assert "will" not in server.log()


@pytest.fixture(scope="module")
def failing(tmp_path_factory):
    return FailingDisk(tmp_path_factory.mktemp("faults"))


@pytest.mark.parametrize("fault", ["write", "sync"])
def test_messages_that_the_log_refuses_wait_and_are_stored_once_with_no_ids(serve, failing, fault):
    server = serve(plant(), failing.environment, listen=LISTEN)
    with connected(server) as peer, connected(server) as hasty:
        with failing.fault(fault, server.data_dir / "log"):
            payloads = {n: {"n": n if n != 2 else "bad"} for n in range(1, 400)}
            peer.send(*(peer.message("plant/north/a", each, n) for n, each in payloads.items()))
            hasty.send(hasty.message("plant/north/b", {"n": 1}, qos=0), b"\xe0\0")
            hasty.socket.close()
            wait_until(lambda: not server.is_accepting(), "the refusal")
            assert select.select([peer.socket], [], [], 0)[0] == []
        for n in payloads:
            peer.expect_puback(n)
    wait_until(lambda: status(server)["clients"] == 0, "both to be done")
    assert steps_by_key(server) == [("a", [1, *range(3, 400)]), ("b", [1])]
    assert len(server.rejected()) == 1


def test_a_stop_does_not_wait_for_messages_that_are_being_refused(serve, failing):
    server = serve(plant(), failing.environment, listen=LISTEN)
    with connected(server) as peer:
        with failing.fault("write", server.data_dir / "log"):
            peer.send(*(peer.message("plant/north/a", {"n": qos}, qos=qos) for qos in (0, 1)))
            wait_until(lambda: not server.is_accepting(), "the refusal")
            server.process.terminate()
            assert peer.receive() is None
        peer.socket.close()
        server.stop(is_signalled=True)
    assert "before 1 events that it sent at QoS 0 were stored" in server.log()


def test_large_messages_from_many_devices_stay_within_the_memory_limit(serve):
    settings = plant(dedupe_by="n", steps={"n": "int64"})
    server = serve(settings, listen=LISTEN, limits={"memory": "32MiB", "request_time": "4s"})
    pad = "x" * MIB
    with ExitStack() as stack:
        versions = [paho.MQTTv311, paho.MQTTv5] * 10
        devices = [
            stack.enter_context(Device(f"d{index}", server.ports["mqtt"], version))
            for index, version in enumerate(versions)
        ]
        for device in devices:
            for n in range(3):
                payload = ndjson([{"n": n, "pad": pad}])
                device.client.publish(f"plant/north/{device.name}", payload, qos=1)
            device.sent = 3
        assert_each_once(server, devices)
    assert is_sanitized() or server.memory_bytes() < 48 * MIB


def test_topic_aliases_cannot_take_the_memory_of_messages(serve):
    server = serve(plant(), listen=LISTEN, limits={"memory": "16MiB"})
    with connected(server) as device, connected(server) as first, connected(server) as second:
        for peer in first, second:
            peer.send(*(peer.message("$" * 65535, b"", qos=0, TopicAlias=n) for n in range(1, 65)))
            if peer is first:
                peer.ping()
        second.expect_end(0x97)
        assert device.publish("plant/north/a", {"n": 1}) == 0


@pytest.mark.flood
def test_ten_thousand_idle_devices_fit_in_the_default_limits(serve):
    count = 10_000
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if most < count + 1000:
        pytest.skip(f"only {most} files may be open")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    server = serve(plant(), listen=LISTEN)
    before = server.memory_bytes("VmRSS")
    with ExitStack() as stack:
        peers = []
        for index in range(count):
            peers.append(stack.enter_context(Peer(server, 4)))
            peers[-1].send(connect(4, f"device-{index}", keep_alive=600))
            # So that the listener's backlog cannot overflow.
            if index % 100 == 99:
                assert [peer.receive().body for peer in peers[-100:]] == [b"\0\0"] * 100
        assert status(server)["clients"] == count
        grown = server.memory_bytes("VmRSS") - before
        print(f"{grown / count:.0f} bytes resident for each device")
        assert is_sanitized() or grown < 2048 * count
        assert peers[0].publish("plant/north/a", {"n": 1}) == 0
        with connected(server, 4, "device-0"):
            assert peers[0].receive() is None


@pytest.mark.systems
def test_with_kafka_as_the_log_a_kill_repeats_nothing_and_a_huge_event_blocks_nothing(
    broker, cluster
):
    settings = plant(dedupe_by="n", steps={"n": "int64", "pad": {"type": "string", "default": ""}})
    broker.order("create_topics", NewTopic(cluster.topic, 6, config={"max.message.bytes": MIB}))
    node = cluster.add(settings, listen=fixed_port())
    with Device("a", node.ports["mqtt"], paho.MQTTv311) as device:
        huge = [{"n": 0, "pad": "x" * 2 * MIB}, {"n": 1}]
        device.client.publish("plant/north/huge", ndjson(huge), qos=1)
        device.publish(10)
        wait_until(lambda: device.acknowledged == 11, "the first PUBACKs")
        assert node.metric("seqd_events_rejected_total", reason="syntax") == 2
        assert [json.loads(line["raw"]) for line in node.rejected()] == huge
        assert status(node)["disconnects"] == 0
        assert "max.message.bytes" in node.log()
        device.acknowledged -= 1
        device.publish(500)
        node.kill()
        node.start()
        cluster.wait_until_shared(node)
        assert_each_once(node, [device])
