"""`import` and `infer` take the same files, and find the same events in them."""

import gzip
import os
import subprocess

import pytest

from harness.common import ROOT, SEQD, is_sanitized, seqd

CONFIG = "streams: {events: {session_key: session, steps: {word: string}}}"
JSON = '{"session": "a", "word": "café"}\n{"session": "a", "word": "thé"}\n'
CSV = "session,word\na,café\na,thé\n"


def run_both(folder, files, *operands):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    (folder / "seqd.yaml").write_text(CONFIG)
    operands = operands or tuple(files)
    return (
        seqd("import", "-c", "seqd.yaml", "--stream", "events", *operands, cwd=folder),
        seqd("infer", *operands, cwd=folder),
    )


@pytest.mark.parametrize(
    ("files", "operands"),
    [
        ({"a.NDJSON.gz": gzip.compress(JSON.encode("utf-16"))}, []),
        ({"a.csv": JSON.encode()}, []),
        ({"a.txt": CSV.encode("cp1252")}, []),
        ({"a": gzip.compress(CSV.encode("utf-16-be"))}, []),
        ({"a.csv": CSV.encode()}, ["a.csv", "./a.csv"]),
        ({"in/a.json": JSON.encode(), "in/.a.swp": b"\0", "in/_log": b"x"}, ["in", "in/a.json"]),
    ],
)
def test_both_find_the_same_events(tmp_path, files, operands):
    imported, inferred = run_both(tmp_path, files, *operands)
    assert "Read 2 events from 1 file" in imported.stdout, imported.stderr
    assert "1 session with 2 steps" in inferred.stdout, inferred.stderr


@pytest.mark.parametrize(
    ("name", "word"), [("a.wav", "WAV"), ("a.tfrecord", "record"), ("a.jsonl", "a.jsonl:1")]
)
def test_an_extension_means_the_same_to_both(tmp_path, name, word):
    for done in run_both(tmp_path, {name: CSV.encode()}):
        assert done.returncode == 1
        assert word in done.stderr


def test_both_refuse_a_folder_without_files(tmp_path):
    (tmp_path / "empty").mkdir()
    for done in run_both(tmp_path, {"a.csv": CSV.encode()}, "a.csv", "empty"):
        assert done.returncode == 1
        assert "empty holds no files" in done.stderr


@pytest.mark.systems
@pytest.mark.skipif(os.geteuid() != 0, reason="chroot needs root")
def test_the_container_image_has_iconvs_converters(tmp_path):
    if is_sanitized():
        pytest.skip("the sanitizers need /proc")
    root = tmp_path / "root"
    subprocess.run([ROOT / "deploy/docker/make-root", SEQD, root], check=True)
    for encoding in ["cp1252", "utf-16-le", "utf-16-be"]:
        done = subprocess.run(
            ["chroot", "--userspec=65532", root, "/usr/bin/seqd", "infer", "-"],
            input="prénom\nx\n".encode(encoding),
            capture_output=True,
        )
        assert "prénom" in done.stdout.decode(), done.stderr
