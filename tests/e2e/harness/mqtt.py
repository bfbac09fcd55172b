"""MQTT packets by hand, written from the specifications; and Paho and Mosquitto as senders."""

import contextlib
import json
import os
import shutil
import socket
import struct
import subprocess
from typing import NamedTuple

import paho.mqtt.client as paho
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from harness.common import PATIENCE_S, stream
from harness.programs import free_port, running
from harness.server import ANY_PORT

CONNACK, PUBACK, SUBACK, UNSUBACK, PINGRESP, DISCONNECT = 2, 4, 9, 11, 13, 14
PINGREQ = b"\xc0\0"
LISTEN = ANY_PORT | {"mqtt": "127.0.0.1:0"}


def plant(**settings):
    """`stream()`, with its key and a context feature in the topic."""
    topic = {"mqtt": {"topic": "plant/{site}/{id}"}, "context": {"site": "string"}}
    return stream(**topic | settings)


def varint(number):
    low = bytearray()
    while number > 0x7F:
        low.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*low, number])


def text(content):
    data = content.encode() if isinstance(content, str) else content
    return struct.pack(">H", len(data)) + data


def packet(first_byte, body):
    return bytes([first_byte]) + varint(len(body)) + body


def properties(version, **values):
    made = Properties(PacketTypes.PUBLISH if "TopicAlias" in values else PacketTypes.CONNECT)
    for name, value in values.items():
        setattr(made, name, value)
    return made.pack() if version == 5 else b""


def connect(version, client="", *, clean=True, keep_alive=0, user=None, password=None, **more):
    """`will` is a topic and a payload. Other keywords are properties."""
    will = more.pop("will", None)
    flags = clean << 1 | bool(will) << 2 | (password is not None) << 6 | (user is not None) << 7
    body = text("MQTT") + struct.pack(">BBH", version, flags, keep_alive)
    body += properties(version, **more) + text(client)
    if will:
        body += properties(version) + b"".join(map(text, will))
    return packet(
        0x10, body + b"".join(text(each) for each in (user, password) if each is not None)
    )


def publish(version, topic, payload, number=1, *, qos=1, retain=False, **more):
    data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    head = text(topic) + (struct.pack(">H", number) if qos else b"") + properties(version, **more)
    return packet(0x30 | qos << 1 | retain, head + data)


class Packet(NamedTuple):
    type: int
    body: bytes

    def properties(self, offset):
        return Properties(self.type).unpack(self.body[offset:])[0]


class Peer:
    """One connection, which has sent nothing yet."""

    def __init__(self, server, version=5):
        self.version = version
        self.socket = socket.create_connection(("127.0.0.1", server.ports["mqtt"]), PATIENCE_S)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def send(self, *packets):
        self.socket.sendall(b"".join(packets))

    def _read(self, size):
        data = b""
        while len(data) < size and (more := self.socket.recv(size - len(data))):
            data += more
        return data

    def receive(self):
        """None once seqd has closed the connection."""
        if not (first := self._read(1)):
            return None
        size = shift = 0
        while (byte := self._read(1)[0]) & 0x80:
            size, shift = size | (byte & 0x7F) << shift, shift + 7
        return Packet(first[0] >> 4, self._read(size | byte << shift))

    def connect(self, *arguments, **options):
        """Returns the CONNACK's code."""
        self.send(connect(self.version, *arguments, **options))
        self.connack = self.receive()
        assert self.connack.type == CONNACK
        return self.connack.body[1]

    def message(self, *arguments, **options):
        return publish(self.version, *arguments, **options)

    def expect_puback(self, number=1):
        """Returns its reason code."""
        self.puback = self.receive()
        assert self.puback
        assert (self.puback.type, self.puback.body[:2]) == (PUBACK, struct.pack(">H", number))
        return self.puback.body[2] if self.puback.body[2:] else 0

    def publish(self, *arguments, **options):
        self.send(self.message(*arguments, **options))
        return self.expect_puback()

    def ping(self):
        self.send(PINGREQ)
        assert self.receive() == (PINGRESP, b"")

    def expect_end(self, reason):
        """Only MQTT 5 is told the reason."""
        if self.version == 5:
            last = self.receive()
            assert (last.type, last.body[0]) == (DISCONNECT, reason)
        assert self.receive() is None


def connected(server, version=5, *arguments, **options):
    peer = Peer(server, version)
    assert peer.connect(*arguments, **options) == 0
    return peer


def status(server):
    return server.call("GET", "/v1/status", listener="admin").json["mqtt"]


class Device:
    """Paho, publishing steps of the session `name` at QoS 1. It reconnects by itself."""

    def __init__(self, name, port, version, token=None, cafile=None):
        self.name = name
        self.sent = 0
        self.acknowledged = 0
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2, name, protocol=version)
        self.client.on_publish = self._on_publish
        self.client.reconnect_delay_set(0.05, 0.2)
        if token:
            self.client.username_pw_set(name, token)
        if cafile:
            self.client.tls_set(str(cafile))
        self.client.connect("127.0.0.1", port)

    def __enter__(self):
        self.client.loop_start()
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    def _on_publish(self, _client, _data, _number, reason, _properties):
        self.acknowledged += not reason.is_failure

    def publish(self, count):
        for n in range(self.sent, self.sent + count):
            self.client.publish(f"plant/north/{self.name}", json.dumps({"n": n}), qos=1)
        self.sent += count


@contextlib.contextmanager
def mosquitto(folder, bridge):
    """A broker with this section of config. Yields its port."""
    port = free_port()
    # It would otherwise become a user who cannot read the tests' files.
    user = "user root\n" if os.geteuid() == 0 else ""
    config = folder / "mosquitto.conf"
    config.write_text(f"{user}listener {port} 127.0.0.1\nallow_anonymous true\n{bridge}")
    program = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin")
    with running(program, "-c", config, port=port):
        yield port


def mosquitto_pub(port, *arguments, **options):
    command = ["mosquitto_pub", "-h", "127.0.0.1", "-p", str(port), *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S, **options)
