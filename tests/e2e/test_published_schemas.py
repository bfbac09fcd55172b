"""Imports and servers that share an output_dir agree on what a version means."""

import json

import pytest

from harness import records
from harness.common import ndjson, seqd, stream
from harness.reloading import contents

AS_TEXT = stream(steps={"n": "string"})
REFUSAL = (
    "seqd.yaml: streams.s.steps.n: the type is string, but was int64 in version 1; "
    "change it back, or give the feature a new name\n"
)


def second_version():
    return stream(version=2, steps={"n": "int64", "m": {"type": "int64", "default": 0}})


@pytest.fixture
def run(tmp_path):
    """Runs a command, with these settings for stream `s`."""

    def run(command, settings, number=1):
        streams = {"s": settings}
        (tmp_path / "seqd.yaml").write_text(json.dumps({"streams": streams}))
        (tmp_path / "in.ndjson").write_bytes(ndjson([{"id": "a", "n": number}]))
        operands = ["--stream", "s", "in.ndjson"] if command == "import" else []
        return seqd(command, "-c", "seqd.yaml", *operands, cwd=tmp_path)

    return run


@pytest.mark.parametrize("command", ["import", "check", "serve"])
def test_a_version_that_an_import_published_cannot_change(run, tmp_path, command):
    assert run("import", stream()).returncode == 0
    before = contents(tmp_path / "data/out/s")
    result = run(command, AS_TEXT, "x")
    assert (result.returncode, result.stderr) == (2, REFUSAL)
    assert contents(tmp_path / "data/out/s") == before


def test_an_import_may_use_any_published_version_but_no_unknown_earlier_one(run, tmp_path):
    assert run("import", second_version()).returncode == 0
    result = run("import", stream())
    assert result.returncode == 2
    assert "this is 1, but version 2 has been used" in result.stderr

    assert run("import", second_version() | {"version": 3}, 2).returncode == 0
    assert run("import", second_version(), 3).returncode == 0
    found = records.read(records.files(tmp_path / "data/out/s"))
    assert sorted(record["n"] for record in found) == [[1], [2], [3]]


def test_a_server_keeps_the_version_that_it_has_run(serve):
    """0.1.0 let an import publish another meaning of it. That must not lock sessions in."""
    server = serve(AS_TEXT)
    server.send([{"id": "a", "n": "x"}])
    server.stop()
    schema = server.output_dir / "_meta/s/schemas/v1.yaml"
    schema.parent.mkdir(parents=True, exist_ok=True)
    schema.write_text(json.dumps(stream()))

    server.start()
    assert [record["n"] for record in server.drain()] == [["x"]]
    arguments = ["import", "-c", "seqd.yaml", "--stream", "s", "-"]
    result = seqd(*arguments, cwd=server.folder, input='{"id": "b", "n": "y"}')
    assert (result.returncode, result.stderr) == (2, REFUSAL)


def test_check_needs_no_access_to_the_output(run, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/out").touch()
    assert run("check", stream()).returncode == 0
