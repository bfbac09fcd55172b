"""Memory that comes from the config, and the warnings when the process may not fit."""

import json
import subprocess

import pytest

from harness.common import SEQD, events, is_sanitized, seqd, stream
from harness.load import MIB
from harness.reloading import reload

LIMITS = {"memory": "64MiB"}
BOUND = 96 * MIB


def with_default(shape, **settings):
    return stream(context={"c": {"type": "float", "shape": shape, "default": 1}}, **settings)


CHANGES = {
    "rule": lambda number: {"close": {"idle": f"{number}h"}},
    "version": lambda number: {"version": number},
    "origin": lambda number: {"origins": [f"https://{number}.example"]},
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.flood
def test_reloads_do_not_pile_up_configs(serve, change):
    if is_sanitized():
        pytest.skip("a sanitizer's own memory would be measured")
    server = serve(with_default([512, 512]), limits=LIMITS, threads=2)
    for number in range(2, 102):
        reload(
            server, with_default([512, 512], **CHANGES[change](number)), limits=LIMITS, threads=2
        )
        server.send(events("a", [number]))
    assert server.memory_bytes() < BOUND
    server.kill()
    server.start()
    (record,) = server.drain()
    assert server.memory_bytes() < BOUND
    assert record["n"] == list(range(2, 102))
    assert "limits.memory" not in server.log_path.read_text()


@pytest.mark.threaded
def test_a_request_keeps_its_config_through_many_reloads(serve):
    server = serve()
    body = b'{"id": "a", "n": 7}'
    with server.connect_raw() as client:
        head = f"POST /v1/streams/s/events HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n"
        client.send(head.encode() + b"Expect: 100-continue\r\n\r\n")
        assert client.reply().status == 100
        for number in range(1, 6):
            reload(server, stream(close={"idle": f"{number}h"}))
        client.send(body)
        assert client.reply().json["accepted"] == 1
    assert [record["n"] for record in server.drain()] == [[7]]


def test_a_default_too_large_for_the_limit_gets_a_warning(serve, tmp_path):
    path = tmp_path / "seqd.yaml"
    path.write_text(json.dumps({"limits": LIMITS, "streams": {"s": with_default([4096, 4096])}}))
    result = seqd("check", "-c", path, cwd=tmp_path)
    assert result.returncode == 0
    assert "warning: streams.s: the default of c" in result.stderr
    assert "raise limits.memory to 2560MiB" in result.stderr

    path.write_text(path.read_text().replace("64MiB", "2560MiB"))
    assert seqd("check", "-c", path, cwd=tmp_path).stderr == ""

    server = serve(with_default([2048, 1024]), limits=LIMITS)
    assert "the default of c" in server.log()


# The limit stands at the top of a made-up /sys/fs/cgroup, for both versions of cgroups.
IN_CGROUP = """
mount -t tmpfs none /sys/fs/cgroup && mkdir /sys/fs/cgroup/memory || exit
echo "$1" | tee /sys/fs/cgroup/memory/memory.limit_in_bytes >/sys/fs/cgroup/memory.max
exec "$0" serve -c seqd.yaml
"""


@pytest.mark.parametrize(("allowed", "warns"), [(90 * MIB, True), (BOUND, False), ("max", False)])
def test_a_cgroup_below_the_bound_gets_a_warning(tmp_path, allowed, warns):
    listen = dict.fromkeys(["http", "tcp", "admin"], "127.0.0.1:0")
    config = {"listen": listen, "limits": LIMITS, "streams": {"s": stream()}}
    (tmp_path / "seqd.yaml").write_text(json.dumps(config))
    command = ["unshare", "--mount", "--map-root-user", "sh", "-c", IN_CGROUP, SEQD, str(allowed)]
    log = ""
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while not log.endswith(" ready\n") and (line := process.stderr.readline()):
            log += line
        process.kill()
    if "is starting" not in log:
        pytest.skip(f"cannot mount over /sys/fs/cgroup: {log}")
    assert log.endswith(" ready\n")
    assert ("its cgroup allows 90MiB" in log) == warns
    assert ("lower limits.memory to 60MiB" in log) == warns
