"""What an operator sees: health, metrics, logs, backups, and a server that refuses to start."""

import json
import re
import socket

import pytest

from harness.common import PATIENCE_S, events, seqd, stream, wait_until
from harness.programs import manual_block, run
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


def test_logs_as_json_stay_one_object_a_line(tmp_path):
    server = Server(tmp_path)
    server.configure(stream(unknown="reject"))
    server.flags = ["--log-format", "json"]
    server.start()
    server.post({"id": "a", "n": 1, 'x"}\n{"level":"forged': 1})
    server.stop()
    lines = [json.loads(line) for line in server.log().splitlines()]
    assert {tuple(line) for line in lines} == {("time", "level", "message")}
    (warning,) = [line["message"] for line in lines if "rejected" in line["message"]]
    assert 'x"}\n{"level":"forged' in warning

    refused = seqd("serve", "-c", tmp_path / "absent", *server.flags)
    assert (refused.returncode, json.loads(refused.stderr)["level"]) == (2, "error")
    assert "text or json" in seqd("serve", "-c", server.config, "--log-format=xml").stderr


@pytest.mark.parametrize("prefix", ["", "@"])
def test_systemd_is_told_of_the_start_and_the_stop(serve, tmp_path, prefix):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("\0" * len(prefix) + f"{tmp_path}/s")
        systemd.settimeout(PATIENCE_S)
        server = serve(environment={"NOTIFY_SOCKET": f"{prefix}{tmp_path}/s"})
        assert systemd.recv(100) == b"READY=1"
        server.stop()
        assert systemd.recv(100) == b"STOPPING=1"


def test_the_manuals_backup_brings_open_sessions_and_ids_to_another_machine(serve, tmp_path):
    old = serve(stream(dedupe_by="n"), data_dir="var/lib/seqd")
    old.send(events("closed", [1], end=True) + events("open", [2]))
    old.stop()
    new = Server(tmp_path)
    new.configure(stream(dedupe_by="n"), data_dir="var/lib/seqd")
    new.data_dir.mkdir(parents=True)
    for server, start in [(old, "sudo systemctl stop seqd\nsudo tar -c"), (new, "sudo tar -x")]:
        (command,) = re.findall("sudo (tar .*)", manual_block("backup.md", start))
        run("sh", "-c", command.replace("/var/lib/seqd", str(server.data_dir)), cwd=tmp_path)
    new.start()
    new.send(events("open", [2, 3]))
    assert [(record["id"], record["n"]) for record in new.drain()] == [("open", [2, 3])]
    new.stop()
