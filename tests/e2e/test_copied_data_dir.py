"""A copy of a data_dir has the original's identity, so only one of them may use the output_dir."""

import shutil

import pytest

from harness.common import events, seqd, stream, wait_until
from harness.server import Server


@pytest.fixture
def pair(serve, tmp_path):
    """A running server with an open session, and a copy that was made while it was stopped."""
    places = {"output_dir": str(tmp_path / "out")}
    original = serve(stream(), **places)
    original.send(events("open", [1]))
    original.stop()
    copy = Server(tmp_path)
    copy.configure(stream(), **places)
    shutil.copytree(original.data_dir, copy.data_dir)
    original.start()
    yield original, copy
    if copy.process:
        copy.stop()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def steps(server):
    return sorted(record["n"] for record in server.records())


def assert_is_refused(server, command="serve"):
    before = contents(server.data_dir)
    result = seqd(command, "-c", server.config, cwd=server.folder)
    assert result.returncode == 1
    assert "identity of its own" in result.stderr
    assert contents(server.data_dir) == before


@pytest.mark.parametrize("command", ["serve", "salvage"])
def test_a_copy_is_refused_and_starts_with_an_empty_data_dir(pair, command):
    original, copy = pair
    original.send(events("drafted", [2], end=True))
    original.wait_for_metric("seqd_records_written_total", 1)
    assert_is_refused(copy, command)

    copy.data_dir.rename(copy.folder / "aside")
    copy.start()
    copy.send(events("new", [3]))
    copy.flush(close_all=True)
    original.flush(close_all=True)
    assert steps(original) == [[1], [2], [3]]


@pytest.mark.parametrize("stop", ["kill", "stop"])
def test_a_copy_starts_once_the_original_is_gone(pair, stop):
    original, copy = pair
    getattr(original, stop)()
    copy.start()
    assert_is_refused(original)
    copy.flush(close_all=True)
    assert steps(copy) == [[1]]


def test_a_copy_with_an_output_dir_of_its_own_starts(pair):
    _, copy = pair
    copy.configure(stream())
    copy.start()
    assert [record["n"] for record in copy.drain()] == [[1]]


def test_the_lock_is_taken_again_after_output_dir_was_emptied(pair):
    original, copy = pair
    shutil.rmtree(original.output_dir / "_tmp")
    original.send(events("next", [2], end=True))
    wait_until(lambda: "accepting events again" in original.log(), "the output to be reopened")
    assert_is_refused(copy)


def test_a_copy_that_has_accepted_events_is_drained_as_the_manual_says(pair):
    original, copy = pair
    original.stop()
    copy.start()
    copy.send(events("copy", [2]))
    copy.stop()
    original.start()
    original.send(events("original", [3]) + events("drafted", [4], end=True))
    assert_is_refused(copy)

    original.stop()
    copy.start()
    copy.flush(close_all=True)
    copy.stop()
    original.start()
    original.flush(close_all=True)
    assert steps(original) == [[1], [1], [2], [3], [4]]
    twice = [record for record in original.records() if record["n"] == [1]]
    assert len({(record["seqd_session"], record["seqd_part"]) for record in twice}) == 1


def test_a_copy_leaves_the_files_of_a_crashed_original(pair):
    original, copy = pair
    original.send(events("drafted", [2], end=True))
    original.wait_for_metric("seqd_records_written_total", 1)
    original.kill()
    drafts = contents(original.output_dir / "_tmp")
    for warns in (True, False):
        copy.start()
        copy.send(events("copy", [3], end=True))
        copy.stop()
        assert ("they are left there" in copy.log()) == warns
        assert contents(original.output_dir / "_tmp") == drafts

    original.start()
    original.flush(close_all=True)
    assert "they are left there" not in original.log()
    assert steps(original) == [[1], [2], [3], [3]]
