"""The load. Each client runs for a bounded time, and returns how many events were acknowledged."""

import os
import re
import selectors
import socket
import struct
import subprocess
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from workloads import field, frame_batches, varint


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


def read_reply(connection):
    reply = b""
    while not reply.rstrip().endswith(b"}"):
        reply += connection.recv(4096) or b"the connection closed}"
    if not reply.startswith(b"HTTP/1.1 200"):
        raise RuntimeError(f"a request failed: {reply!r}")


def post_all(server, bodies):
    with connect(server.port) as connection:
        for body in bodies:
            connection.sendall(http_request(server, body))
            read_reply(connection)


def post_paced(server, bodies, per_second, seconds):
    """Returns each reply's delay, counted from when its request was due and not from when a
    connection was free for it, so that a stall counts in full."""
    requests = [http_request(server, body) for body in bodies]
    idle = deque(connect(server.port) for _ in range(server.workload.connections))
    total, sent, delays = int(per_second * seconds), 0, []
    with selectors.SelectSelector() as busy:
        start = time.monotonic()
        while len(delays) < total:
            due = start + sent / per_second
            can_send = idle and sent < total
            if can_send and time.monotonic() >= due:
                idle[0].sendall(requests[sent % len(requests)])
                busy.register(idle.popleft(), selectors.EVENT_READ, due)
                sent += 1
                due = start + sent / per_second
            for key, _ in busy.select(max(0, due - time.monotonic()) if can_send else 60):
                read_reply(key.fileobj)
                delays.append(time.monotonic() - key.data)
                idle.append(busy.unregister(key.fileobj).fileobj)
    for connection in idle:
        connection.close()
    return delays
