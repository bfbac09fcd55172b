"""`seqd import`: files in, whole sessions out, and all of them or none."""

import csv
import gzip
import io
import json
import random
import re
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

from harness import records
from harness.common import (
    ROOT,
    SEQD,
    events,
    is_sanitized,
    ndjson,
    seqd,
    stream,
)
from harness.guides import run_blocks
from harness.import_folder import (
    COMMAND,
    MEASURE,
    NAME_FIELDS,
    SPEECH,
    Folder,
    samples_of,
    wav,
)

MIB = 1 << 20


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


# Formats

# More than is read at once, with text that looks like the places where JSON is divided.
ROWS = [{"id": f"k{n % 7}", "n": n, "text": f'é}}\n{{"{n}"],'} for n in range(4000)]


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


FORMS = {
    "lines": ndjson,
    "no last line end": lambda rows: ndjson(rows).strip(),
    "windows": lambda rows: b"\xef\xbb\xbf" + ndjson(rows).replace(b"\n", b"\r\n\r\n"),
    "joined files": lambda rows: b"".join(b"\xef\xbb\xbf" + ndjson([row]) for row in rows),
    "old mac": lambda rows: ndjson(rows).replace(b"\n", b"\r"),
    "utf-16": lambda rows: ndjson(rows).decode().encode("utf-16"),
    "one line": lambda rows: ndjson(rows).replace(b"\n", b""),
    "indented objects": lambda rows: "\n".join(json.dumps(r, indent=0) for r in rows).encode(),
    "array": lambda rows: json.dumps(rows, ensure_ascii=False).encode(),
    "indented array": lambda rows: json.dumps(rows, indent=2).encode(),
    "two arrays": lambda rows: ndjson([rows[:99], [], rows[99:]]),
    "csv": as_csv,
    "gzip": lambda rows: gzip.compress(ndjson(rows[:99])) + gzip.compress(ndjson(rows[99:])),
    "zstd csv": lambda rows: records.zstd(as_csv(rows)),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_content_tells_the_format(folder, form):
    folder.configure(stream(steps={"n": "int64", "text": "string"}))
    with (folder.path / folder.write("input", FORMS[form](ROWS))).open("rb") as file:
        folder.load("-", stdin=file)
    assert folder.table("id", "n", "text") == [
        (f"k{k}", [row["n"] for row in ROWS[k::7]], [row["text"] for row in ROWS[k::7]])
        for k in range(7)
    ]


def test_a_session_may_span_files_and_formats(folder):
    folder.write("in/1.csv", b"id,n\na,1\n")
    folder.write("in/2.json.gz", gzip.compress(b'[{"id": "a", "n": 2, "extra": 0}]'))
    folder.write("in/.DS_Store", b"\0\1")
    folder.write("in/_SUCCESS", b"done")
    assert folder.load("in", "-", input='{"id": "a", "n": 3}') == (
        "Read 3 events from 3 files; ignored 1 undeclared field\n"
        "Wrote 1 record (1 session, 3 steps) to 1 file in data/out/s\n"
    )
    assert folder.table("n", "seqd_closed_by") == [([1, 2, 3], "eof")]


def test_a_file_that_is_named_twice_is_read_once(folder):
    name = folder.write("in/1.csv", b"id,n\na,1\n")
    assert "Read 1 event from 1 file\n" in folder.load("in", name, f"./{name}")
    assert folder.table("n") == [([1],)]


def test_the_summary_tells_of_a_column_that_is_not_there_and_of_rows_without_a_step(folder):
    optional = {"type": "int64", "default": 0}
    folder.configure(stream(context={"c": "int64"}, steps={"n": optional, "price": optional}))
    folder.write("1.csv", b"id,c,n,price\na,1,1,\na,1,2,5\na,1,,\n")
    folder.write("2.csv", b"id,c,n,pirce\na,1,3,5\n")
    assert folder.load("1.csv", "2.csv").splitlines()[1:3] == [
        "  1 of them had only context or an end, and added no step",
        "  every step of 2.csv took the default for price",
    ]


def test_a_long_recording_is_read_in_pieces(folder):
    samples = np.random.default_rng(1).integers(-32768, 32768, 200_001)
    folder.configure(SPEECH)
    folder.load(*NAME_FIELDS, folder.write("7_a_1_b.wav.gz", gzip.compress(wav(samples))))
    assert folder.table("id", "label", "speaker") == [("7_a_1_b", 7, "a")]
    assert np.array_equal(samples_of(folder.records()[0]), samples / 32768)


def test_names_give_keys_and_context(folder):
    folder.configure(stream(context={"label": "int64"}))
    folder.write("run-3.csv", b"n\n1\n2\n")
    folder.write("run-4.jsonl", [{"id": "other", "label": 9, "n": 5}])
    folder.load("--session-per-file", "--name-fields", "run-{label}", "run-3.csv", "run-4.jsonl")
    assert folder.table("id", "label", "n") == [("run-3", 3, [1, 2]), ("run-4", 4, [5])]


# Sessions


def test_a_session_is_sorted_before_it_is_cut_and_each_part_has_all_context(folder):
    close = {"max_steps": 3, "gap": 10, "idle": "1s", "max_age": "1s"}
    folder.configure(stream(order_by="n", context={"label": "int64"}, close=close))
    folder.load(folder.write("in", [*events("a", [50, 4, 3, 1, 2]), {"id": "a", "label": 7}]))
    assert folder.table("n", "label", "seqd_part", "seqd_closed_by") == [
        ([1, 2, 3], 7, 0, "max_steps"),
        ([4], 7, 1, "gap"),
        ([50], 7, 2, "eof"),
    ]
    assert len(set(folder.table("seqd_session"))) == 1


def test_a_key_starts_afresh_after_its_end(folder):
    folder.configure(stream(order_by="n", close={"grace": "5s"}))
    folder.load(folder.write("in", events("a", [2, 1], end=True) + events("a", [1, 0])))
    assert folder.table("n", "seqd_closed_by") == [([1, 2], "end"), ([0, 1], "eof")]
    assert len(set(folder.table("seqd_session"))) == 2


def test_when_ends_a_session_at_its_place_in_the_order(folder):
    folder.configure(stream(order_by="n", close={"when": {"n": [2]}}))
    folder.load(folder.write("in", events("a", [3, 2, 4, 1])))
    assert folder.table("n", "seqd_closed_by") == [([1, 2], "end"), ([3, 4], "eof")]


def test_context_is_kept_by_place_in_the_input(folder):
    context = {"first": {"type": "int64", "keep": "first"}, "last": "int64"}
    folder.configure(stream(order_by="n", context=context))
    folder.load(folder.write("in", [{"id": "a", "n": n, "first": n, "last": n} for n in (2, 3, 1)]))
    assert folder.table("first", "last") == [(2, 1)]


def test_the_first_of_an_id_wins(folder):
    folder.configure(stream(dedupe_by="e"))
    rows = b"id,e,n\na,x,1\nb,x,2\na,y,3\na,x,4\na,,5\na,,6\n"
    assert "dropped 1 duplicate\n" in folder.load(folder.write("in", rows))
    assert folder.table("id", "n") == [("a", [1, 3, 5, 6]), ("b", [2])]


def test_incomplete_sequences_are_kept_apart(folder):
    folder.configure(stream(close={"min_steps": 2}))
    summary = folder.load(folder.write("in", events("a", [1, 2]) + events("b", [3])))
    assert "1 of them, lacking required context or min_steps, went to" in summary
    assert folder.table("id") == [("a",)]
    assert [record["n"] for record in folder.records(under="_incomplete")] == [[3]]


def test_records_are_the_servers_and_may_join_them_while_it_runs(serve):
    settings = stream(order_by="n", output={"split": {"train": 50, "eval": 50}})
    rows = [row for key in range(20) for row in events(key, [3, 1, 2], end=True)]
    server = serve(settings)
    server.post(ndjson(rows))
    server.flush()
    served = set(records.files(server.output_dir / "s"))
    result = seqd(*COMMAND, "-", cwd=server.folder, input=ndjson(rows).decode())
    assert result.returncode == 0, result.stderr

    def describe(paths):
        return {
            record["id"]: (
                path.parts[-3],
                path.name.split("-")[2],
                record.context | {"seqd_session": None},
                record.steps,
            )
            for path in paths
            for record in records.read([path])
        }

    assert len(describe(served)) == 20
    assert describe(set(records.files(server.output_dir / "s")) - served) == describe(served)


# Bad input

GOOD = ndjson(events("a", range(9000)))
BAD = b'{"id": "a", "n": "free"}'
NOT_A_NUMBER = r'n: expected .*, got "free" \(--skip-bad sets such rows aside\)'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("x.ndjson", GOOD + BAD, f":9001: {NOT_A_NUMBER}"),
        ("x.json", b"[\n" + GOOD.replace(b"\n", b",\n") + BAD + b"]", f":9002: {NOT_A_NUMBER}"),
        ("x.csv", b"id,n\n" + b'"a\nb",1\n' * 9000 + b"a,free\n", f":18002: {NOT_A_NUMBER}"),
        ("x.ndjson", GOOD + b'{"id": "a", "n"\n' + GOOD, ":9001: .*"),
        ("x.json", b"[\n" + GOOD.replace(b"\n", b",\n"), r":\d+: the JSON array is cut short.*"),
        ("x.gz", gzip.compress(GOOD)[:-9], ": .*gzip.*"),
        ("x.zst", records.zstd(GOOD)[:-9], ": .*zstd.*"),
        ("x.wav", wav([1]), ": stream s takes no WAV files; .*"),
    ],
    ids=["lines", "array", "csv", "broken line", "cut array", "cut gzip", "cut zstd", "wav"],
)
def test_bad_input_is_named_and_nothing_is_published(folder, name, content, message):
    said = folder.refuse(folder.write("good", GOOD), folder.write(name, content))
    assert re.fullmatch(re.escape(name) + message, said)


def test_records_are_sent_on_to_convert(folder):
    with tf.io.TFRecordWriter(str(folder.path / "old"), "GZIP") as writer:
        writer.write(tf.train.Example().SerializeToString())
    assert folder.refuse("old") == (
        "old: expected events, got TFRecord records; `seqd convert` reads those"
    )


def test_an_open_quote_is_found_though_the_rest_of_the_file_outgrows_memory(folder):
    folder.configure(stream(), limits={"memory": "16MiB"})
    said = folder.refuse(folder.write("x.csv", b'id,n\na,1\n"a,2\n' + b"a,3\n" * 3 * MIB))
    assert said.startswith("x.csv:3: this row has a quote that is not closed")


def test_skip_bad_sets_every_bad_row_aside(folder):
    folder.write("x.ndjson", b'{"id": "a", "n": 1}\n{"id": \n' + (BAD + b"\n") * 5000)
    folder.write("x.csv", b"id,n\n" + b"a,x\n" * 20_000 + b"a,2\n")
    summary = folder.load("--skip-bad", "x.ndjson", "x.csv")
    assert folder.table("n") == [([1, 2],)]
    (path,) = records.files(folder.path / "data/rejected/s")
    assert f"Set aside 25001 bad rows in {path.relative_to(folder.path)}\n" in summary
    assert [
        (row["file"], row["line"]) for row in map(json.loads, path.read_text().splitlines())
    ] == [
        *(("x.ndjson", line) for line in range(2, 5003)),
        *(("x.csv", line) for line in range(2, 20_002)),
    ]


def test_skip_bad_does_not_pass_off_a_wrong_config_as_success(folder):
    assert "no row is good" in folder.refuse("--skip-bad", folder.write("in", BAD))


def test_a_recording_is_set_aside_whole(folder):
    folder.configure(SPEECH)
    names = folder.write("1_a_0.wav", wav([5])), folder.write("2_a_0.wav", wav([5] * 200_000)[:-8])
    assert folder.refuse(*NAME_FIELDS, *names).startswith("2_a_0.wav: ")
    assert "Set aside 1 " in folder.load("--skip-bad", *NAME_FIELDS, *names)
    assert folder.table("id") == [("1_a_0",)]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["absent"], 1, "cannot read absent: No such file"),
        (["--stream", "t", "x_1"], 2, 'no stream "t"; the streams are s'),
        (["--date", "2026-02-30", "x_1"], 2, "--date: expected a day"),
        (["--session-per-file", "-"], 2, "standard input has none"),
        (["--name-fields", "{label", "x_1"], 2, "braces do not pair"),
        (["--name-fields", "{n}", "x_1"], 2, "n is a step feature"),
        (["--name-fields", "{lable}", "x_1"], 2, "names no context feature"),
        (["--name-fields", "y_{label}", "x_1"], 1, 'x_1: the name "x_1" does not match'),
        (["--name-fields", "{label}_1", "x_1"], 1, "x_1: label: expected"),
    ],
)
def test_a_wrong_command_line_is_explained(folder, arguments, status, message):
    folder.configure(stream(context={"label": "int64"}))
    folder.write("x_1", events("a", [1]))
    assert message in folder.refuse(*arguments, status=status)


# Size


def columns(raws, key_type):
    context, lists, _ = tf.io.parse_sequence_example(
        raws,
        {"id": tf.io.FixedLenFeature([], key_type)},
        {"n": tf.io.RaggedFeature(tf.int64)},
    )
    return context["id"].numpy(), lists["n"].merge_dims(1, 2)


@pytest.mark.parametrize("sessions", [1, 20_000])
@pytest.mark.flood
def test_ten_times_the_memory_imports_within_it_with_sessions_whole(folder, sessions):
    if is_sanitized():
        pytest.skip("a sanitizer's memory hides seqd's own")
    memory, count = 16 * MIB, 800_000
    steps = {"n": "int64", "text": "string"}
    settings = stream(order_by="n", dedupe_by="n", steps=steps, close={"max_steps": 1000})
    folder.configure(settings, limits={"memory": f"{memory}B"})
    numbers = [*range(count), *range(0, count, 100)]
    random.Random(1).shuffle(numbers)
    with (folder.path / "in").open("w") as file:
        file.writelines(f'{{"id":{n % sessions},"n":{n},"text":"{n:0180}"}}\n' for n in numbers)
    size = (folder.path / "in").stat().st_size
    assert size > 10 * memory

    command = [sys.executable, "-S", "-c", MEASURE, SEQD, *COMMAND, "in"]
    output = subprocess.check_output(command, cwd=folder.path, text=True)
    status, peak, written = map(int, output.splitlines()[-1].split())
    assert status == 0
    assert peak < memory
    # Each of the four sorts takes a pass or two, however many sessions there are.
    assert written < 9 * size
    assert "dropped 8000 duplicates" in output

    keys, found = columns(records.read_raw(folder.files()), tf.string)
    assert len(keys) == max(sessions, count // 1000)
    in_key_order = tf.gather(found, np.argsort(keys.astype(int), kind="stable")).flat_values
    assert np.array_equal(in_key_order, np.arange(count).reshape(-1, sessions).T.ravel())
    for path in [folder.path / "in", *folder.files()]:
        path.unlink()


def test_the_manual_runs(tmp_path):
    output = run_blocks((ROOT / "docs/import.md").read_text(), tmp_path)
    (shown,) = re.findall(r"```text\n(Read .*?)```", (ROOT / "docs/import.md").read_text(), re.S)
    assert shown in output
