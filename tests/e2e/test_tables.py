"""Tables with no header, other delimiters or other encodings, and files that hold no text."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import sqlite3
import tarfile
import zipfile

import numpy as np
import pytest

from harness import records
from harness.common import seqd, stream

CSV = {"Content-Type": "text/csv"}
STEPS = {"word": "string", "x": "float"}
COLUMNS = ["id", "word", "x"]
SPACED = {"columns": COLUMNS, "delimiter": "whitespace"}
WANTED = [("a", ["up", "go on"], [1.5, 641.125])]

TABLES = {
    "plain.csv": ({"columns": COLUMNS}, "a,up,1.5\na,go on,641.125\n"),
    "spaces.txt": (SPACED, '  a  up\t1.5  \r\n\r\n  a "go on"  641.125  \r\n'),
    "colons.dat": (SPACED | {"delimiter": "::"}, "a::up::1.5\na::go on::641.125"),
    "same_header.data": (SPACED, 'ID Word X\na up 1.5\na "go on" 641.125\n'),
    "renamed.inter": (
        {"columns": COLUMNS, "header_line": 1},
        "user:token\tword:token\trating:float\na\tup\t1.5\na\tgo on\t641.125\n",
    ),
    "bars.log": ({"delimiter": " || "}, "id || word || x\na || up || 1.5\na || go on || 641.125\n"),
    "terminated.csv": ({}, "id,word,x\na,up,1.5;\na,go on,641.125;\n"),
    "terminated_header.csv": ({}, "id,x,word;\na,1.5,up;\na,641.125,go on;\n"),
    "terminated.txt": ({"columns": COLUMNS}, "a,up,1.5;\na,go on,641.125;\n"),
    "r.txt": ({}, '"id" "word" "x"\n"1" "a" "up" 1.5\n"2" "a" "go on" 641.125\n'),
    "r.tsv": ({}, "id\tword\tx\nfirst\ta\tup\t1.5\nsecond\ta\tgo on\t641.125\n"),
}


def shown(found):
    return [(record["id"], record["word"], record["x"]) for record in found]


def write_config(folder, csv):
    config = {"streams": {"s": stream(steps=STEPS, csv=csv, close={"max_steps": 10**6})}}
    (folder / "seqd.yaml").write_text(json.dumps(config))


def run_import(folder, content, csv, name="in"):
    write_config(folder, csv)
    (folder / name).write_bytes(content)
    result = seqd("import", "-c", "seqd.yaml", "--stream", "s", name, cwd=folder)
    return result, shown(records.read(records.files(folder / "data/out/s")))


@pytest.mark.parametrize("name", TABLES)
def test_a_table_is_imported(tmp_path, name):
    csv, text = TABLES[name]
    result, found = run_import(tmp_path, text.encode(), csv, name)
    assert found == WANTED, result.stderr


def test_the_settings_hold_over_http_and_after_a_kill(serve):
    server = serve(stream(steps=STEPS, csv=SPACED | {"encoding": "Shift_JIS"}))
    label = {"Content-Type": "text/csv; charset=shift-jis"}
    assert server.post("a 表 1.5\n".encode("shift_jis"), headers=label).outcome == (200, 1, 0)
    server.kill()
    server.start()
    reply = server.post("a go on 2\na on 3\n", headers=CSV)
    assert reply.outcome == (200, 1, 1)
    assert "4 cells, but `csv.columns` has 3" in reply.json["errors"][0]["message"]
    reply = server.post("a up 9\n", headers={"Content-Type": "text/csv; charset=gbk"})
    assert (reply.status, "`csv.encoding`" in reply.json["error"]) == (415, True)
    assert "Content-Type: text/csv" in server.post("a up 9\n").json["error"]
    assert shown(server.drain()) == [("a", ["表", "on"], [1.5, 3])]


@pytest.mark.parametrize(
    ("csv", "text", "said"),
    [
        (SPACED, "word id x\nup a 1\n", 'in:1: "word id x" looks like a header'),
        (SPACED, "user item rating\n7 8 1\n", "add `header_line: 1`"),
        (SPACED, "a up 1\na 2\n", "in:2: the row has 2 cells, but `csv.columns` has 3"),
        ({"columns": COLUMNS}, "a up 1\n", "check `csv.delimiter`"),
        ({}, "a,up,1\n", "`csv.columns`"),
        ({}, "id,word,x\n1,a,up,1\na,up,2\n", "in:2: the row has 4 cells"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(tmp_path, csv, text, said):
    result, found = run_import(tmp_path, text.encode(), csv)
    assert (result.returncode, found) == (1, [])
    assert said in result.stderr


# In the first three, some characters end with the byte of `|`.
@pytest.mark.parametrize(
    ("encoding", "codec", "word"),
    [
        ("cp932", "cp932", "ポ表"),
        ("GBK", "gbk", "億中文"),
        ("ISO-2022-JP", "iso2022_jp", "日本語"),
        ("UTF-16BE", "utf-16-be", "é😀"),
        ("utf-32", "utf-32", "é😀"),
        ("IBM037", "cp037", "été"),
    ],
)
def test_an_encoding_survives_the_pieces_of_a_long_file(tmp_path, encoding, codec, word):
    words = [word * (1 + i % 23) for i in range(8000)]
    text = "".join(f"a|{each}|{i}\n" for i, each in enumerate(words))
    csv = {"columns": COLUMNS, "encoding": encoding}
    result, found = run_import(tmp_path, gzip.compress(text.encode(codec), 1), csv, "in.dat.gz")
    assert found == [("a", words, list(range(len(words))))], result.stderr


@pytest.mark.parametrize(
    ("csv", "status", "said"),
    [
        (SPACED | {"encoding": "gbk"}, 0, "3 columns and no header; divided by whitespace; in gbk"),
        ({"delimiter": "::"}, 0, 'with a header; divided by "::"'),
        ({"encoding": "runes"}, 2, "csv.encoding: expected an encoding that `iconv -l` lists"),
        ({"delimiter": "spaces"}, 2, "pipe, whitespace, or a short text"),
        ({"delimiter": "\\s+"}, 2, "pipe, whitespace, or a short text"),
        ({"delimiter": '"'}, 2, "no quote or line end"),
        ({"delimiter": ":" * 17}, 2, "at most 16 bytes"),
        ({"columns": "id, x"}, 2, "a list of names"),
        ({"columns": []}, 2, "one for each column"),
        ({"columns": ["id", "x", "x"]}, 2, 'column 3 is named "x"'),
    ],
)
def test_check_reads_the_settings(tmp_path, csv, status, said):
    write_config(tmp_path, csv)
    result = seqd("check", "-c", "seqd.yaml", cwd=tmp_path)
    assert result.returncode == status
    assert said in result.stdout + result.stderr


ROWS = b"id,word,x\na,up,1\n"


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def zipped(name, content=ROWS):
    def write(file):
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(name, content)

    return written(write)


def tarred(layout):
    def write(file):
        with tarfile.open(fileobj=file, mode="w", format=layout) as archive:
            archive.addfile(tarfile.TarInfo("rows.csv"))

    return written(write)


def database():
    connection = sqlite3.connect(":memory:")
    connection.execute("create table rows (x)")
    return connection.serialize()


# What Python cannot write is only the start of such a file.
FORMATS = [
    ("zip", zipped("rows.csv")),
    ("xlsx", zipped("[Content_Types].xml")),
    ("ods", zipped("mimetype", "application/vnd.oasis.opendocument.spreadsheet")),
    ("xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0"),
    ("tar", tarred(tarfile.GNU_FORMAT)),
    ("tar", tarred(tarfile.PAX_FORMAT)),
    ("bzip2", bz2.compress(ROWS)),
    ("xz", lzma.compress(ROWS)),
    ("7z", b"7z\xbc\xaf\x27\x1c\0\4"),
    ("Parquet", b"PAR1\x15\4\x15\x10"),
    ("Feather", b"ARROW1\0\0\xff\xff\xff\xff"),
    ("Avro", b"Obj\1\4\x14avro.codec"),
    ("MessagePack", b"\x92\xd7\0\x65\0\0\0\0\0\0\1\x81\xa1n\1"),
    ("MessagePack", b"\x92\x92\xd7\0\x65\0\0\0\0\0\0\1\x80\x81\xa1n\1"),
    ("ORC", b"ORC\x11\0\0\n\6"),
    ("HDF5", b"\x89HDF\r\n\x1a\n\0"),
    ("npy", written(lambda file: np.save(file, [1]))),
    ("npz", written(lambda file: np.savez(file, [1]))),
    *[("pickle", pickle.dumps([ROWS], protocol)) for protocol in range(2, 6)],
    ("SQLite", database()),
    ("MATLAB", b"MATLAB 5.0 MAT-file, Platform: GLNXA64"),
    ("XML", b'\xef\xbb\xbf<?xml version="1.0"?>\n<rows/>'),
    ("HTML", b"\n\n<!DOCTYPE html>\n<html>"),
    ("Git LFS", b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n"),
]


def assert_names(message, name):
    assert "expected JSON or CSV, got " in message
    assert name in message.split("got ")[1].split(";")[0]
    assert message.isascii()
    assert "\\" not in message


def test_import_and_infer_name_another_format(tmp_path):
    write_config(tmp_path, {})
    for name, content in [*FORMATS, ("tar", gzip.compress(tarred(tarfile.GNU_FORMAT)))]:
        (tmp_path / "in.csv").write_bytes(content)
        for command in [("import", "-c", "seqd.yaml", "--stream", "s"), ("infer",)]:
            result = seqd(*command, "in.csv", cwd=tmp_path)
            assert result.returncode == 1, name
            assert_names(result.stderr, name)


def test_a_route_names_another_format(server):
    empty_record = bytes(8) + b"\x29\x03\x98\x07" + b"\xd8\xea\x82\xa2"
    for name, content in [*FORMATS, ("TFRecord", empty_record)]:
        for headers in [{}, CSV]:
            reply = server.post(content, headers=headers)
            assert reply.status == 400, name
            assert_names(reply.json["error"], name)


def test_a_terminator_that_is_not_dropped_is_named(serve):
    server = serve(stream(steps={"n": "int64", "x": "float"}))
    for table, mark in [("id,n,x\na,1,2.5|\n", "|"), ("id\tn\tx\na\t1\t2.5,\n", ",")]:
        assert f"stray '{mark}'" in server.post(table, headers=CSV).body.decode()
    assert "stray" not in server.post("id,n,x\na,1,much|\n", headers=CSV).body.decode()


def test_a_header_that_starts_like_another_format_is_read(server):
    for name in ["ORCID", "PAR1", "BZh9", "<TABLE>", "<html>", "MATLAB id", "x" * 256 + "mustard"]:
        assert server.post(f"{name},id,n\nx,a,1\n", headers=CSV).outcome == (200, 1, 0), name
