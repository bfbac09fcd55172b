"""seqd erase: keys as people give them, and the odd places that a key's bytes get to."""

import base64
import json
import shutil
from urllib.parse import quote

import pytest

from harness import records
from harness.common import events, seqd, stream, wait_until
from harness.disks import FailingDisk
from harness.erasing import assert_adds_up, erase, holders, items, snapshot
from harness.imports import run_import

KEY = "visitor-1"
INT64 = stream(context={"id": "int64"})


def keys_left(folder):
    return sorted(each["id"] for each in records.read(records.files(folder / "data/out/s")))


def import_keys(folder, keys, settings=None):
    run_import(
        folder, settings or stream(output={"shards": 1}), [{"id": key, "n": 1} for key in keys]
    )


@pytest.mark.parametrize(
    "saved",
    [
        "a\né b".encode(),
        "\ufeffa\r\n\r\né b\r\n  \r\n".encode(),
        "a\ré b\r\x1a".encode(),
        "a\r\né b\r\n".encode("utf-16"),
        "a\né b\n".encode("utf-16-be"),
        '"ID"\n"a"\n\ufeff"é b"\na\n'.encode(),
    ],
)
def test_a_keys_file_as_people_save_it(tmp_path, saved):
    import_keys(tmp_path, ["a", "é b", "ab", "ID"])
    (tmp_path / "keys").write_bytes(saved)
    assert "2 given, 2 found" in erase(tmp_path, "--keys", "keys").stdout
    assert keys_left(tmp_path) == ["ID", "ab"]


def test_odd_keys_go_in_quotes_or_on_the_command_line(tmp_path):
    import_keys(tmp_path, ['a,"b"', " c ", "d\ne", "c"])
    erase(tmp_path, "--keys", "-", "--key", "d\ne", input='"a,""b"""\n" c "\n')
    assert keys_left(tmp_path) == ["c"]


def test_an_int64_key_is_its_number(tmp_path):
    import_keys(tmp_path, [7, -8, 70, 2**63 - 1, 9], INT64)
    erase(tmp_path, "--key", "007", "--key=-8", "--keys", "-", input=f" {2**63 - 1} \n9.0\n")
    assert keys_left(tmp_path) == [70]


@pytest.mark.parametrize(
    ("settings", "line", "fault"),
    [
        (None, b"secret ", "white space"),
        (None, "secret\u00a0".encode(), "white space"),
        (None, b"secret,2030-01-01", "one key a line"),
        (None, b'"secret","b"', "one key between double quotes"),
        (None, b'"secret\\u00e9"', "backslash"),
        (None, b"\x1b[31msecret", "control character"),
        (None, b"'secret'", "bare key"),
        (None, b"secret\xe9", "UTF-8"),
        (None, b"secret" * 50, "1 to 256 bytes"),
        (INT64, b"secret", "int64"),
        (INT64, b"1.23457E+11", "plain digits"),
        (INT64, b"1.000", "plain digits"),
        (INT64, b"9223372036854775808", "int64"),
    ],
)
def test_a_line_that_could_be_misread_stops_it(tmp_path, settings, line, fault):
    import_keys(tmp_path, ["1"], settings)
    (tmp_path / "keys").write_bytes(b"1\r\n\r\n" + line + b"\r\n")
    done = erase(tmp_path, "--keys", "keys", status=2)
    assert "keys:3: " in done.stderr
    assert fault in done.stderr
    assert "secret" not in done.stderr
    assert len(keys_left(tmp_path)) == 1


def test_a_key_that_no_file_holds_is_warned_of(tmp_path):
    import_keys(tmp_path, ["a", "b", "\u00e9"])
    assert erase(tmp_path, "--key", "a").stderr == ""
    warning = erase(tmp_path, "--key", "b", "--key", "e\u0301").stderr
    assert "no file held 1 of the 2 keys, of which the first is number 2" in warning


def test_no_keys_or_no_output_dir_is_no_success(tmp_path):
    import_keys(tmp_path, ["a"])
    assert "no key" in erase(tmp_path, "--keys", "-", input="\n", status=2).stderr
    shutil.rmtree(tmp_path / "data/out")
    assert "output_dir" in erase(tmp_path, "--key", "a", status=1).stderr


def old_line(raw, **more):
    """A rejected line as 0.1.0 wrote it."""
    line = {"time": "2026-01-01T00:00:42.000Z", "reason": "json", "field": "", "message": "m"}
    return json.dumps(line | {"raw": raw} | more, separators=(",", ":")).encode() + b"\n"


def spellings(key):
    event = json.dumps({"id": key})
    packed = base64.b64encode(event.encode()).decode()
    sized = bytes([len(key.encode())]) + key.encode()
    return [
        old_line(json.dumps({"id": key}, ensure_ascii=False)),
        old_line(event),
        old_line(json.dumps({"body": event})),
        old_line(json.dumps({"data": packed}).replace("/", "\\/")),
        old_line(f"key={quote(key, safe='')}&n=1"),
        old_line(f'1,"{key.replace(chr(34), 2 * chr(34))}",2'),
        old_line("?", raw_base64=base64.b64encode(b"\xff" + event.encode()).decode()),
        old_line("?", raw_base64=base64.b64encode(b"\xff" * 12 + sized + b"B").decode()),
        b"\0\0\0" + old_line(event)[30:],
    ]


@pytest.mark.parametrize("key", [KEY, 'é/"😀" 1', "42"])
def test_a_rejected_line_with_no_key_goes_if_it_has_the_text_of_one(tmp_path, key):
    import_keys(tmp_path, ["a"])
    folder = tmp_path / "data/rejected/s"
    folder.mkdir(parents=True)
    has_its_own = json.dumps({"order": 1, "version": 2, "key": "b", "raw": key}).encode() + b"\n"
    kept = [*spellings(key + "2"), has_its_own]
    cut = old_line(json.dumps({"id": key, "more": 1}))[:-9]
    (folder / "1.ndjson").write_bytes(b"".join([*spellings(key), *kept, cut]))
    (folder / "2.ndjson").write_bytes(b'{"order":1,"version":2,"key":' + json.dumps(key).encode())
    (folder / "import-1.ndjson.new").write_bytes(cut)
    erase(tmp_path, "--key", key)
    assert records.files(folder) == [folder / "1.ndjson"]
    assert items(folder / "1.ndjson") == kept


def test_rejected_events_of_any_form_are_found(server):
    csv = {"Content-Type": "text/csv"}
    server.post(f'{{"id": "{KEY}", "n": \n{{"id": "kept", "n": \n'.encode())
    server.post(b'{"n": "\xff", "id": "' + KEY.encode() + b'"}')
    server.post(f'id,n\nswallower,"1\n{KEY},2"\n{KEY},x\n'.encode(), headers=csv)
    server.post([{"n": "sent-by-url"}], f"/v1/streams/s/sessions/{KEY}/events")
    wait_until(lambda: len(server.rejected()) == 6, "the rejected lines")
    erase(server.folder, "--key", KEY)
    (line,) = server.rejected()
    assert "kept" in line["raw"]
    server.post([{"id": "later", "n": "x"}])
    wait_until(lambda: len(server.rejected()) == 2, "a later line")


def test_a_link_to_a_days_folder_does_not_confuse_it(tmp_path):
    import_keys(tmp_path, [KEY])
    (day,) = (tmp_path / "data/out/s").iterdir()
    day.with_name("current").symlink_to(day.name)
    erase(tmp_path, "--key", KEY)
    assert_adds_up(tmp_path / "data/out")


def assert_refused(folder, *texts):
    def state():
        return {path: data for path, data in snapshot(folder).items() if path.suffix != ".lock"}

    before = state()
    for flags in [], ["--dry-run"]:
        message = erase(folder, "--key", KEY, *flags, status=1).stderr
        for text in *texts, "nothing was erased":
            assert str(text) in message
    assert state() == before


def test_a_damaged_or_foreign_file_stops_it_before_any_change(tmp_path):
    import_keys(tmp_path, [KEY, "z"])
    (path,) = records.files(tmp_path / "data/out/s")
    whole = path.read_bytes()
    (another,) = records.files(
        run_import(tmp_path / "b", stream(session_key="k"), [{"k": 1, "n": 1}])
    )
    for name, data, fault in [
        ("out/s/_old/notes.txt", b"some notes on " + KEY.encode(), "damaged or not"),
        ("out/_incomplete/s/cut.tfrecord", whole[:-1], "cut short"),
        ("out/s/other.tfrecord", another.read_bytes(), "this stream's key"),
        ("out/_raw/s/a.ndjson.zst", records.zstd(b'{"order":1,"ke'), "whole JSON object"),
        ("out/_raw/s/b.ndjson.zst", records.zstd(b'{"order":1,"version":99}\n'), "newer seqd"),
        ("out/_meta/s/manifest/x.jsonl", b"{}\n", "Mend that manifest"),
        ("rejected/s/saved.tar", b"?", "not a readable file of rejected lines"),
    ]:
        odd = tmp_path / "data" / name
        odd.parent.mkdir(parents=True, exist_ok=True)
        odd.write_bytes(data)
        assert_refused(tmp_path, name, fault)
        odd.unlink()
    path.write_bytes(whole * 2)
    assert_refused(tmp_path, "not as its manifest lists it")
    path.unlink()
    (tmp_path / "elsewhere").write_bytes(whole)
    path.symlink_to(tmp_path / "elsewhere")
    assert_refused(tmp_path, "symbolic link")


def test_what_it_cannot_reach_in_output_dir_is_named(tmp_path):
    import_keys(tmp_path, [KEY])
    out = tmp_path / "data/out"
    shutil.copytree(out / "s", out / "s.bak")
    shutil.copytree(out / "s", out / "_served/s")
    (tmp_path / "link").hardlink_to(records.files(out / "s")[0])
    unreached = erase(tmp_path, "--key", KEY).stdout.partition("Out of reach")[2]
    assert "s.bak" in unreached
    assert "hard links" in unreached
    assert holders(out, KEY) == records.files(out / "s.bak")


def test_a_dead_imports_folder_is_removed(tmp_path):
    import_keys(tmp_path, [KEY])
    work = tmp_path / "data/out/_tmp/import-0123456789abcdef"
    work.mkdir()
    shutil.copy(records.files(tmp_path / "data/out/s")[0], work / "1")
    assert work.name in erase(tmp_path, "--key", KEY).stdout
    assert holders(tmp_path / "data", KEY) == []


@pytest.mark.parametrize("place", ["rejected/s", "rejected/_mqtt"])
def test_a_second_run_repeats_the_sync_of_a_removal(tmp_path, place):
    import_keys(tmp_path, ["a"])
    folder, disk = tmp_path / "data" / place, FailingDisk(tmp_path)
    folder.mkdir(parents=True)
    (folder / "1.ndjson").write_bytes(old_line(json.dumps({"id": KEY})))
    with disk.fault("folder_sync", folder):
        for _ in range(2):
            done = erase(tmp_path, "--key", KEY, status=1, environment=disk.environment)
            assert "cannot sync" in done.stderr
            assert records.files(folder) == []
    erase(tmp_path, "--key", KEY)


def test_another_writers_unpublished_files_stop_it_until_they_are_published(serve, tmp_path):
    settings = stream(steps={"n": "string"})
    first, second = (serve(settings, output_dir=str(tmp_path / "out")) for _ in range(2))
    second.send(events(KEY, ["1"], end=True))
    # Records reach a temp file only when there are enough of them.
    for n in range(40):
        second.send(events(f"large-{n}", ["x" * 100_000], end=True))
    wait_until(lambda: holders(tmp_path / "out/_tmp", KEY), "the record to reach its temp file")
    second.kill()
    first.stop()
    assert_refused(first.folder, "another writer's", "hold one of the keys", "/v1/flush")
    second.start()
    second.flush()
    assert "run this command with its config" in erase(first.folder, "--key", KEY).stdout
    assert holders(tmp_path / "out", KEY) == []
    erase(second.folder, "--key", KEY)
    assert holders(second.data_dir, KEY) == []
    assert len(second.drain()) == 40


def damage(path, needle):
    path.write_bytes(path.read_bytes().replace(needle, needle.upper(), 1))


def test_salvaged_records_are_cleaned_once_salvages_copies_are_gone(server):
    server.send(events("victim", [1], end=True))
    server.send(events(KEY, [2], end=True) + events("other", [3], end=True))
    server.flush()
    server.kill()
    damage(min(server.data_dir.glob("log/*.log")), b"victim")
    assert seqd("salvage", "-c", server.config, cwd=server.folder).returncode == 0
    (copies,), (salvaged,) = (
        server.data_dir.glob("damaged-*"),
        server.output_dir.glob("_salvaged/*"),
    )
    assert holders(salvaged, KEY)
    assert_refused(server.folder, copies.name, "delete the folder")
    shutil.rmtree(copies)
    (salvaged / "_drafts").mkdir()
    shutil.copy(holders(salvaged, KEY)[0], salvaged / "_drafts/3")
    assert_refused(server.folder, "_drafts", "delete the folder")
    shutil.rmtree(salvaged / "_drafts")

    erase(server.folder, "--key", KEY)
    assert holders(server.data_dir, KEY) == []
    assert holders(salvaged, "other")
    assert_adds_up(salvaged)
    assert_adds_up(server.output_dir)


def test_a_config_that_names_another_key_stops_it(tmp_path):
    """The records would be found by that feature, but the archive's lines would not."""
    rows = [{"id": "visit", "who": KEY, "n": 1}]
    run_import(tmp_path, stream(context={"who": "string"}, archive=True), rows)
    changed = stream(session_key="who", context={"id": "string"}, archive=True)
    (tmp_path / "seqd.yaml").write_text(json.dumps({"data_dir": "data", "streams": {"s": changed}}))
    before = snapshot(tmp_path / "data")
    assert "session_key: this is who" in erase(tmp_path, "--key", KEY, status=2).stderr
    assert snapshot(tmp_path / "data") == before
