"""What a seqd makes of an archived data_dir, in a form that two releases can compare."""

import json
import zlib

from harness import records

# The first is exact to the byte, so it shows a changed size even where no cut has moved.
GAUGES = "seqd_session_memory_bytes", "seqd_dedupe_ids", "seqd_sessions_open"


def describe(record):
    content = json.dumps([record.context, record.steps], sort_keys=True, default=bytes.hex)
    step_count = max(map(len, record.steps.values()))
    fields = record["id"], record["seqd_part"], record["seqd_closed_by"], step_count
    return " ".join(map(str, fields)) + f" {zlib.crc32(content.encode()):08x}"


def replay_gauges(server):
    """Starts the server, and returns what it holds once it has replayed its log."""
    server.start()
    server.flush()
    metrics = server.metrics()
    gauges = {name: value for name, value in metrics.items() if name.split("{")[0] in GAUGES}
    assert {name.split("{")[0] for name in gauges} == set(GAUGES)
    return gauges


def replay(server):
    """Also ends all sessions. Each stream's records are in closing order."""
    gauges = replay_gauges(server)
    server.flush(close_all=True)
    streams = json.loads(server.config.read_text())["streams"]
    found = {name: list(map(describe, records.read(server.files(name)))) for name in streams}
    return {"gauges": gauges, "records": found}
