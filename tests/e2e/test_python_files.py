"""Which files `seqd.read` reads, what it makes of damaged ones, and what reading them costs."""

import datetime
import functools
import gzip
import http.server
import io
import re
import shutil
import socket
import sys
import threading

import fsspec
import pytest
from fsspec.implementations.local import LocalFileSystem

import seqd
from harness import records
from harness.common import PATIENCE_S, events, stream
from harness.imports import run_import
from harness.programs import run


def keys(path, **options):
    return sorted(seqd.read(path, **options).read_all()["id"].to_pylist())


def sessions(count, steps=2):
    return [event for key in range(count) for event in events(f"k{key:03}", range(steps))]


def one_file(tmp_path, compression="none", count=50):
    settings = stream(output={"shards": 1, "compression": compression})
    (file,) = records.files(run_import(tmp_path, settings, sessions(count)))
    return file


@pytest.fixture
def days(tmp_path):
    """A stream with the sessions "24" to "26", each on that day of December."""
    for day in ("24", "25", "26"):
        path = run_import(tmp_path, stream(), events(day, [1]))
        (newest,) = set(path.iterdir()) - set(path.glob("dt=2000-*"))
        newest.rename(path / f"dt=2000-12-{day}")
    return path


def test_a_folder_a_file_a_list_and_an_output_dir(days, monkeypatch):
    first, _, last = records.files(days)
    assert keys(days) == keys(f"{days}/") == keys(days.parent) == ["24", "25", "26"]
    assert keys(first) == keys(first.parent) == ["24"]
    assert seqd.read([last, first, first.parent]).read_all()["id"].to_pylist() == ["26", "24"]
    monkeypatch.chdir(first.parent)
    assert seqd.read(".").schema == seqd.read(days).schema


def test_since_and_until_are_both_included(days):
    assert keys(days, since="2000-12-25") == ["25", "26"]
    assert keys(days, until=datetime.date(2000, 12, 25)) == ["24", "25"]
    assert keys(records.files(days), since="2000-12-25", until="2000-12-25") == ["25"]


def test_a_split_has_its_own_keys(tmp_path):
    path = run_import(tmp_path, stream(output={"split": {"train": 50, "eval": 50}}), sessions(40))
    train, held_back = keys(path, split="train"), keys(path.parent, split="eval")
    assert train
    assert held_back
    assert sorted(train + held_back) == keys(path)


def test_links_are_followed_and_hidden_names_are_not_read(days, tmp_path):
    (days / "dt=2000-12-26").rename(tmp_path / "elsewhere")
    (days / "dt=2000-12-26").symlink_to(tmp_path / "elsewhere")
    (days / "_SUCCESS").write_text("done")
    (days / ".DS_Store").write_text("junk")
    assert keys(days) == ["24", "25", "26"]


def test_a_file_that_has_several_names_is_read_once(days):
    (days / "latest").symlink_to("dt=2000-12-26")
    assert keys([days, f"{days}/../s", f"{days.parent}//s"]) == ["24", "25", "26"]


def test_a_link_to_a_streams_folder_has_its_schema_and_manifest(tmp_path):
    settings = stream(steps={"n": "timestamp"})
    path = run_import(tmp_path, settings, events("a", [1766650000123]))
    (tmp_path / "link").symlink_to(path)
    assert seqd.read(tmp_path / "link").schema == seqd.read(path).schema
    records.files(path)[0].write_bytes(b"")
    with pytest.raises(ValueError, match="0 of the 1 records that the manifest lists"):
        keys(tmp_path / "link")


def test_a_day_above_the_output_dir_is_not_the_day_of_its_files(days, tmp_path):
    backup = shutil.copytree(days.parent, tmp_path / "dt=2001-01-01/out")
    assert keys(backup, until="2000-12-25") == ["24", "25"]


def test_an_empty_path_is_not_the_working_directory(days, monkeypatch):
    monkeypatch.chdir(days)
    with pytest.raises(FileNotFoundError, match="a path is empty"):
        seqd.read("")


def test_odd_characters_in_a_path_are_no_pattern(tmp_path):
    assert keys(run_import(tmp_path / "a [b]* é?", stream(), events("a", [1]))) == ["a"]


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"since": "2001-01-01"}, FileNotFoundError, "no record files in .* since 2001-01-01"),
        ({"since": "25.12.2000"}, ValueError, "since: expected a day"),
        ({"since": 20001225}, ValueError, "since: expected a day"),
        ({"until": datetime.datetime(2000, 12, 25, 12)}, ValueError, "until: expected a day"),
        ({"split": "train"}, FileNotFoundError, "s/train"),
        ({"columns": ["m"]}, ValueError, "no column 'm', only .*'n'"),
        ({"columns": "n"}, TypeError, "a list of names"),
        ({"batch_size": 0}, ValueError, "batch_size"),
    ],
)
def test_a_wrong_argument_is_refused_at_once(days, options, kind, message):
    with pytest.raises(kind, match=message):
        seqd.read(days, **options)


def test_columns_may_come_from_a_generator(days):
    assert keys(days, columns=(name for name in ["id"])) == ["24", "25", "26"]


def test_a_file_with_no_day_is_not_left_out_in_silence(days):
    shutil.copy(records.files(days)[0], days / "loose.tfrecord")
    with pytest.raises(ValueError, match=r"loose.tfrecord is in no dt= folder"):
        seqd.read(days, since="2000-12-25")


def test_two_streams_are_not_mixed(days):
    for folder in (days.parent, days.parent / "_meta"):
        shutil.copytree(folder / "s", folder / "t")
    with pytest.raises(ValueError, match="name the folder of one stream: s, t"):
        seqd.read(days.parent)
    with pytest.raises(ValueError, match="several streams"):
        seqd.read([days, days.parent / "t"])


def test_the_output_dirs_of_two_nodes_share_their_versions(tmp_path):
    newer = stream(version=2, steps={"n": "int64", "m": {"type": "int64", "default": 9}})
    one = run_import(tmp_path / "one", stream(), events("a", [1]))
    two = run_import(tmp_path / "two", newer, [{"id": "b", "n": 1, "m": 2}])
    assert seqd.read([one, two]).read_all()["m"].to_pylist() == [[9], [2]]
    other = run_import(tmp_path / "other", stream(steps={"n": "float"}), events("c", [1]))
    with pytest.raises(ValueError, match="give one version different features"):
        seqd.read([one, other])


def test_a_record_that_is_newer_than_its_schemas_is_refused(tmp_path):
    run_import(tmp_path, stream(), events("a", [1]))
    path = run_import(tmp_path, stream(version=2), events("b", [1]))
    (path.parent / "_meta/s/schemas/v2.yaml").unlink()
    with pytest.raises(ValueError, match="schema version 2, but the latest in _meta is 1"):
        keys(path)


@pytest.mark.parametrize(
    "text", [b"", b"[", b"\xff", b"steps: {n: int128}\nsession_key: id", b"steps: [n]"]
)
def test_a_schema_that_cannot_be_read_is_named(days, text):
    (days.parent / "_meta/s/schemas/v1.yaml").write_bytes(text)
    with pytest.raises(ValueError, match=r"v1.yaml is not a schema that this package can read"):
        seqd.read(days)


def test_urls_of_fsspec_have_their_schema_too(days, tmp_path):
    archive = shutil.make_archive(tmp_path / "out", "zip", days.parent)
    fsspec.filesystem("memory").put(str(days.parent), f"/{tmp_path.name}", recursive=True)
    expected = seqd.read(days, since="2000-12-25").read_all()
    for url in (f"file://{days}", f"memory://{tmp_path.name}/s", f"zip://s::{archive}"):
        assert seqd.read(url, since="2000-12-25").read_all().equals(expected)


def test_a_file_on_a_web_server_is_sought_on_no_other_host(tmp_path, monkeypatch):
    looked_up = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *_: looked_up.append(host) or [])
    file = one_file(tmp_path, "gzip")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=file.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            assert keys(f"http://127.0.0.1:{server.server_port}/{file.name}") == keys(file)
        finally:
            server.shutdown()
    assert looked_up == []


@pytest.mark.parametrize("compression", ["none", "gzip", "zstd"])
def test_a_file_that_is_cut_anywhere_is_refused_with_its_offset(tmp_path, compression):
    file = one_file(tmp_path, compression, count=3)
    whole = file.read_bytes()
    assert len(keys(file)) == 3
    for size in range(len(whole)):
        file.write_bytes(whole[:size])
        with pytest.raises(ValueError, match=rf"{re.escape(str(file))}: record \d at offset \d+"):
            keys(file)


def test_a_changed_byte_is_found_by_the_checksums(tmp_path):
    file = one_file(tmp_path, count=2)
    whole = file.read_bytes()
    second = len(records.unframe(whole)[0]) + 16
    for at in range(second, len(whole)):
        file.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(ValueError, match=rf"record 2 at offset {second}: the checksum"):
            keys(file)


def test_text_that_is_not_utf8_is_refused(tmp_path):
    path = run_import(tmp_path, stream(steps={"n": "bytes"}), [{"id": "a", "n": "/w=="}])
    schema = path.parent / "_meta/s/schemas/v1.yaml"
    schema.write_text(schema.read_text().replace('n: "bytes"', "n: string"))
    with pytest.raises(
        ValueError, match=r"offset 0: n: it is declared as a string, but is not UTF"
    ):
        keys(path)


def test_a_damaged_manifest_is_told_of_and_costs_no_record(tmp_path, caplog):
    file = one_file(tmp_path)
    (manifest,) = tmp_path.rglob("*.jsonl")
    manifest.write_text('{"file": ')
    assert len(keys(file)) == 50
    assert manifest.name in caplog.text


class Watched(LocalFileSystem):
    """Local files whose bytes come from `Watched.source`."""

    protocol = "watched"
    source = None

    @classmethod
    def _strip_protocol(cls, path):
        return path.removeprefix("watched://")

    def _open(self, path, mode="rb", **options):
        is_records = ".tfrecord" in path
        return Watched.source(path) if is_records else super()._open(path, mode, **options)


fsspec.register_implementation("watched", Watched)


def test_the_exception_of_a_failing_file_system_reaches_the_caller(tmp_path):
    class Failing(io.FileIO):
        def read(self, size):
            if self.tell() > 0:
                raise TimeoutError("the store is away")
            return super().read(size)

    Watched.source = Failing
    with pytest.raises(TimeoutError, match="the store is away"):
        keys(f"watched://{one_file(tmp_path)}")


def test_other_threads_run_while_records_are_parsed(tmp_path):
    """Nothing but a release of the GIL lets the other thread count between two reads."""
    file = one_file(tmp_path, "gzip")
    many = gzip.compress(gzip.decompress(file.read_bytes()) * 2000, 1)
    wanted, ran, chunks = threading.Event(), threading.Event(), []

    class Signalling(io.BytesIO):
        def read(self, size):
            chunks.append(ran.is_set())
            wanted.set()
            return super().read(1000)

    Watched.source = lambda _: Signalling(many)
    batches = seqd.read(f"watched://{file}", batch_size=10**6)
    other = threading.Thread(target=lambda: wanted.wait(PATIENCE_S) and ran.set())
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        batches.read_next_batch()
    finally:
        sys.setswitchinterval(interval)
        other.join()
    assert any(chunks)


PEAK = """
import re, sys, seqd
rows = sum(map(len, seqd.read(sys.argv[1])))
print(rows, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


@pytest.mark.parametrize("has_schema", [True, False])
def test_memory_does_not_grow_with_the_data(tmp_path, has_schema):
    settings = stream(steps={"n": {"type": "float", "shape": [50_000]}}, output={"shards": 1})
    (file,) = records.files(run_import(tmp_path, settings, [{"id": "a", "n": [0] * 50_000}]))
    frame = records.zstd(file.read_bytes() * 500)  # 100 MB
    path = (file.parent if has_schema else tmp_path) / "large.tfrecord.zst"
    peaks_kib = []
    for copies in (1, 8):
        path.write_bytes(frame * copies)
        rows, peak = run(sys.executable, "-c", PEAK, path).split()
        assert int(rows) == 500 * copies
        peaks_kib.append(int(peak))
    assert peaks_kib[1] < peaks_kib[0] + 50 * 1024
