"""What the MQTT listener makes of topics, tokens and each kind of packet."""

import json
import struct

import pytest

from harness.common import ROOT, ndjson, seqd, stream, wait_until
from harness.mqtt import (
    CONNACK,
    LISTEN,
    PINGREQ,
    SUBACK,
    UNSUBACK,
    Peer,
    connect,
    connected,
    mosquitto_pub,
    packet,
    plant,
    properties,
    publish,
    status,
    text,
)
from harness.programs import manual_block, run, shown_text
from harness.reloading import hang_up, reload

TOKEN = "a-long-token-4711"

each_version = pytest.mark.parametrize("version", [4, 5], ids=["3.1.1", "5"])


@pytest.fixture
def server(serve):
    # Deadlines are checked eight times in request_time.
    return serve(plant(), listen=LISTEN, limits={"body": "100KiB", "request_time": "2s"})


def steps(server, name="s"):
    return {record["id"]: record["n"] for record in server.drain(name)}


@each_version
def test_a_topic_gives_its_fields_to_each_event_of_any_json_body(serve, version):
    settings = plant(
        mqtt={"topic": ["plant/{site}/{id}", "line/{n}/+/{id}/#"]},
        context={"site": {"type": "string", "default": ""}},
        steps={"n": "int64", "topic": {"type": "string", "from": "_topic"}},
        unknown="reject",
    )
    server = serve(settings, listen=LISTEN)
    with connected(server, version) as peer:
        assert peer.publish("plant/north/a", {"id": "own", "site": "own", "n": 1}) == 0
        assert peer.publish("plant/north/a", [{"n": 2}, {"n": 3}], retain=True) == 0
        assert peer.publish("plant/north/a", ndjson([{"n": 4}, {"_steps": {"n": [5, 6]}}])) == 0
        assert peer.publish("line/17/x/b", {}) == 0
        assert peer.publish("line/18/x/b/y/z", {}) == 0
    assert {
        each["id"]: (each["site"], each["n"], each["topic"][-1]) for each in server.drain()
    } == {
        "a": ("north", [1, 2, 3, 4, 5, 6], "plant/north/a"),
        "b": ("", [17, 18], "line/18/x/b/y/z"),
    }


@pytest.mark.threaded
@each_version
def test_pubacks_come_in_order_whatever_becomes_of_each_message(server, version):
    kinds = [
        ("plant/north/a", lambda n: {"n": n}, 0),
        ("plant/north/a", lambda _: {"n": "x"}, 0x99),
        ("plant/north/a", lambda _: b"[{", 0x99),
        ("plant/north/a", lambda _: b"", 0x99),
        ("elsewhere", lambda n: {"n": n}, 0x10),
        ("$SYS/broker/state", lambda _: b"1", 0),
    ]
    script = [(n, *kinds[n % len(kinds)]) for n in range(1, 601)]
    with connected(server, version) as peer:
        peer.send(*(peer.message(topic, payload(n), n) for n, topic, payload, _ in script))
        for n, *_, reason in script:
            assert peer.expect_puback(n) == (reason if version == 5 else 0)
    assert steps(server) == {"a": list(range(6, 601, 6))}
    assert [line["raw"] for line in server.rejected()] == ['{"n": "x"}', "[{", ""] * 100
    assert server.metric("seqd_events_rejected_total", reason="syntax") == 200
    assert server.metrics()["seqd_mqtt_unmatched_total"] == len(server.rejected("_mqtt")) == 100


def test_mqtt_5_is_told_why_if_it_wants_that_and_has_room_for_it(serve):
    server = serve(plant(rate={"per_second": 1, "burst": 1}), listen=LISTEN)
    with connected(server) as peer:
        assert peer.publish("plant/north/a", [{"n": 1}, {"n": "\n"}]) == 0x99
        assert peer.puback.properties(3).ReasonString.startswith(
            "1 of 2 events rejected, the first for: n: expected an integer"
        )
        assert peer.publish("plant/north/b", {"_steps": {"n": [1] * 1000}}) == 0
        assert peer.publish("plant/north/b", {"n": 1}) == 0x97
    for wish in {"RequestProblemInformation": 0}, {"MaximumPacketSize": 60}:
        with connected(server, 5, "c", **wish) as peer:
            assert peer.publish("plant/north/a", {"n": "x"}) == 0x99
            assert peer.puback.properties(3).isEmpty()


def test_a_reason_quotes_nothing_that_a_client_takes_for_a_malformed_packet(server):
    flags = ["-V", "5", "-q", "1", "-t", "plant/north/a", "-m", '{"n": "é\x85\ufdd0\uffff"}']
    done = mosquitto_pub(server.ports["mqtt"], *flags)
    assert "Payload format invalid" in done.stderr
    assert r"é\xc2\x85\xef\xb7\x90\xef\xbf\xbf" in done.stderr


@each_version
def test_a_device_over_its_rate_is_acknowledged_and_leaves_the_others_theirs(serve, version):
    server = serve(plant(rate={"per_second": 1, "burst": 5}), listen=LISTEN)
    over = 0x97 if version == 5 else 0
    with connected(server, version) as bridge:
        assert bridge.publish("plant/north/bot", {"_steps": {"n": [0] * 1000}}) == 0
        for n in range(3):
            assert bridge.publish("plant/north/bot", [{"n": 1}, {"n": 2}]) == over
            assert bridge.publish("plant/north/a", {"n": n}) == 0
    assert steps(server) == {"bot": [0] * 1000, "a": [0, 1, 2]}
    assert server.metric("seqd_events_rejected_total", reason="rate") == 6
    assert server.rejected() == []


@each_version
def test_qos_0_is_stored_with_no_reply_even_if_the_client_leaves_at_once(server, version):
    with Peer(server, version) as peer:
        messages = [peer.message("plant/north/a", {"n": n}, qos=0) for n in range(2000)]
        peer.send(connect(version), *messages, b"\xe0\0")
        assert peer.receive().type == CONNACK
        assert peer.receive() is None
    assert steps(server) == {"a": list(range(2000))}
    assert server.metrics()["seqd_mqtt_disconnects_total"] == 0


@each_version
def test_qos_2_is_refused_after_the_pubacks_before_it(server, version):
    with connected(server, version, "gateway") as peer:
        peer.send(*(peer.message("plant/north/a", {"n": n}, n, qos=n) for n in (1, 2, 1)))
        peer.expect_puback()
        peer.expect_end(0x9B)
    assert "client gateway: disconnected: QoS 2 is not supported" in server.log()
    assert steps(server) == {"a": [1]}


def test_mqtt_5_is_told_the_limits_and_may_use_aliases(server):
    with connected(server) as peer:
        terms = peer.connack.properties(2)
        assert (terms.MaximumQoS, terms.MaximumPacketSize) == (1, 100 * 1024)
        assert terms.ReceiveMaximum == 256
        assert terms.AssignedClientIdentifier
        last = terms.TopicAliasMaximum
        for n, topic in enumerate(["plant/north/a", "", "plant/north/b", ""]):
            assert peer.publish(topic, {"n": n}, TopicAlias=last) == 0
        peer.send(peer.message("plant/north/a", {"n": 9}, TopicAlias=last + 1))
        peer.expect_end(0x94)
    with connected(server) as peer:
        peer.send(peer.message("", {"n": 9}, TopicAlias=last))
        peer.expect_end(0x82)
    assert steps(server) == {"a": [0, 1], "b": [2, 3]}


def test_a_message_that_is_too_large_does_not_block_a_client_that_cannot_know(server):
    large = ndjson([{"n": 0}] * 50_000)
    with connected(server, 5) as peer:
        peer.send(peer.message("plant/north/a", large))
        peer.expect_end(0x95)
    with connected(server, 4) as peer:
        peer.send(peer.message("plant/north/a", large), peer.message("plant/north/a", {"n": 1}, 2))
        peer.expect_puback(1)
        peer.expect_puback(2)
    (line,) = server.rejected()
    assert (line["key"], line["omitted"]) == ("a", "rest")
    assert steps(server) == {"a": [1]}


@each_version
def test_subscribing_is_declined_and_the_connection_goes_on(server, version):
    head = struct.pack(">H", 7) + properties(version)
    with connected(server, version) as peer:
        peer.send(packet(0x82, head + text("a/#") + b"\1" + text("b") + b"\0"))
        suback = peer.receive()
        assert (suback.type, suback.body[:2]) == (SUBACK, head[:2])
        assert suback.body[-2:] == (b"\x83\x83" if version == 5 else b"\x80\x80")
        peer.send(packet(0xA2, head + text("a/#")))
        assert peer.receive() == (UNSUBACK, head + (b"\x11" if version == 5 else b""))
        assert peer.publish("plant/north/a", {"n": 1}) == 0


def test_silence_ends_a_connection_only_if_it_has_a_keep_alive_or_owes_bytes(server):
    with (
        connected(server, 5, keep_alive=0) as patient,
        connected(server, 5, keep_alive=1) as pinging,
        connected(server, 5, keep_alive=1) as silent,
        connected(server, 5, keep_alive=0) as stuck,
        Peer(server, 4) as mute,
    ):
        stuck.send(stuck.message("plant/north/a", {"n": 1})[:-1])
        wait_until(lambda: pinging.ping() or status(server)["disconnects"] == 3, "the deadlines")
        for peer in silent, stuck, mute:
            peer.expect_end(0x8D)
        patient.ping()
        assert status(server)["clients"] >= 2


@pytest.mark.threaded
@each_version
def test_a_new_connection_takes_over_its_clients_id_and_session(server, version):
    lasting = {"clean": False, **({"SessionExpiryInterval": 600} if version == 5 else {})}

    def has_session(**options):
        with connected(server, version, "gateway", **options) as peer:
            return peer.connack.body[0]

    with connected(server, version, "gateway", **lasting) as old:
        assert old.connack.body[0] == 0
        with connected(server, version, "gateway", **lasting) as new:
            assert new.connack.body[0] == 1
            old.expect_end(0x8E)
            assert new.publish("plant/north/a", {"n": 1}) == 0
    wait_until(lambda: status(server)["clients"] == 0, "both to be gone")
    assert [has_session(**lasting), has_session(clean=True), has_session(**lasting)] == [1, 0, 0]


@pytest.mark.threaded
def test_a_lasting_session_outlasts_a_kill_and_a_stop(server):
    def has_session(client, clean=False):
        with connected(server, 4, client, clean=clean) as peer:
            return peer.connack.body[0]

    saved = server.data_dir / "mqtt-clients"
    with connected(server, 5, "first", clean=False, SessionExpiryInterval=600):
        wait_until(saved.exists, "the session to be saved")
        server.kill()
    server.start()
    assert [has_session(each) for each in ("first", "second", "ended")] == [1, 0, 0]
    has_session("ended", clean=True)
    server.stop()
    server.start()
    assert [has_session(each) for each in ("first", "second", "ended")] == [1, 1, 0]
    server.stop()
    saved.write_bytes(saved.read_bytes()[:-20])
    server.start()
    assert not has_session("first")
    assert "earlier sessions are forgotten" in server.log()


def test_unmatched_events_that_are_not_kept_are_counted(server):
    with connected(server) as peer:
        assert peer.publish("elsewhere", [{}] * 20_000) == 0x10
    kept = len(server.rejected("_mqtt"))
    assert 0 < kept < 20_000
    assert server.metrics()['seqd_rejected_unkept_total{stream="_mqtt"}'] == 20_000 - kept


def test_a_will_is_never_stored_and_the_log_says_so(server):
    with connected(server, 5, "gateway", will=("plant/north/a", '{"n": 9}')) as peer:
        peer.publish("plant/north/a", {"n": 1})
    wait_until(lambda: status(server)["clients"] == 0, "the client to be gone")
    assert steps(server) == {"a": [1]}
    assert "a will is never stored" in server.log()


def test_a_bad_packet_closes_its_own_connection_alone(server):
    first_packets = [
        (b"GET /mqtt HTTP/1.1\r\n\r\n", None, "WebSocket is not supported"),
        (b"\x16\x03\x01\0\0", None, "the config has no `tls`"),
        (publish(4, "plant/north/a", {"n": 9}), None, "expected a CONNECT first"),
        (b"\x10\xff\xff\x7f", None, "larger than the maximum"),
        (packet(0x10, text("MQIsdp") + b"\3\2\0\0" + text("c")), 1, "other than 3.1.1 and 5"),
        (connect(4, "", clean=False), 2, "must ask for a clean session"),
        (connect(5, AuthenticationMethod="SCRAM-SHA-1"), 0x8C, "no authentication method"),
    ]
    later_packets = [
        (connect(5), 0x82),
        (b"\x30\xff\xff\xff\xff\x01", 0x81),
        (packet(0x32, text(b"plant/\xff/a") + b"\0\1\0{}"), 0x81),
        (publish(5, "plant/+/a", {"n": 9}), 0x90),
        (b"\x40\2\0\1", 0x82),
    ]
    with connected(server) as bystander:
        for data, code, cause in first_packets:
            with Peer(server) as peer:
                peer.send(data)
                assert code is None or peer.receive().body[1] == code
                assert peer.receive() is None
            assert cause in status(server)["latest_disconnects"][0]["message"]
        for data, reason in later_packets:
            with connected(server) as peer:
                peer.send(data)
                peer.expect_end(reason)
        # One byte at a time.
        for byte in bystander.message("plant/north/a", {"n": 1}) + PINGREQ:
            bystander.send(bytes([byte]))
        assert {bystander.receive().type, bystander.receive().type} == {4, 13}
    assert steps(server) == {"a": [1]}


@each_version
def test_each_stream_checks_the_token_of_its_own_messages(serve, version):
    streams = {"s": plant(tokens=[TOKEN]), "t": stream(mqtt={"topic": "t/{id}"}, tokens=["other"])}
    server = serve(listen=LISTEN, streams=streams)
    for login in {}, {"user": "wrong"}, {"user": TOKEN, "password": "wrong"}:
        with Peer(server, version) as peer:
            assert peer.connect(**login) == (0x87 if version == 5 else 5)
            assert peer.receive() is None
    with (
        connected(server, version, "same", user="anyone", password=TOKEN) as first,
        connected(server, version, "same", user="other") as second,
    ):
        assert second.publish("t/b", {"n": 1}) == 0
        topics = ["plant/north/a", "t/b", "plant/north/a"]
        first.send(*(first.message(topic, {"n": n}, n) for n, topic in enumerate(topics, 2)))
        first.expect_puback(2)
        first.expect_end(0x87)
    assert (steps(server), steps(server, "t")) == ({"a": [2]}, {"b": [1]})
    assert TOKEN not in server.log() + json.dumps(status(server))


def test_a_reload_changes_topics_and_tokens_under_an_open_connection(serve):
    server = serve(stream(), listen=LISTEN)
    with connected(server) as peer:
        assert peer.publish("plant/north/a", {"n": 1}) == 0x10
        reload(server, stream(mqtt={"topic": "plant/+/{id}"}), listen=LISTEN)
        assert peer.publish("plant/north/a", {"n": 2}) == 0
        reload(server, stream(mqtt={"topic": "plant/{id}/+"}), listen=LISTEN)
        assert peer.publish("plant/north/a", {"n": 3}) == 0
        reload(server, stream(mqtt={"topic": "plant/{id}/+"}, tokens=[TOKEN]), listen=LISTEN)
        peer.send(peer.message("elsewhere", {"n": 4}))
        peer.expect_end(0x87)
    server.configure(stream())
    assert "listen.mqtt: this cannot change" in hang_up(server)
    assert steps(server) == {"a": [2], "north": [3]}
    assert [line["fields"] for line in server.rejected("_mqtt")] == ["_topic=plant/north/a"]


def test_mosquitto_pub_delivers_and_fails_with_a_wrong_token(serve):
    server = serve(plant(tokens=[TOKEN]), listen=LISTEN)
    for n, version in enumerate(["311", "5"]):
        flags = ["-V", version, "-q", "1", "-t", "plant/north/a", "-m", f'{{"n": {n}}}', "-u", "a"]
        assert mosquitto_pub(server.ports["mqtt"], *flags, "-P", TOKEN).returncode == 0
        refused = mosquitto_pub(server.ports["mqtt"], *flags, "-P", "wrong")
        assert refused.returncode != 0
        assert "not authori" in refused.stderr.lower()
    assert steps(server) == {"a": [0, 1]}


def test_the_manuals_first_example_works_with_the_sample_config(serve):
    sample = ROOT / "config/mqtt.yaml"
    assert "mqtt     plant/{site}/{device}/imu" in seqd("check", "-c", sample).stdout
    example = manual_block("mqtt.md", "listen:")
    settings = [line for line in sample.read_text().splitlines() if not line.startswith("#")]
    assert settings == example.splitlines()
    listen = "listen: " + json.dumps(LISTEN)
    server = serve(example.replace("listen: {mqtt: 127.0.0.1:1883}", listen))
    command = manual_block("mqtt.md", "mosquitto_pub")
    run("sh", "-c", command.replace("1883", str(server.ports["mqtt"])))
    (record,) = server.drain("machines")
    assert (record["device"], record["site"], record["seqd_length"]) == ("press-7", "lyon", 1)


@pytest.mark.systems
def test_the_status_page_shows_unmatched_topics_and_disconnects(server, tmp_path):
    with connected(server, 5, "gateway") as peer:
        peer.publish("plant/<img src=x>", {})
        peer.send(peer.message("plant/north/a", {}, qos=2))
        peer.expect_end(0x9B)
    shown = shown_text(server, tmp_path)
    assert "gateway plant/<img src=x>" in shown
    assert "gateway QoS 2 is not supported" in shown
