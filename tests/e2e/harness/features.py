"""What a seqd makes of a features-*.tar.gz of tests/fixtures, in a form that releases can compare.

The archives' expected.json came from these functions, so they must go on sending the same."""

import json
import zlib

from harness import erasing, mqtt, records, tcp
from harness.clock import Clock, markers
from harness.common import SEQD, seqd, wait_until
from harness.live import READER
from harness.programs import run
from harness.replay import replay_gauges

FIRST_DAY, DAY, NEXT_DAY = "2030-06-01", "2030-06-02", "2030-06-03"
PRODUCER = b"fixture-producer"
KEPT = {"retention.ms": "-1"}  # for a topic, whose messages have old timestamps


def visits(key, *numbers, **fields):
    """Events of the stream `s`, a second apart."""
    time_ms = 1_900_000_000_000
    return [{"id": key, "time": time_ms + 1000 * n, "n": n, **fields} for n in numbers]


def samples(key, *places):
    """Events of the streams `imu` and `patient`."""
    return [{"id": key, "at": place, "accel": [place, 1, -1]} for place in places]


def post_burst(server, key):
    """Six events with one id. Returns how many were accepted."""
    events = [{"id": key, "n": n} for n in range(6)]
    return server.post(events, "/v1/streams/flat/events", {"Idempotency-Key": key}).json["accepted"]


def send_chunk(server, serial, key):
    with tcp.TcpClient(server, producer=PRODUCER) as client:
        (event,) = visits(key, 1)
        client.send(tcp.batch(serial, tcp.chunk(key, 1, time=[event["time"]])))
        client.expect_stored([serial])


def has_mqtt_session(server, client):
    with mqtt.connected(server, 4, client, clean=False) as peer:
        return bool(peer.connack.body[0])


def topic_messages(*numbers):
    """For two partitions, and the same each time, since the stored offsets have their hashes."""
    return [
        {
            "key": f"p{partition}",
            "value": json.dumps({"n": n}),
            "timestamp": 1_700_000_000_000 + n,
            "partition": partition,
        }
        for n in numbers
        for partition in range(2)
    ]


def without_sources(config):
    """The archived config names a broker that is gone."""
    streams = {
        name: {key: value for key, value in settings.items() if key != "source"}
        for name, settings in config["streams"].items()
    }
    return config | {"streams": streams}


def _read_live(server, stream, key):
    reply = server.call("GET", f"/v1/streams/{stream}/sessions/{key}", headers=READER)
    return reply.body.decode().strip() if reply.status == 200 else reply.status


def _send_more(server):
    """Retries, and steps whose fate depends on what the sessions remember."""
    server.send(visits("carried", 1, 5))
    for serial, key in (1, "early-chunk"), (3, "late-chunk"):
        send_chunk(server, serial, key)
    for key in "early", "late":
        assert post_burst(server, key) == 6
    # Among written steps, within a run that has ended, and within one that is open.
    for place in 2.5, -49.5, -20.5:
        server.send(samples("belt", place), "imu")
    windows = {"stream": "imu", "reason": "window"}
    count = server.metric("seqd_sequences_closed_total", **windows)
    server.send(samples("belt", 7, 8, 9), "imu")
    server.wait_for_metric("seqd_sequences_closed_total", count + 1, **windows)
    server.send(samples("waiting", 3.5, 6), "patient")
    assert server.post(bytes(range(6)), "/v1/streams/sound/sessions/voice/audio").status == 200


def _records_by_folder(output_dir):
    """Each as `seqd cat` prints it, after the checksum of the bytes that TensorFlow reads."""
    found = {}
    for folder in sorted({path.parent for path in output_dir.rglob("*.tfrecord*")}):
        if folder.name.startswith("dt="):
            raws = records.read_raw(records.files(folder))
            lines = run(SEQD, "cat", folder).splitlines()
            pairs = zip(raws, lines, strict=True)
            described = sorted(f"{zlib.crc32(raw):08x} {line}" for raw, line in pairs)
            found[str(folder.relative_to(output_dir))] = described
    return found


def _manifests(output_dir):
    """Without the serials, and what a compressor decides."""
    lines = []
    for path in output_dir.glob("_meta/*/*manifest/*.jsonl"):
        for line in map(json.loads, path.read_text().splitlines()):
            line["file"] = line["file"].rpartition("/")[0]
            del line["bytes"], line["crc32c"]
            lines.append(json.dumps(line, sort_keys=True))
    return sorted(lines)


def _replayed(server, config):
    """Under a config that also takes the rejected event and the unmatched message."""
    settings = config["streams"]["s"] | {"mqtt": {"topic": "+/{id}"}}
    settings["steps"] = settings["steps"] | {"n": {"type": "int64", "default": 0}}
    path = server.folder / "replay.yaml"
    path.write_text(json.dumps({"data_dir": "replay", "streams": {"s": settings}}))
    inputs = "data/out/_raw/s", "data/rejected/s", "data/rejected/_mqtt"
    run(SEQD, "replay", "-c", path, "--stream", "s", *inputs, cwd=server.folder)
    return _records_by_folder(server.folder / "replay/out")


def resume(server):
    """Starts the server on the archive, sends more, ends all sessions and the day, and stops it."""
    archived = json.loads(server.config.read_text())
    config = without_sources(archived)
    config["streams"]["flat"]["rate"] = {"per_second": 1000, "burst": 1000}
    server.configure(**config)
    clock = Clock(server.folder, DAY)
    clock.set(DAY, "13:00:00")
    server.environment = clock.environment

    found = {"gauges": replay_gauges(server)}
    sessions = ("s", "carried"), ("s", "doomed"), ("imu", "belt"), ("patient", "waiting")
    found["live"] = {key: _read_live(server, stream, key) for stream, key in sessions}
    found["mqtt"] = {client: has_mqtt_session(server, client) for client in ("lasting", "new")}
    _send_more(server)
    server.flush(close_all=True)
    # Any erase finishes the change that was cut short.
    erasing.erase(server.folder, "--key", "nobody")
    clock.set(NEXT_DAY)
    names, output_dir = list(config["streams"]), server.output_dir
    wait_until(lambda: all(DAY in markers(output_dir, name) for name in names), "the markers")
    server.stop()

    checked = seqd("verify", output_dir, *output_dir.glob("_[irs]*"))
    assert (checked.returncode, "warning" in checked.stderr) == (0, False), checked.stderr
    found["records"] = _records_by_folder(output_dir)
    found["manifests"] = _manifests(output_dir)
    found["markers"] = {name: markers(output_dir, name) for name in names}
    lines = [line for path in server.files("_raw/s") for line in erasing.items(path)]
    found["archive"] = sorted(line.decode().strip() for line in lines)
    found["replayed"] = _replayed(server, config)

    # A salvage reads the note of a gap without asking the brokers.
    server.configure(**archived)
    account = run(SEQD, "salvage", "-c", server.config, cwd=server.folder)
    found["gap"] = [line for line in account.splitlines() if line.startswith("note: partition")]
    return found
