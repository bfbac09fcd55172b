#!/usr/bin/env python3
"""Streams a file to seqd as one session, exactly once, through any number of reconnects.

A FILE that ends in .pcm holds 16-bit samples for one FEATURE. Any other is CSV with a header, whose
columns of numbers go to the FEATUREs from left to right: `gyroscope:3` takes three of them.
"""

import argparse
import csv
import itertools
import os
import socket
import ssl
import struct
import sys
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

WINDOW = 16  # batches that may be unanswered
ROWS_PER_BATCH = 200
PCM_BYTES_PER_BATCH = 3200
PATIENCE_S = 60


# As much of protobuf as ingest.proto needs.


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def take_varint(data: Iterator[int]) -> int:
    byte = next(data)
    return byte if byte < 128 else byte & 127 | take_varint(data) << 7


def parse(message: bytes) -> dict[int, Any]:
    """Fields by number. Of a repeated one only the last is kept: a batch here has one chunk."""
    data, fields = iter(message), {}
    for tag in data:
        value = take_varint(data)
        fields[tag >> 3] = bytes(itertools.islice(data, value)) if tag & 7 == 2 else value
    return fields


class Gateway:
    def __init__(self, address: str, stream: str, token: str, tls: ssl.SSLContext | None) -> None:
        host, _, port = address.rpartition(":")
        self.address = (host.strip("[]"), int(port))
        self.tls = tls
        # The producer id outlives connections. It is how seqd recognises a batch that comes again.
        hello = field(1, stream.encode()) + field(2, token.encode()) + field(3, os.urandom(16))
        self.hello = field(1, hello)
        self.socket: socket.socket | None = None
        self.unanswered: deque[bytes] = deque()
        self.written = 0  # how many of those this connection has carried
        self.serial = 0
        self.rejected = 0

    def send(self, chunk: bytes) -> None:
        self.serial += 1
        self.unanswered.append(field(2, field(1, self.serial) + field(2, chunk)))
        self.wait_for_replies(WINDOW - 1)

    def wait_for_replies(self, most_unanswered: int = 0) -> None:
        """Sends what is due, and waits until few enough batches are unanswered."""
        pause_s = 0.1
        while True:
            try:
                return self._exchange(most_unanswered)
            except ssl.SSLCertVerificationError as error:
                sys.exit(f"gateway: {error}")
            except OSError as error:
                print(f"gateway: {error}; reconnecting", file=sys.stderr)
            if self.socket:
                self.socket.close()
            self.socket, self.written = None, 0
            time.sleep(pause_s)
            pause_s = min(2 * pause_s, 5)

    def _exchange(self, most_unanswered: int) -> None:
        link = self.socket or self._connect()
        for request in itertools.islice(self.unanswered, self.written, None):
            write_frame(link, request)
        while len(self.unanswered) > most_unanswered:
            reply = read_reply(link)
            self.unanswered.popleft()
            if 3 in reply:
                why = parse(reply[3])
                text = (why.get(2, b"") + b": " + why[3]).decode()
                print(f"gateway: batch {reply[1]} was rejected: {text}", file=sys.stderr)
                self.rejected += 1
        self.written = len(self.unanswered)

    def _connect(self) -> socket.socket:
        self.socket = socket.create_connection(self.address, PATIENCE_S)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self.tls:
            self.socket = self.tls.wrap_socket(self.socket, server_hostname=self.address[0])
        write_frame(self.socket, self.hello)
        read_reply(self.socket)
        return self.socket


def write_frame(link: socket.socket, message: bytes) -> None:
    link.sendall(struct.pack(">I", len(message)) + message)


def read_exactly(link: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (piece := link.recv(min(size - len(data), 65536))):
            raise ConnectionError("seqd closed the connection")
        data += piece
    return data


def read_reply(link: socket.socket) -> dict[int, Any]:
    (size,) = struct.unpack(">I", read_exactly(link, 4))
    reply = parse(read_exactly(link, size))
    if 4 in reply:
        failure = parse(reply[4])
        if failure.get(2):
            raise ConnectionError(failure[1].decode())
        sys.exit(f"gateway: {failure[1].decode()}")
    return reply


# These give chunks that lack only their session.


def read_pcm(path: str, feature: str) -> Iterator[bytes]:
    with open(path, "rb") as file:
        while samples := file.read(PCM_BYTES_PER_BATCH):
            yield field(3, field(1, feature.encode()) + field(5, samples))


def read_csv(path: str, features: list[str]) -> Iterator[bytes]:
    names = [feature.partition(":")[0] for feature in features]
    widths = [int(feature.partition(":")[2] or 1) for feature in features]
    with open(path, newline="") as file:
        lines = itertools.islice(filter(None, csv.reader(file)), 1, None)
        while rows := list(itertools.islice(lines, ROWS_PER_BATCH)):
            if any(len(row) != sum(widths) for row in rows):
                raise ValueError(f"expected {sum(widths)} numbers in each row")
            chunk, start = field(2, len(rows)), 0
            for name, width in zip(names, widths, strict=True):
                values = [float(text) for row in rows for text in row[start : start + width]]
                floats = struct.pack(f"<{len(values)}f", *values)
                chunk += field(3, field(1, name.encode()) + field(3, floats))
                start += width
            yield chunk


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("address", metavar="HOST:PORT")
    for name in ("stream", "session", "file"):
        parser.add_argument(name, metavar=name.upper())
    parser.add_argument("features", metavar="FEATURE", nargs="+")
    parser.add_argument("--token", default=os.getenv("SEQD_TOKEN", ""), help="or set SEQD_TOKEN")
    parser.add_argument("--tls", action="store_true", help="trust the system's authorities")
    parser.add_argument("--ca", metavar="FILE", help="use TLS, and trust this certificate")
    given = parser.parse_args()

    tls = ssl.create_default_context(cafile=given.ca) if given.tls or given.ca else None
    gateway = Gateway(given.address, given.stream, given.token, tls)
    session = field(1, given.session.encode())
    if given.file.endswith(".pcm"):
        chunks = read_pcm(given.file, given.features[0])
    else:
        chunks = read_csv(given.file, given.features)
    try:
        for chunk in chunks:
            gateway.send(session + chunk)
    except (OSError, ValueError, OverflowError) as error:
        sys.exit(f"gateway: {given.file}: {error}")
    gateway.send(session + field(5, True))
    gateway.wait_for_replies()
    print(f"{gateway.serial - gateway.rejected} batches stored, {gateway.rejected} rejected")
    return 1 if gateway.rejected else 0


if __name__ == "__main__":
    sys.exit(main())
