"""`seqd replay`, and what an import does for it: days, the archive and the erase lock."""

import fcntl
import json
import os
import random
import re
import shutil
import subprocess
from collections import defaultdict
from datetime import UTC, datetime

import numpy as np
import pytest

from harness import records
from harness import server as server_module
from harness.common import PATIENCE_S, ROOT, SEQD, events, ndjson, sample, seqd, stream
from harness.guides import run_blocks
from harness.import_folder import SPEECH, Folder, wav
from harness.tcp import TcpClient, batch, chunk

DAY = 86400
ONE_SHARD = {"shards": 1}
TIMED = stream(order_by="t", output=ONE_SHARD, steps={"t": "timestamp"})
CSV = {"Content-Type": "text/csv"}


class Replays(Folder):
    """Where replays into stream `s` run."""

    def run(self, *arguments, **options):
        command = ["replay", "-c", "seqd.yaml", "--stream", "s"]
        return seqd(*command, *arguments, cwd=self.path, **options)


def make(kind, path):
    path.mkdir()
    return kind(path)


@pytest.fixture
def folder(tmp_path):
    return make(Replays, tmp_path / "replay")


@pytest.fixture
def source(tmp_path):
    return make(Folder, tmp_path / "import")


def iso(second):
    return datetime.fromtimestamp(second, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")


def line(second, event, index=0, rejected=False, **members):
    """A line of the archive or of the rejected folder, of an event that arrived at that second."""
    at = int(second * 10**6)
    head = {
        "order": at,
        "version": 2,
        "time": iso(second),
        "received_us": at,
        "index": index,
        **members,
    }
    if not rejected:
        return head | {"event": event}
    return head | {"reason": "range", "field": "n", "message": "no", "raw": json.dumps(event)}


def step(second, n, key="a", **members):
    return line(second, {"id": key, "n": n}, **members)


def archive(output_dir):
    """The lines of each day."""
    days = defaultdict(list)
    for path in records.files(output_dir / "_raw/s"):
        days[path.parent.name[3:]] += map(json.loads, records.decompress(path).splitlines())
    return dict(days)


def by_day(folder, name, under="s"):
    """The step feature of each record, in a list for each file."""
    files = folder.files(under)
    return [(path.parent.name[3:], [r[name] for r in records.read([path])]) for path in files]


def steps_by_key(found, key="id"):
    steps = defaultdict(list)
    for record in sorted(found, key=lambda record: (record["seqd_session"], record["seqd_part"])):
        names = sorted(record.steps)
        steps[record[key]] += zip(*(record.steps[name] for name in names), strict=True)
    return dict(steps)


def both_folders(server):
    return [server.output_dir / "_raw/s", server.data_dir / "rejected/s"]


# Days


def test_date_event_files_each_record_under_its_last_step(source):
    source.configure(TIMED | {"close": {"max_steps": 2}})
    times = {"a": [DAY, 5, 3 * DAY], "b": [-1], "c": [DAY + 9], "d": [3 * DAY + 1]}
    rows = [{"id": key, "t": iso(t)} for key, each in times.items() for t in each]
    source.load("--date", "event", source.write("in", rows))
    assert by_day(source, "id") == [
        ("1969-12-31", ["b"]),
        ("1970-01-02", ["a", "c"]),
        ("1970-01-04", ["a", "d"]),
    ]
    before = source.snapshot()
    assert "Added nothing" in source.load("--date", "event", "in")
    assert source.snapshot() == before


def test_date_event_makes_one_file_a_day_of_more_than_fits_in_memory(source):
    steps = TIMED["steps"] | {"text": "string"}
    source.configure(TIMED | {"steps": steps}, limits={"memory": "64MiB"})
    rows = [{"id": f"k{i}", "t": iso(i % 3 * DAY), "text": f"{i:05}" * 2000} for i in range(1500)]
    source.load("--date", "event", source.write("in", rows))
    found = [(day, sorted(texts)) for day, texts in by_day(source, "text")]
    assert found == [
        (f"1970-01-0{day + 1}", [[row["text"]] for row in rows[day::3]]) for day in range(3)
    ]


@pytest.mark.parametrize(
    ("settings", "cause"), [(stream(), "has no order_by"), (stream(order_by="n"), "n is not one")]
)
def test_date_event_needs_a_timestamp(source, folder, settings, cause):
    for each in (source, folder):
        each.configure(settings)
        assert cause in each.refuse("--date", "event", each.write("in", []), status=2)


def test_date_event_refuses_a_year_that_no_folder_can_have(source):
    source.configure(TIMED)
    name = source.write("in", [{"id": "a", "t": "0001-01-01T00:00:00Z"}])
    assert 'session "a" ends outside the years' in source.refuse("--date", "event", name)


def test_a_record_is_filed_under_its_last_arrival(folder):
    close = {"idle": "100h", "max_age": "100h", "max_steps": 2}
    folder.configure(stream(order_by="n", close=close, output=ONE_SHARD))
    arrivals = [(1, 1), (1, 3), (1, 4), (2, 5), (3, 2)]
    lines = [step(day * DAY + i, n) for i, (day, n) in enumerate(arrivals)]
    lines += [step(DAY, 9, "b"), line(2 * DAY, {"id": "b", "_end": True})]
    folder.load(folder.write("in", lines))
    assert by_day(folder, "n") == [
        ("1970-01-02", [[3, 4]]),
        ("1970-01-03", [[5], [9]]),
        ("1970-01-04", [[1, 2]]),
    ]


def test_a_window_is_filed_under_the_last_arrival_of_all_its_steps(folder):
    folder.configure(stream(order_by="n", window={"steps": 2, "stride": 1}, close={"gap": 5}))
    seconds = {1: DAY - 3, 2: DAY + 1, 3: DAY - 2, 4: DAY - 1}
    folder.load(folder.write("in", [step(second, n) for n, second in seconds.items()]))
    assert by_day(folder, "n") == [("1970-01-01", [[3, 4]]), ("1970-01-02", [[1, 2], [2, 3]])]


# Order, pauses and repeats


def test_lines_are_taken_in_their_order_of_arrival(folder):
    seen = {"type": "timestamp", "from": "_received"}
    folder.configure(stream(steps={"n": "int64", "seen": seen}))
    lines = [step(100 + n // 300, n, index=n % 300) for n in range(900)]
    random.Random(1).shuffle(lines)
    folder.write("b.ndjson.zst", records.zstd(ndjson(lines[:500])))
    folder.load(folder.write("node/a.ndjson", lines[500:]), "b.ndjson.zst")
    seen = [(100 + n // 300) * 10**6 for n in range(900)]
    assert folder.table("n", "seen") == [(list(range(900)), seen)]


def test_a_pause_longer_than_idle_ends_the_session(folder):
    folder.configure(stream(close={"idle": "10s"}))
    lines = [step(100, 1), step(110, 2), step(115, 7, "b"), step(120.5, 3)]
    folder.load(folder.write("in", lines))
    assert folder.table("n", "seqd_closed_by") == [([1, 2], "idle"), ([3], "eof"), ([7], "eof")]


def test_an_id_is_taken_once_and_only_by_a_line_that_is_accepted(folder):
    folder.configure(stream(steps={"n": {"type": "int64", "max": 9}}))
    lines = [
        *[step(1, 1, id="x-0", rejected=True), step(5, 1, id="x-0")],
        *[step(2, 99, id="y-0", rejected=True), step(3, 2, id="y-0")],
        *[step(4, 99, id="z-0"), step(6, 3, id="z-0", rejected=True)],
    ]
    summary = folder.load("--skip-bad", folder.write("in", lines))
    assert folder.table("n") == [([1, 2, 3],)]
    assert "dropped 1 duplicate" in summary
    assert "Ignored 2 bad lines" in summary


def test_a_copy_counts_once_and_a_repeat_adds_nothing(folder):
    lines = [step(1, 5), step(1, 5, index=1), step(2, "none", rejected=True)]
    inputs = [folder.write("one", lines), folder.write("two", lines)]
    assert "Set aside 1 rejected event" in folder.load(*inputs)
    assert folder.table("n") == [([5, 5],)]
    before = folder.snapshot()
    summary = folder.load("data/rejected/s", "two")
    assert "Left out 1 rejected event" in summary
    assert "Added nothing" in summary
    assert folder.snapshot() == before


def test_a_replay_archives_what_it_took_and_that_replays_alike(folder, tmp_path):
    settings = stream(archive=True, dedupe_by="n", skip={"bot": [True]})
    folder.configure(settings)
    skipped = line(9, {"id": "a", "n": 4, "bot": True})
    lines = [step(DAY + 1, 3), step(5, 1), step(6, 1), step(7, 2, rejected=True), skipped]
    assert "Archived 4 events" in folder.load(folder.write("in", lines))
    kept = archive(folder.output_dir)
    assert {day: [each["order"] // 10**6 for each in kept[day]] for day in kept} == {
        "1970-01-01": [5, 7, 9],
        "1970-01-02": [DAY + 1],
    }
    assert kept["1970-01-01"][1]["key"] == "a"
    assert "reason" not in kept["1970-01-01"][1]

    again = make(Replays, tmp_path / "again")
    again.configure(stream())
    again.load(folder.output_dir / "_raw", again.write("rejected.ndjson", lines[3:4]))
    assert again.table("n") == [([1, 2, 4],), ([3],)]


# Lines that are not taken


def test_rejected_and_broken_lines_are_counted(folder):
    lines = ndjson([step(1, 1), step(2, "none", rejected=True, id="x-0")])
    summary = folder.load(folder.write("in", lines + b"rubbish\n" + lines[:70]))
    assert re.search(r"Set aside 1 rejected event in \S+\n  the first: in:2: n: expected", summary)
    assert "Could not use 2 lines\n  the first: in:3: " in summary
    (kept,) = records.files(folder.path / "data/rejected/s")
    again = json.loads(kept.read_text())
    assert (again["order"], again["id"], again["reason"]) == (2 * 10**6, "x-0", "value")
    assert "cut:1: the last line is cut short" in folder.load(
        folder.write("cut", lines[:70]), folder.write("good", [step(1, 1)])
    )


def test_an_archived_event_is_lost_only_with_skip_bad(folder):
    name = folder.write("in", [step(1, 1), step(2, "none")])
    assert re.fullmatch(r"in:2: n: expected .*--skip-bad.*", folder.refuse(name))
    assert "Set aside 1 rejected event" in folder.load("--skip-bad", name)


def test_a_replay_with_no_good_line_fails(folder):
    name = folder.write("in", [step(2, "none", rejected=True)])
    assert "nothing was replayed: 1 still rejected" in folder.refuse(name)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-5],
        lambda data: b"",
        lambda data: b"x" + data[1:],
        lambda data: data[:99] + bytes([data[99] ^ 1]) + data[100:],
    ],
)
def test_a_damaged_archive_file_is_an_error(folder, damage):
    data = records.zstd(ndjson([step(n, n) for n in range(99)]))
    name = folder.write("a.ndjson.zst", damage(data))
    assert folder.refuse("--skip-bad", name).startswith("a.ndjson.zst: ")


def test_a_newer_line_is_an_error(folder):
    name = folder.write("in", [step(1, 1), step(2, 2) | {"version": 99}])
    assert re.match(r"in:2: .*newer", folder.refuse("--skip-bad", name))


def test_the_wrong_command_names_the_right_one(source, folder):
    assert "`seqd import`" in folder.refuse(folder.write("in.ndjson", events("a", range(3))))
    assert "`seqd import`" in folder.refuse(folder.write("in.csv", b"id,n\na,1\n"))
    source.configure(stream(archive=True))
    source.load(source.write("in", events("a", range(3))))
    result = source.run("data/out/_raw/s")
    assert (result.returncode, "`seqd replay`" in result.stderr) == (1, True)


def test_the_streams_of_a_folder_are_not_mixed(folder):
    (folder.path / "rejected").mkdir()
    folder.write("rejected/other/a.ndjson", [step(1, 1)])
    assert "has no folder s" in folder.refuse("rejected")
    folder.write("rejected/s/a.ndjson", [step(2, 2)])
    folder.load("rejected")
    assert folder.table("n") == [([2],)]


# What an import archives


def test_an_import_archives_in_the_order_of_its_input(source, folder):
    settings = stream(dedupe_by="n", skip={"n": [7]}, steps={"n": {"type": "int64", "min": 0}})
    source.configure(settings | {"archive": True})
    numbers = [*range(9), -1, 3, *range(9, 4000)]
    rows = "".join(f"a,{n},{2 * n}\n" for n in numbers).encode()
    source.write("new.csv", b"id,n,twice\n" + rows)
    source.write("old.ndjson", [{"id": "a", "n": 4000, "twice": 8000}])
    os.utime(source.path / "new.csv", (0, DAY + 1))
    os.utime(source.path / "old.ndjson", (0, DAY - 1))
    assert "Archived 4001 events" in source.load("--skip-bad", "new.csv", "old.ndjson")
    before = source.snapshot()
    os.utime(source.path / "new.csv", (0, 9 * DAY))
    assert "Added nothing" in source.load("--skip-bad", "new.csv", "old.ndjson")
    assert source.snapshot() == before

    folder.configure(stream(steps={"twice": "int64"}, close={"max_steps": 9999}))
    folder.load(source.path / "data/rejected", source.output_dir / "_raw")
    assert folder.table("twice") == [([2 * n for n in [*range(9), -1, *range(9, 4001)]],)]


def test_an_event_is_archived_if_any_of_its_steps_is_new(source):
    source.configure(stream(archive=True, steps_at="e", dedupe_by="n"))
    lists = [[1, 2], [2, 3], [3, 1]]
    source.load(source.write("in", [{"id": "a", "e": [{"n": n} for n in ns]} for ns in lists]))
    (lines,) = archive(source.output_dir).values()
    assert [[each["n"] for each in line["event"]["e"]] for line in lines] == lists[:2]


def test_imported_audio_replays_with_what_its_name_gave(source, folder):
    context = {"label": "int64"}
    source.configure(SPEECH | {"archive": True, "context": context})
    source.write("7_ada.wav", wav(np.arange(150001) % 999))
    source.write("8_bo.wav", wav([1, 2, 3]))
    source.load("--name-fields", "{label}_{speaker}", "7_ada.wav", "8_bo.wav")
    folder.configure(SPEECH | {"archive": True, "context": context | {"speaker": "string"}})
    assert "Archived 2 events" in folder.load(source.output_dir / "_raw/s")
    assert set(folder.table("id", "label", "speaker")) == {("7_ada", 7, "ada"), ("8_bo", 8, "bo")}
    assert steps_by_key(folder.records()) == steps_by_key(source.records())
    assert all("name_fields" in each for day in archive(folder.output_dir).values() for each in day)


# The erase lock


@pytest.mark.parametrize("locked", ["data/out", "old"])
def test_a_replay_waits_for_an_erase_before_it_reads(folder, locked):
    for name in ("old/_raw/s", f"{locked}/_tmp"):
        (folder.path / name).mkdir(parents=True)
    folder.write("old/_raw/s/a.ndjson", [step(1, 1, "erased")])
    command = [SEQD, "replay", "-c", "seqd.yaml", "--stream", "s", "old/_raw/s"]
    with (folder.path / locked / "_tmp/erase.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        process = subprocess.Popen(command, cwd=folder.path, stderr=subprocess.PIPE, text=True)
        assert "waiting for `seqd erase`" in process.stderr.readline()
        (folder.path / "old/_raw/s/a.ndjson").unlink()
        folder.write("old/_raw/s/b.ndjson", [step(2, 2)])
    assert (process.communicate(timeout=PATIENCE_S)[1], process.returncode) == ("", 0)
    assert folder.table("id") == [("a",)]
    assert [path.name for path in (folder.output_dir / "_tmp").iterdir()] == ["erase.lock"]


def test_an_import_holds_the_lock_while_it_reads(source):
    command = [SEQD, "import", "-c", "seqd.yaml", "--stream", "s", "-"]
    with subprocess.Popen(command, cwd=source.path, stdin=subprocess.PIPE) as process:
        process.stdin.write(ndjson(events("a", range(20000))))  # more than a pipe holds
        with (source.output_dir / "_tmp/erase.lock").open() as lock, pytest.raises(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    assert process.returncode == 0


# What a server wrote


def assert_replays_alike(server, folder, settings):
    served = server.drain()
    folder.configure(settings)
    folder.load(server.output_dir / "_raw/s")
    assert served
    assert steps_by_key(folder.records()) == steps_by_key(served)


def test_pcm_goes_on_across_requests_and_within_grace(serve, folder):
    settings = SPEECH | {"archive": True, "context": {}, "close": {"grace": "1m"}}
    server = serve(settings)
    dice = random.Random(2)
    for i in range(12):
        path = f"/v1/streams/s/sessions/k{i % 2}/audio" + ("?end=true" if i == 6 else "")
        reply = server.post(dice.randbytes(dice.randrange(1, 99)), path)
        assert (reply.status, reply.json["rejected"]) == (200, 0), reply.body
    assert_replays_alike(server, folder, settings)


def test_windows_and_held_values_replay_alike(serve, folder):
    steps = {"t": "int64", "x": "int64", "mode": {"type": "string", "hold": True, "default": ""}}
    window = {"steps": 4, "stride": 2}
    settings = stream(archive=True, order_by="t", steps=steps, window=window, close={"gap": 5})
    server = serve(settings)
    for t in range(0, 40, 2):
        change = [{"id": f"k{t % 3}", "t": t - 1, "mode": f"m{t}"}] if t % 5 == 0 else []
        server.send(ndjson([*change, *({"id": f"k{k}", "t": t, "x": t * k} for k in range(3))]))
    assert_replays_alike(server, folder, settings)


def test_chunks_replay_alike_with_their_skipped_repeated_and_rejected_steps(serve, folder):
    steps = {"n": {"type": "int64", "max": 90}, "at": {"type": "timestamp", "from": "_received"}}
    settings = stream(archive=True, steps=steps, dedupe_by="n", skip={"bot": [1]})
    server = serve(settings)
    dice = random.Random(3)
    with TcpClient(server) as client:
        for serial in range(1, 30):
            columns = {"n": dice.choices(range(99), k=3), "bot": dice.choices([0, 0, 1], k=3)}
            sent = batch(serial, chunk(f"k{serial % 3}", 3, end=serial == 9, **columns))
            assert client.call(sent).accepted == client.call(sent).accepted
    assert_replays_alike(server, folder, settings)


def test_a_key_that_held_a_token_is_not_replayed_as_asterisks(serve, folder):
    token, masked = "wk7f3a9c1e5b2d", "4111************"
    settings = stream(archive=True, tokens=[token])
    server = serve(settings)
    sent = [*events(masked, [1]), *events(f"u-{token}", [2])]
    assert server.post(sent, headers={"Authorization": f"Bearer {token}"}).outcome == (200, 1, 1)
    server.drain()
    server.stop()
    folder.configure(settings)
    assert "the session key held a token" in folder.load(*both_folders(server))
    assert folder.table("id", "n") == [(masked, [1])]


def test_the_rejected_lines_of_the_first_release_replay(
    serve, folder, release, monkeypatch, tmp_path
):
    monkeypatch.setattr(server_module, "SEQD", release)
    server = serve(stream(steps={"n": {"type": "int64", "max": 9}}))
    numbers = [30, 30, 1, *range(29, 10, -1)]
    server.post(ndjson(events("a", numbers)))
    server.post(b"id,n\nb,77\n", headers=CSV)
    server.stop()
    assert "version" not in server.rejected()[0]

    folder.configure(stream(archive=True))
    assert "Could not use 1 line" in folder.load(server.data_dir / "rejected/s")
    expected = [([n for n in numbers if n > 9],)]
    assert folder.table("n") == expected
    again = make(Replays, tmp_path / "again")
    again.load(server.data_dir / "rejected/s", folder.output_dir / "_raw/s")
    assert again.table("n") == expected


def test_real_clicks_come_back_whole_after_kills_and_a_bad_config(serve, source, folder):
    path = sample("clicks/diginetica-sample_train-item-views.csv")
    header, *rows = path.read_text().splitlines()
    header, rows = header + ";row", [f"{row};{i}" for i, row in enumerate(rows)]
    steps = {"timeframe": "int64", "item_id": "int64"}
    correct = {"session_key": "session_id", "order_by": "timeframe", "dedupe_by": "row"}
    correct["steps"] = steps | {"eventdate": "string"}
    wrong = {"session_key": "session_id", "order_by": "timeframe", "archive": True}
    wrong["steps"] = steps | {"item_id": {"type": "int64", "max": 100000}}
    server = serve(wrong)

    def body(some):
        return "\n".join([header, *some, ""]).encode()

    for number, start in enumerate(range(0, len(rows), 400)):
        request = body(rows[start : start + 400])
        headers = CSV | {"Idempotency-Key": f"request-{number}"}
        assert server.post(request, headers=headers).status == 200
        if number % 7 == 3:
            server.kill()
            server.start()
            assert server.post(request, headers=headers).status == 200
        if number == 12:
            # As a crash of the machine may.
            shutil.rmtree(server.data_dir / "rejected/s")
    refused = [row for row in rows if int(row.split(";")[2]) > 100000]
    assert len(refused) > 1000
    for start in range(0, len(refused), 400):
        some = refused[start : start + 400]
        assert server.post(body(some), headers=CSV).json["rejected"] == len(some)
    server.flush(close_all=True)
    server.stop()

    source.configure(correct)
    source.load(source.write("clicks.csv", body(rows)))
    folder.configure(correct)
    assert "Could not use" not in folder.load(*both_folders(server))
    replayed, imported = (
        steps_by_key(each.records("session_id"), "session_id") for each in (folder, source)
    )
    assert sum(map(len, imported.values())) == len(rows)
    assert replayed == imported


def test_the_guides_run_as_written(tmp_path):
    page = (ROOT / "docs/replay.md").read_text()
    output = run_blocks(page, tmp_path)
    shown = re.findall(r"^```text\n(Read .*?)^```$", page, re.MULTILINE | re.DOTALL)
    assert len(shown) == 2
    assert all(summary in output for summary in shown), output
    mended = records.read(records.files(tmp_path / "mended/clicks"))
    assert [(each["item"], each["price"]) for each in mended] == [
        ([12, 151], [2.5, 8]),
        ([40], [0]),
    ]
