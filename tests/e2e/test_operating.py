"""What an operator sees: health, metrics, and a server that refuses to start."""

import re

from harness.common import events, seqd, stream, wait_until
from harness.server import ANY_PORT, Server


def test_both_listeners_answer_health_checks(server):
    for listener in ["http", "admin"]:
        for path in ["/healthz", "/readyz"]:
            assert server.call("GET", path, listener=listener).status == 200


def test_metrics_follow_events_to_their_files(serve):
    steps = {"n": "int64", "m": {"type": "int64", "default": 0}}
    server = serve(stream(steps=steps, output={"shards": 1}))
    batch = [
        {"id": "a", "n": 1, "m": 1, "colour": "red"},
        {"id": "a", "n": 2},
        {"id": "a", "_end": True},
        {"id": "b", "n": 3},
        {"id": "b", "n": "x"},
        {"n": 4},
    ]
    assert server.post(batch).outcome == (200, 4, 2)
    server.wait_for_metric("seqd_events_accepted_total", 4)
    server.wait_for_metric("seqd_events_stepless_total", 1)
    server.wait_for_metric("seqd_events_rejected_total", 1, reason="value")
    server.wait_for_metric("seqd_events_rejected_total", 1, reason="key")
    server.wait_for_metric("seqd_unknown_fields_total", 1)
    server.wait_for_metric("seqd_values_defaulted_total", 2, feature="m")
    server.wait_for_metric("seqd_sessions_open", 1)
    server.wait_for_metric("seqd_sequences_closed_total", 1, reason="end")
    server.wait_for_metric("seqd_steps_pending", 3)
    wait_until(lambda: server.metric("seqd_oldest_unpublished_age_seconds") > 0, "an age")
    assert server.metrics()["seqd_ack_duration_seconds_count"] == 1

    server.flush(close_all=True)
    server.wait_for_metric("seqd_sessions_open", 0)
    server.wait_for_metric("seqd_steps_pending", 0)
    server.wait_for_metric("seqd_steps_published_total", 3)
    server.wait_for_metric("seqd_files_published_total", 1)
    server.wait_for_metric("seqd_oldest_unpublished_age_seconds", 0)


def test_gauges_are_right_after_a_crash(server):
    server.send(events("published", [1], end=True))
    server.flush()
    server.send(events("open", [2, 3]))
    server.kill()
    server.start()
    server.wait_for_metric("seqd_sessions_open", 1)
    server.wait_for_metric("seqd_steps_pending", 2)


def test_every_series_is_well_formed_and_has_a_type(server):
    text = server.call("GET", "/metrics", listener="admin").body.decode()
    typed = re.findall(r"^# TYPE (\w+) (?:counter|gauge|histogram)$", text, re.MULTILINE)
    assert len(typed) == len(set(typed))
    assert {"seqd_build_info", "seqd_log_bytes", "seqd_memory_bytes"} <= set(typed)
    assert {"process_cpu_seconds_total", "process_resident_memory_bytes"} <= set(typed)
    for series in server.metrics():
        name = re.fullmatch(r'(\w+)(\{(\w+="[^"]*",?)+\})?', series)[1]
        assert name in typed or re.sub("_(bucket|sum|count)$", "", name) in typed


def test_senders_cannot_add_series(server):
    before = set(server.metrics())
    server.post([{"id": "a", "n": 1, "novel": 1}, {"id": "a", "n": "novel"}])
    server.post({}, "/v1/streams/novel/events")
    server.flush(close_all=True)
    assert set(server.metrics()) == before


def test_a_data_dir_has_one_process(server):
    second = seqd("serve", "-c", server.config, cwd=server.folder)
    assert second.returncode == 1
    assert re.search("data.*(another|in use)", second.stderr)
    server.send(events("a", [1]))
    assert len(server.drain()) == 1


def test_a_port_in_use_is_named_before_anything_is_written(server, tmp_path):
    address = f"127.0.0.1:{server.ports['http']}"
    second = Server(tmp_path)
    second.configure(stream(), listen=ANY_PORT | {"http": address})
    result = seqd("serve", "-c", second.config, cwd=tmp_path)
    assert result.returncode == 1
    assert address in result.stderr
    assert not second.data_dir.exists()
