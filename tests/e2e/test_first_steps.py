"""A newcomer's path: the quickstart, and the README's commands as they are printed."""

import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from harness import records
from harness.common import PATIENCE_S, ROOT, SEQD, example_config, seqd, wait_until
from harness.programs import run

README = (ROOT / "README.md").read_text()


def readme_block(language, start):
    (block,) = re.findall(rf"```{language}\n({start}.*?)```", README, re.DOTALL)
    return block


def test_the_readmes_first_example_goes_from_sending_to_a_table(serve):
    server = serve(example_config())
    code = readme_block("python", "import urllib3")
    assert README.partition("```")[2].startswith(f"python\n{code}")
    code = code.replace(":8470", f":{server.ports['http']}")
    code = code.replace(":8472", f":{server.ports['admin']}")
    assert run(sys.executable, "-c", code, cwd=server.folder) == code.rpartition("# ")[2]


def test_the_readmes_curl_and_tensorflow_lines_run(serve, monkeypatch, capsys):
    server = serve(example_config())
    commands = readme_block("sh", "curl")
    commands = commands.replace(":8470/", f":{server.ports['http']}/")
    commands = commands.replace(":8472/", f":{server.ports['admin']}/")
    environment = os.environ | {"no_proxy": "*"}
    subprocess.run(["sh", "-ec", commands], check=True, timeout=PATIENCE_S, env=environment)

    monkeypatch.chdir(server.folder)
    code = readme_block("python", "import tensorflow")
    exec(code, {})
    assert capsys.readouterr().out == code.rpartition("# ")[2]


def test_the_sample_configs_can_take_turns_in_one_checkout(tmp_path, monkeypatch):
    """They share a data_dir, which remembers the schema of every stream that it has had."""
    monkeypatch.setenv("SEGMENT_WRITE_KEY", "key")
    monkeypatch.setenv("RUDDERSTACK_WRITE_KEY", "key")
    names = []
    for config in (ROOT / "config").glob("*.yaml"):
        checked = seqd("check", "-c", config, cwd=tmp_path)
        assert checked.returncode == 0, checked.stderr
        names += re.findall(r"^(\w+), version ", checked.stdout, re.MULTILINE)
    assert "tokens" in names
    assert sorted(names) == sorted(set(names))


def test_the_readmes_links_lead_somewhere():
    links = re.findall(r"\]\(([^):#]+)[)#]", README)
    assert links
    assert [link for link in links if not (ROOT / link).exists()] == []


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """Enough of a checkout for the quickstart, with the binary under test and free ports."""
    shutil.copytree(ROOT / "deploy", tmp_path / "deploy")
    (tmp_path / "config").mkdir()
    (tmp_path / "config/seqd.yaml").write_text(example_config())
    monkeypatch.setenv("SEQD", str(SEQD))
    return tmp_path


def quickstart_once(checkout):
    command = [checkout / "deploy/quickstart", "--once"]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S)


def test_the_quickstart_shows_a_record_and_leaves_its_file_each_time(checkout):
    paths = set()
    for _ in range(2):
        result = quickstart_once(checkout)
        assert result.returncode == 0, result.stderr
        assert "[[12], [51], [9], [3]]" in result.stdout
        paths.add(Path(result.stdout.splitlines()[-1].strip()))
    assert [record["token_ids"] for record in records.read(sorted(paths))] == [[12, 51, 9, 3]] * 2


def test_the_quickstart_keeps_serving_and_takes_its_server_with_it(checkout):
    output = checkout / "output"
    with output.open("w") as file:
        quickstart = subprocess.Popen([checkout / "deploy/quickstart"], stdout=file)
    try:
        port = wait_until(lambda: re.search(r"events at \S+:(\d+)", output.read_text()), "a port")[
            1
        ]
        socket.create_connection(("127.0.0.1", int(port))).close()
    finally:
        quickstart.terminate()
    assert quickstart.wait(PATIENCE_S) == 0
    assert quickstart_once(checkout).returncode == 0  # so data_dir is no longer locked


def test_the_quickstart_does_not_post_to_another_server_on_its_port(checkout, serve):
    other = serve(example_config())
    config = (ROOT / "config/seqd.yaml").read_text()
    config = (
        config.replace(":8470", f":{other.ports['http']}")
        .replace(":8471", ":0")
        .replace(":8472", ":0")
    )
    (checkout / "config/seqd.yaml").write_text(config)

    result = quickstart_once(checkout)
    assert result.returncode == 1
    assert "in use" in result.stderr
    assert other.drain("tokens") == []
