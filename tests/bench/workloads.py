"""What is sent. Sessions are interleaved at random, and cut at 50 steps.

Bodies are templates: load.lua writes a fresh key, time and id over the runs of #, @ and $."""

import csv
import itertools
import json
import random
import struct
from dataclasses import dataclass, replace

MAX_STEPS = 50
FRAME_WIDTH = 128
KINDS = ["view", "view", "view", "click", "cart", "purchase"]
CATEGORIES = ["shoes/running", "books/fiction", "home/kitchen", "toys", "garden/tools", "audio"]
LOCALE = "en-US"
IMPORT_ROWS_PER_SESSION = 30
READ_TOKEN = "bench-reader"
LIVE_READS_PER_SECOND = 1000

CLICK_STREAM = {
    "session_key": "session_id",
    "order_by": "ts",
    "context": {"locale": "string"},
    "steps": {
        "ts": "timestamp",
        "event": "string",
        "item_id": "int64",
        "category": "string",
        "price": "float",
        "dwell_ms": "int64",
    },
    "close": {"max_steps": MAX_STEPS},
}
TENSOR_STREAM = {
    "session_key": "session_id",
    "steps": {"frame": {"type": "float", "shape": [FRAME_WIDTH]}},
    "close": {"max_steps": MAX_STEPS},
}


def click(rng, key="#" * 8, ts="@" * 13, extra=""):
    return (
        f'{{"session_id":"s-{key}",{extra}"ts":{ts},"event":"{rng.choice(KINDS)}",'
        f'"item_id":{rng.randrange(1_000_000)},"category":"{rng.choice(CATEGORIES)}",'
        f'"price":{rng.randrange(100, 20000) / 100},"dwell_ms":{rng.randrange(10_000)},'
        f'"locale":"{LOCALE}"}}\n'
    )


def shuffled_click(rng):
    members = click(rng).strip("{}\n").split(",")
    rng.shuffle(members)
    return "{" + ",".join(members) + "}\n"


def click_with_id(rng):
    return click(rng, extra=f'"event_id":"e-{"$" * 12}",')


def tensor(rng):
    frame = ",".join(f"{rng.uniform(-1, 1):.6f}" for _ in range(FRAME_WIDTH))
    return f'{{"session_id":"s-{"#" * 8}","frame":[{frame}]}}\n'


@dataclass(frozen=True)
class Workload:
    name: str
    stream: dict
    event: object  # makes one event's template; None for frames over TCP
    batch: int  # events in a request
    connections: int
    sessions: int
    memory: str = "1GiB"
    time_factor: float = 1
    steps: int = 1  # in what seqd counts as one event

    def templates(self):
        rng = random.Random(1)
        count = max(20, 2000 // self.batch)
        return ["".join(self.event(rng) for _ in range(self.batch)) for _ in range(count)]


CLICK = Workload("click", CLICK_STREAM, click, 500, 16, 10_000)
SHUFFLED = replace(CLICK, name="shuffled", event=shuffled_click)
SINGLE = replace(CLICK, name="single", batch=1, connections=64)
MQTT = replace(SINGLE, name="MQTT", stream={**CLICK_STREAM, "mqtt": {"topic": "s"}})
TENSOR = Workload("tensor", TENSOR_STREAM, tensor, 50, 16, 1000)
FRAMES = replace(TENSOR, name="frames", event=None, batch=500, steps=50, time_factor=0.6)
WINDOW = replace(
    FRAMES, name="window", stream={**TENSOR_STREAM, "close": {}, "window": {"steps": 128}}
)
DEDUPE = replace(
    CLICK,
    name="dedupe+gzip",
    stream={**CLICK_STREAM, "dedupe_by": "event_id", "output": {"compression": "gzip"}},
    event=click_with_id,
    time_factor=3,  # so that the ids fill their share, and the oldest are being dropped
)
ARCHIVE = replace(CLICK, name="archive", stream={**CLICK_STREAM, "archive": True})
LIVE = replace(
    CLICK,
    name="live",
    stream={**CLICK_STREAM, "live": {"steps": MAX_STEPS, "tokens": [READ_TOKEN]}},
)
# Longer, so that nearly every key is drawn; and with the memory to hold them all.
MILLION = replace(CLICK, name="million", sessions=1_000_000, memory="8GiB", time_factor=4)


def click_bodies(keys):
    """Finished bodies with one click for each of `keys`, in that order."""
    rng = random.Random(1)
    events = [click(rng, f"{key:08d}", 1766650000000 + n) for n, key in enumerate(keys)]
    return [
        "".join(events[at : at + CLICK.batch]).encode() for at in range(0, len(events), CLICK.batch)
    ]


def live_read(key):
    return (
        f"GET /v1/streams/s/sessions/s-{key:08d} HTTP/1.1\r\nHost: bench\r\n"
        f"Authorization: Bearer {READ_TOKEN}\r\nAccept: application/x-protobuf\r\n\r\n"
    ).encode()


def endless_click_bodies(keys):
    """Bodies of clicks for `keys`, each later than the last. They come in a random order, since a
    fixed round would have all sessions cut at the same moment."""
    rng, stamp = random.Random(1), "@" * 13
    events = [click(rng, f"{key:08d}", stamp) for key in keys]
    bodies = ["".join(events[at : at + CLICK.batch]) for at in range(0, len(events), CLICK.batch)]
    for time in itertools.count(1766650000000):
        yield rng.choice(bodies).replace(stamp, str(time)).encode()


def write_click_csv(path, rows):
    """Returns the sum of the clicks' `dwell_ms`, which a reader must find too."""
    rng = random.Random(1)
    sessions = max(1, rows // IMPORT_ROWS_PER_SESSION)
    dwell_ms = 0
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(json.loads(click(rng, ts=0)))
        for number in range(rows):
            event = json.loads(click(rng, f"{rng.randrange(sessions):08d}", 1766650000000 + number))
            writer.writerow(event.values())
            dwell_ms += event["dwell_ms"]
    return dwell_ms


def varint(number):
    low = bytearray()
    while number > 0x7F:
        low.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*low, number])


def field(number, content):
    return bytes([number << 3 | 2]) + varint(len(content)) + content


def frame_batches():
    """The chunks of many Batches of proto/ingest.proto: 10 in each, of 50 steps."""
    rng = random.Random(1)
    steps = FRAMES.steps
    values = [rng.uniform(-1, 1) for _ in range(steps * FRAME_WIDTH)]
    column = field(1, b"frame") + field(3, struct.pack(f"<{len(values)}f", *values))
    keys = [b"s-%08d" % key for key in range(FRAMES.sessions)]
    rng.shuffle(keys)
    chunks = [field(2, field(1, key) + b"\x10" + varint(steps) + field(3, column)) for key in keys]
    return [b"".join(chunks[at : at + 10]) for at in range(0, len(chunks), 10)]
