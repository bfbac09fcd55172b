"""Several nodes with no broker: a real HAProxy in front, and rclone behind."""

import fcntl
import json
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import pytest

from harness import records
from harness.client import EVENTS, Client
from harness.clock import Clock, markers
from harness.common import ROOT, events, seqd, wait_until
from harness.live import live_stream, read, snapshot
from harness.programs import free_port, run, running

pytestmark = pytest.mark.systems

KEYS = [*(f"s-{number}" for number in range(60)), "a/b", "a+b", "a b", "é", "100%"]
HAPROXY = shutil.which("haproxy", path=os.environ["PATH"] + ":/usr/sbin")


@pytest.fixture
def nodes(serve):
    settings = live_stream(dedupe_by="n", output={"shards": 2, "rotate": {"records": 3}})
    return [
        serve(
            settings,
            node=name,
            listen={"http": f"127.0.0.1:{free_port()}", "tcp": "off", "admin": "127.0.0.1:0"},
        )
        for name in ["n1", "n2"]
    ]


@pytest.fixture
def proxy(nodes, tmp_path):
    port = free_port()
    config = (ROOT / "deploy/haproxy/haproxy.cfg").read_text()
    config = config.replace("bind :8470", f"bind 127.0.0.1:{port}")
    for number, node in enumerate(nodes, 1):
        config = config.replace(f"192.0.2.{number}:8470", f"127.0.0.1:{node.ports['http']}")
    assert ":8470" not in config
    (tmp_path / "haproxy.cfg").write_text(config)
    with running(HAPROXY, "-f", tmp_path / "haproxy.cfg", port=port), Client(port) as client:
        yield client


def post(proxy, key, number, route="events"):
    """Odd numbers spell the key with every byte escaped, and add a query."""
    spelt = "".join(f"%{byte:02x}" for byte in key.encode()) if number % 2 else quote(key, safe="+")
    path = f"/v1/streams/s/sessions/{spelt}/{route}" + "?atomic=true" * (number % 2)
    return proxy.call("POST", path, {"n": number} if route == "events" else None)


def test_sessions_stay_whole_even_while_a_node_is_away(nodes, proxy):
    assert {post(proxy, key, number).status for number in (0, 1) for key in KEYS} == {200}
    nodes[1].kill()
    with ThreadPoolExecutor(16) as pool:

        def post_alone(key):
            with Client(proxy.port) as client:
                return post(client, key, 2)

        replies = list(pool.map(post_alone, KEYS))
    assert {reply.status for reply in replies} == {200, 503}
    assert all(reply.status == 200 or reply.headers["Retry-After"] for reply in replies)
    nodes[1].start()
    assert {post(proxy, key, number).status for number in (2, 3) for key in KEYS} == {200}
    assert {post(proxy, key, 0, "close").status for key in KEYS} == {200}

    shares = [node.drain() for node in nodes]
    assert min(map(len, shares)) >= len(KEYS) // 4
    found = sorted((each["id"], each["n"], each["seqd_closed_by"]) for s in shares for each in s)
    assert found == [(key, [0, 1, 2, 3], "end") for key in sorted(KEYS)]


def test_a_live_session_is_read_from_the_node_that_has_it(proxy):
    for key in KEYS:
        assert post(proxy, key, 1).status == 200
        assert read(proxy, key, "?last=1")["id"] == key
        assert snapshot(proxy, key, "request")["id"] == key


def test_routes_that_mix_keys_are_refused(nodes, proxy):
    for path in [
        EVENTS,
        "/v1/batch",
        EVENTS + "?/sessions/a/events",
        "/v1/streams/s/sessions//events",
        "/v1/streams/s/sessions/",
    ]:
        reply = proxy.call("POST", path, {"id": "a", "n": 1})
        assert reply.status == 403
        assert "/sessions/{key}/events" in reply.json["error"]
    assert [node.drain() for node in nodes] == [[], []]
    assert proxy.call("GET", "/healthz").status == 200


@pytest.fixture
def bucket(tmp_path):
    """The folder behind an S3 server's bucket, and an environment in which that is s3:bucket."""
    if not shutil.which("rclone") or " s3 " not in run("rclone", "serve", "--help"):
        pytest.skip("needs rclone 1.65 or later on PATH")
    port, folder = free_port(), tmp_path / "s3/bucket"
    folder.mkdir(parents=True)
    remote = {
        "TYPE": "s3",
        "PROVIDER": "Rclone",
        "ENDPOINT": f"http://127.0.0.1:{port}",
        "ACCESS_KEY_ID": "tester",
        "SECRET_ACCESS_KEY": "secret",
    }
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "RCLONE_CONFIG": ""}
    environment |= {f"RCLONE_CONFIG_S3_{name}": value for name, value in remote.items()}
    command = ["rclone", "serve", "s3", "--auth-key=tester,secret", f"--addr=127.0.0.1:{port}"]
    with running(*command, folder.parent, port=port, env=environment):
        yield folder, environment


def test_files_are_shipped_once_while_the_nodes_write(nodes, proxy, bucket):
    folder, environment = bucket

    def ship(node, *flags):
        command = [ROOT / "deploy/rclone/ship", node.output_dir, "s3:bucket", *flags]
        return subprocess.Popen(command, env=environment)

    def send(keys):
        for key in keys:
            assert [post(proxy, key, 0).status, post(proxy, key, 0, "close").status] == [200, 200]

    # The top of a file system has this, for root alone: to look inside would fail the run.
    (nodes[0].output_dir / "lost+found").mkdir()
    (nodes[0].output_dir / "lost+found/#12").touch()
    send(KEYS[:30])
    wait_until(lambda: len(nodes[0].files()) >= 3, "three files")
    assert ship(nodes[0], "--max-transfer=1k", "--transfers=1", "--retries=1").wait() != 0
    assert list(folder.glob("_meta/s/*/*"))
    assert not list(folder.glob("_meta/s/manifest/*"))
    shipping = [ship(node) for node in nodes]
    send(KEYS[30:])
    assert [each.wait() for each in shipping] == [0, 0]
    for node in nodes:
        node.flush()
        assert ship(node).wait() == 0
        left = {path.name for path in records.files(node.output_dir) if path.suffix != ".lock"}
        assert left - {"#12"} == {"v1.yaml"}

    files = records.files(folder / "s")
    assert sorted(record["id"] for record in records.read(files)) == sorted(KEYS)
    manifests = "".join(path.read_text() for path in folder.glob("_meta/s/manifest/*"))
    assert sorted(folder / json.loads(line)["file"] for line in manifests.splitlines()) == files
    assert sorted(os.listdir(folder)) == ["_meta", "s"]
    assert seqd("verify", folder / "s").returncode == 0


def test_the_archive_and_snapshots_are_shipped_too_and_a_marker_goes_last(serve, bucket, tmp_path):
    folder, environment = bucket
    clock = Clock(tmp_path, "2030-06-01")
    node = serve(live_stream(archive=True), clock.environment, node="n1")
    node.send(events("a", [1], end=True) + events("b", [1]))
    snapshot(node, "b", "r1")
    clock.set("2030-06-02")
    expected = wait_until(lambda: markers(node.output_dir), "the marker")
    command = [ROOT / "deploy/rclone/ship", node.output_dir, "s3:bucket", "--verbose"]
    with (node.output_dir / "_tmp/erase.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shipping = subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)
        waiting = f":{os.fstat(lock.fileno()).st_ino} "
        wait_until(lambda: Path("/proc/locks").read_text().count(waiting) == 2, "ship to wait")
        assert os.listdir(folder) == []
    copied = re.findall(r"INFO  : (\S+): Copied", shipping.communicate()[1])
    assert shipping.returncode == 0
    kinds = [path.split("/")[2] if path.startswith("_meta") else path[:2] for path in copied]
    assert [kinds[0], set(kinds[1:5]), set(kinds[5:8]), kinds[8:]] == [
        "schemas",
        {"s/", "_r", "_s", "index"},
        {"manifest", "raw_manifest", "served_manifest"},
        ["done"],
    ]
    assert markers(folder) == expected

    (node.output_dir / "_tmp/erase").mkdir()
    (node.output_dir / "_tmp/erase/journal").touch()
    refused = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (refused.returncode, refused.stderr[:29]) == (1, "ship: an erase was cut short,")
