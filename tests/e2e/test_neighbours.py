"""When memory is short, the stream that holds the most gives way, and the others keep theirs."""

import subprocess

import pytest

from harness.common import PATIENCE_S, is_sanitized, stream, wait_until
from harness.kafka import expect_exit, owned_by
from harness.reloading import contents, reload

# Of sessions that are equally quiet, the first rules cut those of the stream that sorts first.
STREAMS = {name: stream(dedupe_by="event") for name in ["quiet", "rowdy"]}
QUIET_KEYS = [f"person-{number}" for number in range(100)]
DROPPED = "seqd_dedupe_ids_dropped_total"
CLOSED = "seqd_sequences_closed_total"


def wait_for_cuts(server, name):
    wait_until(lambda: server.metric(CLOSED, name, reason="memory"), f"{name} to give way")


def flood(server, count, event=1):
    """Each event has a key and an id of its own."""
    with server.connect() as client:
        for first in range(0, count, 5000):
            lines = (
                f'{{"id":{key},"n":1,"event":{event}}}\n' for key in range(first, first + 5000)
            )
            reply = client.call("POST", "/v1/streams/rowdy/events", "".join(lines))
            assert reply.outcome == (200, 5000, 0)
    server.flush()
    wait_for_cuts(server, "rowdy")


def send_quietly(server, *numbers):
    server.send([{"id": key, "n": n, "event": n} for key in QUIET_KEYS for n in numbers], "quiet")


def quiet_records(server):
    return sorted((record["id"], record["n"]) for record in server.drain("quiet"))


def test_a_million_keys_leave_a_quiet_streams_sessions_and_ids_whole(serve):
    server = serve(streams=STREAMS, limits={"memory": "64MiB"})
    send_quietly(server, 1, 2)
    flood(server, 500_000 if is_sanitized() else 1_000_000)
    assert server.metric(DROPPED, "rowdy")
    assert (server.metric(DROPPED, "quiet"), server.files("quiet")) == (0, [])
    server.kill()
    server.start()
    send_quietly(server, 2, 3)
    assert quiet_records(server) == [(key, [1, 2, 3]) for key in sorted(QUIET_KEYS)]


def test_a_second_stream_changes_over_and_the_first_release_then_leaves_the_data_alone(
    serve, release
):
    top = {"limits": {"memory": "16MiB"}}
    server = serve(streams={"quiet": STREAMS["quiet"]}, **top)
    send_quietly(server, 1)
    reload(server, streams=STREAMS, **top)
    flood(server, 110_000)
    server.stop()

    before = contents(server.data_dir)
    command = [release, "serve", "-c", server.config]
    result = subprocess.run(
        command, cwd=server.folder, capture_output=True, text=True, timeout=PATIENCE_S
    )
    assert (result.returncode, "has format version 2" in result.stderr) == (1, True)
    assert contents(server.data_dir) == before

    server.start()
    send_quietly(server, 1, 2)
    assert quiet_records(server) == [(key, [1, 2]) for key in sorted(QUIET_KEYS)]


@pytest.mark.systems
def test_with_kafka_it_starts_once_the_first_release_has_left_the_group(
    cluster, release, monkeypatch
):
    cluster.kafka["partitions"] = 2
    settings = {"streams": STREAMS, "limits": {"memory": "16MiB"}}
    with monkeypatch.context() as patch:
        patch.setattr("harness.server.SEQD", release)
        old = cluster.add(node="veteran", **settings)
    cluster.wait_until_shared(old)
    new = cluster.add(**settings)
    cluster.wait_until_shared(old, new)
    wait_until(lambda: "earlier rules for now: the node veteran" in new.log(), "the explanation")

    # Both nodes still cut as 0.1.0 does, so a partition could pass from either to the other.
    send_quietly(new, 1)
    flood(new, 40_000)
    for node in old, new:
        wait_for_cuts(node, "quiet")
    assert quiet_records(new) == [(key, [1]) for key in sorted(QUIET_KEYS)]

    old.stop()
    wait_until(lambda: "cut by version 2 of the rules" in new.log(), "the change-over")
    wait_until(lambda: len(owned_by(new)) == 2, "the partition to pass")
    send_quietly(new, 2)
    flood(new, 40_000, event=2)
    send_quietly(new, 2, 3)
    assert quiet_records(new) == [(key, n) for key in sorted(QUIET_KEYS) for n in ([1], [2, 3])]

    new.stop()
    monkeypatch.setattr("harness.server.SEQD", release)
    old.launch()
    expect_exit(old, "has format version 2")

    # The way back, as docs/upgrading.md has it.
    cluster.kafka["topic_prefix"] += "-back"
    back = cluster.add(**settings)
    send_quietly(back, 4)
    assert [n for key, n in quiet_records(back) if key == QUIET_KEYS[0]] == [[1], [2, 3], [4]]
