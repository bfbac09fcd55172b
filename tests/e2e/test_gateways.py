"""The example gateways in docs/examples, run as docs/tcp.md says."""

import os
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from harness.common import PATIENCE_S, ROOT, stream, wait_until
from harness.tcp import imu_config, imu_rows

EXAMPLES = ROOT / "docs/examples"
PYTHON_GATEWAY = [sys.executable, EXAMPLES / "gateway.py"]
IMU_FEATURES = ["time", "gyroscope:3", "accelerometer:3"]


@pytest.fixture(scope="module", params=["python", "c"])
def gateway(request, tmp_path_factory):
    if request.param == "python":
        return PYTHON_GATEWAY
    folder = tmp_path_factory.mktemp("gateway")
    subprocess.run(
        ["protoc-c", f"--c_out={folder}", "ingest.proto"], cwd=ROOT / "proto", check=True
    )
    sources = [EXAMPLES / "gateway.c", "ingest.pb-c.c"]
    flags = ["-Wall", "-Wextra", "-Werror", "-I.", "-o", "gateway"]
    subprocess.run(["cc", *flags, *sources, "-lprotobuf-c"], cwd=folder, check=True)
    return [folder / "gateway"]


@contextmanager
def running(gateway, server, *arguments, token=""):
    command = [*gateway, f"127.0.0.1:{server.ports['tcp']}", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=os.environ | {"SEQD_TOKEN": token}, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(process):
    output, _ = process.communicate(timeout=PATIENCE_S)
    return process.returncode, output


def run(*arguments, **options):
    with running(*arguments, **options) as process:
        return finish(process)


def test_a_csv_file_arrives_exactly_through_a_kill(serve, gateway, tmp_path):
    rows = np.random.default_rng(1).uniform(0, 100, (8_050, 7)).astype(np.float32)
    lines = ["t,a,b,c,d,e,f\n", *(",".join(map(repr, row)) + "\n" for row in rows.tolist())]
    server = serve(imu_config())
    server.configure(
        imu_config().replace("tcp: 127.0.0.1:0", f"tcp: 127.0.0.1:{server.ports['tcp']}")
    )

    # A pipe holds the gateway in the middle of its file, with replies that it has not read.
    path = tmp_path / "rows.csv"
    os.mkfifo(path)
    with running(gateway, server, "imu", "walk", path, *IMU_FEATURES) as process:
        with path.open("w") as pipe:
            pipe.writelines(lines[:4_100])
            pipe.flush()
            server.wait_for_metric("seqd_events_accepted_total", 20, stream="imu")
            server.kill()
            server.start()
            pipe.writelines(lines[4_100:])
        status, output = finish(process)
    assert status == 0, output
    assert "reconnecting" in output
    assert "42 batches stored, 0 rejected" in output

    server.flush()
    (record,) = server.records("imu")
    assert imu_rows([record]).tobytes() == rows.tobytes()
    assert record["seqd_closed_by"] == "end"
    wait_until(lambda: server.metric("seqd_events_duplicate_total", stream="imu"), "a resend")


def test_a_pcm_file_arrives_but_only_with_the_token(serve, gateway, tmp_path):
    steps = {"wave": {"type": "float", "shape": [100]}}
    audio = {"feature": "wave", "sample_rate": 8000}
    server = serve(stream(steps=steps, audio=audio, tokens=["right-token"]))
    samples = np.arange(-32768, 32768, 8, dtype="<i2")[:8000]
    path = tmp_path / "ramp.pcm"
    samples.tofile(path)

    status, output = run(gateway, server, "s", "a", path, "wave", token="wrong-token")
    assert status == 1
    assert "the token is not one for" in output
    assert run(gateway, server, "s", "a", path, "wave", token="right-token")[0] == 0
    (record,) = server.drain()
    assert np.ravel(record.steps["wave"]).tolist() == (samples / 32768).tolist()


def test_a_rejection_and_a_bad_row_are_reported(serve, gateway, tmp_path):
    server = serve(imu_config())
    path = tmp_path / "rows.csv"
    for row, text in [("-1,0,0,0,0,0,0", "time: expected at least 0"), ("1,0,0", "expected")]:
        path.write_text(f"header\n{row}\n")
        status, output = run(gateway, server, "imu", "walk", path, *IMU_FEATURES)
        assert status == 1
        assert text in output
    assert server.drain("imu") == []


def test_the_python_gateway_speaks_tls_and_checks_the_certificate(serve, tmp_path):
    cert, key, path = tmp_path / "cert.pem", tmp_path / "key.pem", tmp_path / "rows.csv"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=seqd"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run([*request.split(), *options], check=True, capture_output=True)
    server = serve(stream(steps={"n": "float"}), tls={"cert": str(cert), "key": str(key)})
    path.write_text("n\n" + "".join(f"{n}\n" for n in range(5000)))

    status, output = run(PYTHON_GATEWAY, server, "s", "a", path, "n", "--tls")
    assert status == 1
    assert "CERTIFICATE_VERIFY_FAILED" in output
    assert run(PYTHON_GATEWAY, server, "s", "a", path, "n", "--ca", cert)[0] == 0
    (record,) = server.drain()
    assert record["n"] == list(range(5000))
