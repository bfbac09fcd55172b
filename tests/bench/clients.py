"""The load. Each client runs for a bounded time, and returns how many events were acknowledged."""

import os
import re
import socket
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from workloads import field, frame_batches, varint

CONTENT_LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)


def run_wrk(server, seconds):
    workload = server.workload
    templates = server.folder / "templates"
    templates.write_text("".join(body + "\0" for body in workload.templates()))
    script = Path(__file__).with_name("load.lua")
    whole_seconds = max(1, round(seconds))
    options = ["-t1", f"-c{workload.connections}", f"-d{whole_seconds}s", "--timeout", "60s"]
    url = f"http://127.0.0.1:{server.port}{server.path}"
    command = ["wrk", *options, "-s", script, url, "--", templates, str(workload.sessions)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    answered, failed = map(int, re.search(r"answered\s+(\d+)\s+(\d+)", output).groups())
    if failed or not answered:
        raise RuntimeError(f"{server.name} failed {failed} requests:\n{output}")
    return answered * workload.batch


def publish(server, seconds):
    """Unlike wrk, this client waits for its last replies."""
    workload, program = server.workload, server.folder / "mqtt_load"
    source = Path(__file__).with_name("mqtt_load.c")
    subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-o", program, source], check=True)
    numbers = [server.mqtt_port, workload.connections, workload.sessions, seconds]
    templates = "".join(body + "\0" for body in workload.templates())
    command = [program, *map(str, numbers)]
    return int(subprocess.check_output(command, input=templates, text=True))


def connect(port):
    connection = socket.create_connection(("127.0.0.1", port), 60)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def send_frames(server, seconds):
    """Each connection is a producer of its own, and waits for one reply before it sends on."""
    batches = frame_batches()
    deadline = time.monotonic() + seconds

    def gateway(first):
        with connect(server.tcp_port) as connection, connection.makefile("rb") as replies:

            def exchange(head, body=b""):
                connection.sendall(struct.pack(">I", len(head) + len(body)) + head)
                connection.sendall(body)
                return replies.read(struct.unpack(">I", replies.read(4))[0])

            exchange(field(1, field(1, b"s") + field(3, os.urandom(16))))
            serial = 0
            while serial == 0 or time.monotonic() < deadline:
                serial += 1
                chunks = batches[(first + serial) % len(batches)]
                number = b"\x08" + varint(serial)
                reply = exchange(b"\x12" + varint(len(number) + len(chunks)) + number, chunks)
                if reply != number + b"\x10\x0a":
                    raise RuntimeError(f"a batch was not accepted whole: {reply!r}")
            return serial

    count = server.workload.connections
    with ThreadPoolExecutor(count) as pool:
        firsts = range(0, count * 7, 7)
        return sum(pool.map(gateway, firsts)) * server.workload.batch


def http_request(server, body):
    head = f"POST {server.path} HTTP/1.1\r\nHost: bench\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


def receive(connection):
    if received := connection.recv(65536):
        return received
    raise RuntimeError("the server closed a connection")


def read_reply(connection):
    """Returns its body."""
    reply = b""
    while b"\r\n\r\n" not in reply:
        reply += receive(connection)
    head, _, body = reply.partition(b"\r\n\r\n")
    size = int(CONTENT_LENGTH.search(head)[1])
    while len(body) < size:
        body += receive(connection)
    if not head.startswith(b"HTTP/1.1 200"):
        raise RuntimeError(f"a request failed: {head!r} {body!r}")
    return body


def post_all(server, bodies):
    with connect(server.port) as connection:
        for body in bodies:
            connection.sendall(http_request(server, body))
            read_reply(connection)
