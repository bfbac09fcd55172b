"""CSV as people save it, imported and posted: the right records, or a message with the cause."""

import csv
import gzip
import io
import json
import re
import subprocess

import pytest

from harness import records
from harness.common import PATIENCE_S, ROOT, example_config, seqd, stream

CSV = {"Content-Type": "text/csv"}
STEPS = {
    "time": "timestamp",
    "item_id": "int64",
    "price": {"type": "float", "default": -1},
    "city": "string",
}
HEADER = ["id", "time", "item_id", "price", "city"]
ROWS = [
    ["007", "2004-03-10 18:00:00", "1234", "2.5", "Zürich"],
    ["007", "2004-03-11 19:30:00", "2500000", "1234.75", 'Paris, "TX"; €'],
    ["007", "2004-03-25 07:05:09", "17", "", "two\nlines"],
    ["007", "2004-04-02 00:00:00", "4", "-0.125", "NA"],
]
WANTED = {
    "id": "007",
    "time": [s * 10**6 for s in (1078941600, 1079033400, 1080198309, 1080864000)],
    "item_id": [1234, 2500000, 17, 4],
    "price": [2.5, 1234.75, -1, -0.125],
    "city": [row[4] for row in ROWS],
}


def saved(header=HEADER, rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows([header, *rows])
    return text.getvalue()


def changed(**columns):
    return [
        [
            columns[name][i] if name in columns else cell
            for name, cell in zip(HEADER, row, strict=True)
        ]
        for i, row in enumerate(ROWS)
    ]


def prices(*cells, **dialect):
    return saved(rows=changed(price=cells), **dialect)


CLEAN = saved()
SAME = {
    "clean": CLEAN,
    "semicolons": saved(delimiter=";"),
    "tabs": saved(delimiter="\t"),
    "pipes": saved(delimiter="|"),
    "sep line": "sep=;\n" + saved(delimiter=";"),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": saved(lineterminator="\r\r\n"),
    "no final newline": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": saved(delimiter="\t").encode("utf-16"),
    "utf-16be without a mark": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "title": "[Draft] Sales, by city\nExported 2004-05-01,,,,\n\n" + CLEAN,
    "empty rows": saved(rows=[[], ROWS[0], [""] * 5, *ROWS[1:], [], [""] * 5]),
    "joined files": saved(rows=ROWS[:2]) + "\ufeff" + saved(rows=ROWS[2:]),
    "header case": saved([" ID", "Time ", "Item ID", "PRICE", "City\xa0"]),
    "spaces": saved(rows=[[f" {cell} " for cell in row[:4]] + row[4:] for row in ROWS]),
    "other order": saved(HEADER[::-1], [row[::-1] for row in ROWS]),
    "index column": saved(["", *HEADER], [[i, *row] for i, row in enumerate(ROWS)]),
    "empty columns": saved([*HEADER, "", ""], [[*row, "", ""] for row in ROWS]),
    "trailing delimiter": saved(rows=[[*row, ""] for row in ROWS]),
    "decimal commas": prices("2,5", "1234,75", "", "-0,125", delimiter=";"),
    "quoted decimal commas": prices("2,5", "1.234,75", "", "-0,125"),
    "french numbers": prices("2,5", "1\u202f234,75", "", "\u22120,125", delimiter=";"),
    "thousands": saved(rows=changed(item_id=["1,234", "2,500,000", "17", "4"])),
    "integers as floats": saved(rows=changed(item_id=["1234.0", "2500000.0", "17.0", "4.0"])),
    **{
        f"missing as {word}": prices("2.5", "1234.75", word, "-0.125")
        for word in ["NA", "n/a", "#N/A", "NaN", "NULL", "-"]
    },
}
DAY_FIRST = ["10/03/2004 18:00:00", "11/03/2004 19:30:00", "25/03/2004 7:05:09", "2/4/2004 0:00:00"]
DOUBTFUL = saved(rows=changed(item_id=["1,234", "2500000", "17", "4"], price=["1"] * 4))

# The file, the line to blame, and a part of the message.
REFUSED = {
    "day or month": (saved(rows=changed(time=DAY_FIRST)), 2, '`format: "%m/%d/%Y %H:%M:%S"`'),
    "month name": (CLEAN.replace("2004-03-11", "11 Mar 2004"), 3, "`format`"),
    "spreadsheet's day count": (CLEAN.replace("2004-03-10 18:00:00", "38056.75"), 2, "`unit`"),
    "decimals or thousands": (DOUBTFUL, 2, "`csv: {decimal: point}`"),
    "wide row": (CLEAN.replace("-0.125", "-0,125"), 6, "6 cells, but the header has 5"),
    "cut row": (CLEAN[: CLEAN.index("125")], 6, "4 cells, but the header has 5"),
    "rounded id": (CLEAN.replace("2500000", "1.23457E+12"), 3, "lost digits"),
    "currency": (CLEAN.replace("2.5", "$2.5"), 2, 'expected a number, got "$2.5"'),
    "formula's error": (CLEAN.replace("2.5", "#DIV/0!"), 2, '"#DIV/0!"'),
    "mixed encodings": (CLEAN.encode().replace("€".encode(), b"\x80"), 3, "`csv.encoding`"),
    "cyrillic code page": (CLEAN.replace("Zürich", "Москва").encode("cp1251"), 2, "save as UTF-8"),
}
UNREADABLE = {
    "no header": (CLEAN.split("\n", 1)[1], 1, "expected a header"),
    "open quote": (CLEAN + '007,2004-05-01,1,1,"Rome\n', 7, "not closed"),
    "column twice": (saved([*HEADER, "price"], [[*row, 1] for row in ROWS]), 1, "both match"),
    "earlier table": ("id,time\n007,2004-03-09\n" + CLEAN, 2, "looks like data"),
    "row with a gap above the header": ("007,2004-03-09,5,,Bern\n" + CLEAN, 1, "looks like data"),
    "second header": (CLEAN + saved(HEADER[::-1], []), 7, "another order"),
}


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def shown(found):
    return [{name: record[name] for name in WANTED} for record in found]


def run_import(folder, content, **settings):
    config = {"streams": {"s": stream(**{"steps": STEPS, **settings})}}
    (folder / "seqd.yaml").write_text(json.dumps(config))
    (folder / "in.csv").write_bytes(as_bytes(content))
    result = seqd("import", "-c", "seqd.yaml", "--stream", "s", "in.csv", cwd=folder)
    return result, records.read(records.files(folder / "data/out/s"))


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_each_way_of_saving_imports_the_same_record(tmp_path, content):
    result, found = run_import(tmp_path, content)
    assert result.returncode == 0, result.stderr
    assert shown(found) == [WANTED]


def test_each_way_of_saving_posts_the_same_record(serve):
    server = serve(stream(steps=STEPS))
    for name, content in SAME.items():
        assert server.post(as_bytes(content), headers=CSV).outcome == (200, 4, 0), name
        assert server.post({"id": "007", "_end": True}).status == 200
    assert shown(server.drain()) == [WANTED] * len(SAME)
    assert server.metric("seqd_values_defaulted_total", feature="price") == len(SAME)


@pytest.mark.parametrize("name", REFUSED | UNREADABLE)
def test_an_import_stops_with_the_line_and_the_cause(tmp_path, name):
    content, line, cause = (REFUSED | UNREADABLE)[name]
    result, found = run_import(tmp_path, content)
    assert (result.returncode, found) == (1, [])
    assert f"in.csv:{line}: " in result.stderr
    assert cause in result.stderr


def test_a_reply_has_the_line_and_the_cause(serve):
    server = serve(stream(steps=STEPS))
    for name, (content, line, cause) in UNREADABLE.items():
        reply = server.post(as_bytes(content), headers=CSV)
        assert reply.status == 400, name
        assert reply.json["error"].startswith(f"line {line}: "), name
        assert cause in reply.json["error"], name
    assert server.drain() == []
    for name, (content, line, cause) in REFUSED.items():
        reply = server.post(as_bytes(content), headers=CSV).json
        assert reply["accepted"] + reply["rejected"] == 4, name
        assert reply["errors"][0]["line"] == line, name
        assert cause in reply["errors"][0]["message"], name


def test_the_format_that_a_message_offers_reads_the_file(tmp_path):
    content = REFUSED["day or month"][0]
    day_first, _ = re.findall(r'`format: "(.*?)"`', run_import(tmp_path, content)[0].stderr)
    steps = STEPS | {"time": {"type": "timestamp", "format": day_first}}
    assert shown(run_import(tmp_path, content, steps=steps)[1]) == [WANTED]


@pytest.mark.parametrize(("decimal", "value"), [("point", 1125), ("comma", 1.125)])
def test_the_decimal_setting_settles_a_doubtful_number(tmp_path, decimal, value):
    content = "id;n\na;1,125\n"
    _, (record,) = run_import(tmp_path, content, steps={"n": "float"}, csv={"decimal": decimal})
    assert record["n"] == [value]


def test_a_row_of_punctuation_is_not_taken_for_an_empty_one(tmp_path):
    (tmp_path / "seqd.yaml").write_text(
        json.dumps({"streams": {"s": stream(steps={"word": "string", "tag": "string"})}})
    )
    (tmp_path / "in").write_text("word\ttag\nWell\tUH\n,\t,\n\t\n;;;\nyes\tUH\n")
    seqd("import", "-c", "seqd.yaml", "--stream", "s", "--session-per-file", "in", cwd=tmp_path)
    (record,) = records.read(records.files(tmp_path / "data/out/s"))
    assert record["word"] == ["Well", ",", "yes"]


def test_the_label_chooses_csv_unless_the_body_is_json(server):
    for label in ['Text/CSV; header=present; charset="UTF-8"', "application/vnd.ms-excel"]:
        assert server.post("id,n\na,1\n", headers={"Content-Type": label}).outcome == (200, 1, 0)
    other = {"Content-Type": "text/csv;charset=windows-1250"}
    assert server.post("id,n\na,9\n", headers=other).status == 415
    for body in ["id,n\na,9\n", "id;n\na;9".encode("utf-16")]:
        reply = server.post(body)
        assert reply.status == 400
        assert reply.json["errors"][0]["message"].endswith("with Content-Type: text/csv")
    for body in ['{"id": "a", "n"}', "[1, 2]", "words"]:
        assert "csv" not in str(server.post(body).json)
    for body in ['\ufeff {"id": "a", "n": 2}', '[\n{"id": "a", "n": 3}]']:
        assert server.post(body.encode(), headers=other).outcome == (200, 1, 0)
    for body in ["", "[]", "id,n\n"]:
        assert server.post(body, headers=CSV).outcome == (200, 0, 0)
    assert [record["n"] for record in server.drain()] == [[1, 1, 2, 3]]


def test_csv_has_url_keys_compression_retries_and_atomic_requests(server):
    path = "/v1/streams/s/sessions/a/events"
    body = gzip.compress(b"n\n1\nfree\n3\n")
    headers = CSV | {"Content-Encoding": "gzip"}
    assert server.post(body, path + "?atomic=true", headers).outcome == (400, 0, 1)
    for _ in range(2):
        assert server.post(body, path, headers | {"Idempotency-Key": "k"}).outcome == (200, 2, 1)
    assert [(record["id"], record["n"]) for record in server.drain()] == [("a", [1, 3])]


def test_the_examples_in_the_manual_work(serve, tmp_path):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/csv.md").read_text(), re.DOTALL))
    server = serve(example_config())
    command = blocks["sh"].replace("localhost:8470", f"127.0.0.1:{server.ports['http']}")
    subprocess.run(["sh", "-c", command], check=True, timeout=PATIENCE_S)
    server.send({"session_id": "s-200", "label": 1}, "tokens")
    assert [record["token_ids"] for record in server.drain("tokens")] == [[12, 51]]

    (tmp_path / "air.yaml").write_text(blocks["yaml"])
    rows = "station;Date;Time;CO(GT)\na;10/03/2004;18.00.00;2,5\na;10/03/2004;19.00.00;-200,0\n"
    result = seqd("import", "-c", "air.yaml", "--stream", "air", "-", cwd=tmp_path, input=rows)
    assert result.returncode == 0, result.stderr
    (record,) = records.read(records.files(tmp_path / "data/out/air"))
    assert (record["time"][0], record["co"]) == (WANTED["time"][0], [2.5, 0])
