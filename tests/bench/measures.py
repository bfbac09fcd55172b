"""One round of measurements. Each gives figures by name, and fails if the output lacks an event."""

import itertools
import os
import random
import re
import statistics
import tempfile
import time
from collections import Counter

import offline
import paced
import streams
import topic
from checkpoints import CheckpointWatch
from clients import post_all, publish, run_wrk, send_frames
from records import check_live_replies
from servers import FluentBit, Nginx, Python, Release, Seqd, SeqdOnKafka, in_turn, wait_until
from workloads import (
    ARCHIVE,
    CLICK,
    DEDUPE,
    FRAMES,
    LIVE,
    LIVE_READS_PER_SECOND,
    MAX_STEPS,
    MILLION,
    MQTT,
    SHUFFLED,
    SINGLE,
    TENSOR,
    WINDOW,
    click_bodies,
    endless_click_bodies,
    live_read,
)

PEERS = {"release": Release, "python": Python, "nginx": Nginx}


def check_output(server, acknowledged, wrk_runs=0):
    """Returns how many events the server dealt with. That may be more than it acknowledged, since
    wrk hangs up on a request for each connection."""
    stored = server.stored()
    if stored is None:
        return acknowledged
    unanswered = wrk_runs * server.workload.connections * server.workload.batch
    if not acknowledged <= stored <= acknowledged + unanswered:
        raise RuntimeError(f"{server.name} acknowledged {acknowledged} events, and wrote {stored}")
    return stored


def rate(kind, workload, options):
    """Events for each CPU-second of the server, the last flush included; and for each second."""
    seconds = options.seconds * workload.time_factor
    client = publish if workload is MQTT else run_wrk if workload.event else send_frames
    with kind(workload, options) as server:
        cpu_before, started = server.cpu_seconds(), time.monotonic()
        events = client(server, seconds)
        server.flush()
        cpu_s, wall_s = server.cpu_seconds() - cpu_before, time.monotonic() - started
        apply_s = server.apply_seconds() if workload is CLICK else None
        events = check_output(server, events, wrk_runs=int(client is run_wrk))
    name = f"{workload.name} {kind.name}"
    figures = {name: events / cpu_s, f"{name} wall": events / wall_s}
    return figures | ({f"{name} apply": 1e9 * apply_s / events} if apply_s else {})


def on_kafka(options):
    """The first load is not timed: it is for the broker's compiler."""
    with SeqdOnKafka(CLICK, options) as server:
        acknowledged = run_wrk(server, 2 * options.seconds)
        server.flush()
        before = check_output(server, acknowledged, wrk_runs=1)
        clocks = [server.cpu_seconds, server.broker.cpu_seconds, time.monotonic]
        starts = [clock() for clock in clocks]
        acknowledged += run_wrk(server, options.seconds)
        server.flush()
        cpu_s, broker_s, wall_s = (
            clock() - start for clock, start in zip(clocks, starts, strict=True)
        )
        events = check_output(server, acknowledged, wrk_runs=2) - before
    return {
        "Kafka seqd": events / cpu_s,
        "Kafka seqd wall": events / wall_s,
        "Kafka+broker seqd": events / (cpu_s + broker_s),
        "Kafka+broker seqd wall": events / wall_s,
    }


def sync_seconds(options):
    """The median time to write and fdatasync 64 KiB at the end of a file."""
    times = []
    with tempfile.TemporaryFile(dir=options.folder, buffering=0) as file:
        for _ in range(200):
            started = time.monotonic()
            file.write(bytes(64 * 1024))
            os.fdatasync(file.fileno())
            times.append(time.monotonic() - started)
    return statistics.median(times)


def paced_keys():
    rng = random.Random(1)
    return [rng.randrange(CLICK.sessions) for _ in range(100_000)]


def half_of_clicks_requests(figures):
    return figures["click seqd wall"] / CLICK.batch / 2


def reply_time(options, figures):
    bodies = itertools.cycle(click_bodies(paced_keys()))
    allowed_s = 10 * sync_seconds(options) + 0.005
    with Seqd(CLICK, options) as server:
        writes = paced.posts(server, bodies, half_of_clicks_requests(figures), 2 * options.seconds)
        paced.run(writes)
        checkpoints = server.metric("seqd_checkpoints_total")
        server.flush()
        check_output(server, writes.total * CLICK.batch)
    return {
        "p99 seqd": paced.p99_ms(writes.replies),
        "p99 allowed": 1000 * allowed_s,
        "p99 checkpoints": checkpoints,
    }


def meets(reply, spans):
    return any(reply.due <= end and start <= reply.answered for start, end in spans)


def caught_up(reads, moment):
    """When all that was in the log at that moment had been applied, as far as the reads tell."""
    return min((read.answered for read in reads if read.due >= moment), default=moment)


def live_read_time(options, figures):
    """Sessions are filled first, and only full ones are read, so each read is of `live.steps`."""
    bodies, seconds = endless_click_bodies(paced_keys()), 2 * options.seconds
    filling = list(itertools.islice(bodies, MAX_STEPS * LIVE.sessions // LIVE.batch))
    counts = Counter(re.findall(rb'"s-(\d+)"', b"".join(filling)))
    full_keys = [int(key) for key, count in counts.items() if count >= MAX_STEPS]
    random.Random(1).shuffle(full_keys)
    requests = itertools.cycle([live_read(key) for key in full_keys])
    with Seqd(LIVE, options) as server:
        post_all(server, filling)
        wait_until(lambda: server.metric("seqd_log_lag_bytes") == 0, "the sessions")
        writes = paced.posts(server, bodies, half_of_clicks_requests(figures), seconds)
        reads = paced.Schedule(server, requests, LIVE_READS_PER_SECOND, seconds)
        with CheckpointWatch(server.folder / "data") as checkpoints:
            paced.run(writes, reads, watch=checkpoints)
        server.flush()
        check_output(server, (len(filling) + writes.total) * LIVE.batch)
    check_live_replies([reply.body for reply in reads.replies], LIVE.stream["steps"], MAX_STEPS)
    groups = {"write": writes.replies, "any read": reads.replies, "read": [], "checkpoint read": []}
    groups["later read"] = [read for read in reads.replies if not meets(read, checkpoints.spans)]
    stalls = [(began, caught_up(reads.replies, ended)) for began, ended in checkpoints.spans]
    for reply in reads.replies:
        groups["checkpoint read" if meets(reply, stalls) else "read"].append(reply)
    return {
        **{f"live {name} p99": paced.p99_ms(group) for name, group in groups.items() if group},
        "live reads": reads.total,
        "live checkpoint reads": len(groups["checkpoint read"]),
        "live checkpoints": len(checkpoints.spans),
    }


def session_bytes(kind, options):
    count = options.sessions
    bodies = click_bodies([key for _ in range(5) for key in range(count)])
    with kind(CLICK, options) as server:
        before = server.resident_bytes()
        post_all(server, bodies)
        if kind is Seqd:
            wait_until(lambda: server.metric("seqd_steps_pending") == 5 * count, "the sessions")
        grown = server.resident_bytes() - before
        server.flush()
        check_output(server, 5 * count)
    return {f"memory {kind.name}": grown / count}


def restart_ms(server):
    server.kill()
    started = time.monotonic()
    server.start()
    server.has_restarted = True
    return 1000 * (time.monotonic() - started)


def restart_time(options):
    """From kill -9 to ready, after about 2 seconds of load and after about 20. Each is the mean of
    three kills, since much depends on how long ago the last checkpoint was."""
    figures, events, runs = {}, 0, 0
    with Seqd(CLICK, options) as server:
        for name, loads in (("short", [1, 1, 1]), ("long", [16, 1, 1])):
            times = []
            for seconds in loads:
                events += run_wrk(server, seconds)
                runs += 1
                times.append(restart_ms(server))
            figures[f"restart {name}"] = statistics.mean(times)
        server.flush()
        check_output(server, events, runs)
    return figures


def rates(kinds, workload, options):
    return {
        name: figure
        for kind in in_turn(kinds, options)
        for name, figure in rate(kind, workload, options).items()
    }


def beside_peers(workload):
    def measure(options, _):
        kinds = [Seqd, *(PEERS[name] for name in options.peers)]
        return rates(kinds + ([FluentBit] if options.fluent_bit else []), workload, options)

    return measure


def alone(workload):
    return lambda options, _: rate(Seqd, workload, options)


MEASURES = {
    "click": beside_peers(CLICK),
    "shuffled": lambda options, _: rates([Seqd, Release], SHUFFLED, options),
    "archive": alone(ARCHIVE),
    "dedupe": alone(DEDUPE),
    "million": alone(MILLION),
    "kafka": lambda options, _: on_kafka(options),
    "latency": reply_time,
    "live": live_read_time,
    "single": beside_peers(SINGLE),
    "mqtt": alone(MQTT),
    "source": topic.reading,
    "tensor": beside_peers(TENSOR),
    "frames": alone(FRAMES),
    "window": alone(WINDOW),
    "memory": lambda options, _: session_bytes(Seqd, options) | session_bytes(Python, options),
    "restart": lambda options, _: restart_time(options),
    "streams": streams.measure,
    "import": offline.importing,
    "inspect": offline.inspecting,
    "read-tensorflow": offline.reading_tensorflow,
    "read-arrow": offline.reading_arrow,
    "read-torch": offline.reading_torch,
}
