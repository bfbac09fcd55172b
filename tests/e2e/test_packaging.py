"""The Debian package, the image and the StatefulSet. None of this changes the system."""

import json
import os
import re
import shlex
import subprocess

import kubernetes_validate
import pytest
import yaml

from harness import records
from harness.client import Client
from harness.common import ROOT, SEQD, is_sanitized, seqd, stream, wait_until
from harness.programs import free_port, run, running

SESSION = {"session_id": "s-1", "label": 1, "token_ids": 12, "confidence": 0.5, "_end": True}
SECRETS = {"SEQD_TOKEN": "sender", "SEQD_ADMIN_TOKEN": "admin"}
UNSHARE = ["unshare", "--mount", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]


def require_root():
    if os.geteuid() != 0 or subprocess.run([*UNSHARE, "true"]).returncode != 0:
        pytest.skip("needs root, and namespaces")


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """Of the last commit, built in a clone that is then removed."""
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    folder = tmp_path_factory.mktemp("package")
    run("git", "clone", "--depth=1", ROOT.as_uri(), folder / "clone")
    path = run(folder / "clone/deploy/debian/build", folder).strip()
    run("rm", "-r", folder / "clone")
    return path


@pytest.mark.systems
def test_the_package_serves_as_its_own_user_and_keeps_config_and_data(package, tmp_path):
    require_root()
    run(*UNSHARE, ROOT / "tests/e2e/harness/install_and_serve", package, tmp_path)
    assert "seqd" not in (tmp_path / "unit-warnings").read_text()
    assert (tmp_path / "owner").read_text() == "seqd\n"
    assert (tmp_path / "upgraded.yaml").read_text().endswith("# changed\n")
    (record,) = records.read(records.files(tmp_path / "out/tokens"))
    assert (record["label"], record["token_ids"]) == (1, [12])


@pytest.mark.systems
def test_the_man_page_has_every_command_and_flag(package, tmp_path):
    run("dpkg-deb", "--extract", package, tmp_path)
    assert (tmp_path / "usr/share/bash-completion/completions/seqd").exists()
    page = subprocess.run(
        ["man", "--warnings", "-l", tmp_path / "usr/share/man/man1/seqd.1.gz"],
        capture_output=True,
        text=True,
        env=os.environ | {"MANWIDTH": "200", "LC_ALL": "C"},
    )
    assert page.stderr == ""
    for command in re.findall(r"^  (\w+) ", seqd("--help").stdout, re.MULTILINE):
        section = re.search(rf"^   seqd {command}\n(.*?)^ {{0,3}}\w", page.stdout, re.S | re.M)[1]
        for flag in re.findall(r"--[a-z-]+", seqd(command, "--help").stdout):
            assert flag in section


@pytest.mark.systems
def test_the_manuals_cron_job_needs_nothing_from_share_doc(package, tmp_path):
    run("dpkg-deb", "--extract", package, tmp_path)
    run("rm", "-r", tmp_path / "usr/share/doc")
    (ship,) = re.findall(r" /(\S+/ship) ", (ROOT / "docs/operating.md").read_text())
    assert os.access(tmp_path / ship, os.X_OK)


def test_the_units_reload_fails_for_a_bad_config_and_seqd_counts_it(server):
    unit = (ROOT / "deploy/system/seqd.service.in").read_text()
    unit = unit.replace("@PROGRAM@", str(SEQD)).replace("@CONFIG@", str(server.config))
    environment = os.environ | {"MAINPID": str(server.process.pid)}

    def reload():
        """Like systemd, it stops at the first command that fails."""
        return all(
            subprocess.run(shlex.split(command), env=environment).returncode == 0
            for command in re.findall("^ExecReload=(.*)", unit, re.MULTILINE)
        )

    server.configure(stream(close={"idle": "1h"}))
    assert reload()
    wait_until(lambda: "reloaded" in server.log(), "the reload")
    server.configure(stream(close={"idle": "soon"}))
    assert not reload()
    wait_until(lambda: server.metrics()["seqd_config_reload_failures_total"] == 1, "the refusal")


def test_installing_again_keeps_the_config(tmp_path):
    command = [ROOT / "deploy/system/install-config", ROOT / "config/seqd.yaml", tmp_path / "a/b"]
    run(*command)
    assert yaml.safe_load((tmp_path / "a/b").read_text())["data_dir"] == "/var/lib/seqd"
    (tmp_path / "a/b").write_text("mine")
    run(*command)
    assert (tmp_path / "a/b").read_text() == "mine"


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["s"], ["serve", "stats", "spec", "salvage"]),
        (["import", "--s"], ["--stream", "--skip-bad", "--session-per-file"]),
        (["serve", "--c"], ["--config"]),
        (["spec", "--for", "tf"], ["tf", "tfmd"]),
        (["spec", "-c", "config/seqd.yaml", "--stream", ""], ["clicks", "frames", "tokens"]),
        (["cat", "s"], []),
    ],
)
def test_completion(words, expected):
    script = """. deploy/system/completion.bash
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _seqd "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[@]}" """
    assert run("bash", "-c", script, "bash", SEQD, *words, cwd=ROOT).split() == expected


def on_loopback(config, ports):
    for usual, port in ports.items():
        config = config.replace(f"0.0.0.0:{usual}", f"127.0.0.1:{port}")
    assert "0.0.0.0" not in config
    return config


@pytest.mark.systems
def test_the_images_files_are_enough_for_its_command_and_user(tmp_path):
    require_root()
    if is_sanitized():
        pytest.skip("the sanitizers need /proc")
    root, ports = tmp_path / "root", {usual: free_port() for usual in (8470, 8471, 8472)}
    run(ROOT / "deploy/docker/make-root", SEQD, root)
    config = root / "etc/seqd/seqd.yaml"
    config.write_text(on_loopback(config.read_text(), ports))
    lines = (ROOT / "deploy/docker/Dockerfile").read_text().splitlines()
    image = dict(line.split(" ", 1) for line in lines if line)
    command = [*json.loads(image["ENTRYPOINT"]), *json.loads(image["CMD"])]
    chroot = ["chroot", f"--userspec={image['USER']}", root]
    with running(*chroot, *command, port=ports[8470], env=os.environ | SECRETS) as server:
        with Client(ports[8470]) as client:
            assert (
                client.call("POST", "/v1/streams/tokens/events?token=sender", SESSION).status == 200
            )
        server.terminate()
        assert server.wait() == 0
    (file,) = records.files(root / "var/lib/seqd/out/tokens")
    assert file.stat().st_uid == 65532
    assert [record["token_ids"] for record in records.read([file])] == [[12]]


def test_the_statefulset_fits_the_schema_and_its_probes_are_answered(serve):
    objects = list(yaml.safe_load_all((ROOT / "deploy/kubernetes/seqd.yaml").read_text()))
    for each in objects:
        kubernetes_validate.validate(each, kubernetes_validate.latest_version(), strict=True)
    (container,) = objects[-1]["spec"]["template"]["spec"]["containers"]
    config = objects[0]["data"]["seqd.yaml"]
    settings = yaml.safe_load(config)
    mounts = {mount["mountPath"] for mount in container["volumeMounts"]}
    assert mounts == {settings["data_dir"], settings["output_dir"], "/etc/seqd"}
    ports = {port["name"]: f"0.0.0.0:{port['containerPort']}" for port in container["ports"]}
    assert ports == settings["listen"]

    config = on_loopback(config, {8470: 0, 8471: 0, 8472: 0}).replace("/var/lib/seqd/", "")
    server = serve(config, SECRETS | {"POD_NAME": "seqd-0"})
    for kind in ["startup", "liveness", "readiness"]:
        probe = container[f"{kind}Probe"]["httpGet"]
        assert server.call("GET", probe["path"], listener=probe["port"]).status == 200
