"""DuckDB, Polars and pandas query `seqd.read`, and the Parquet that `python -m seqd` writes."""

import datetime
import re
import subprocess
import sys

import duckdb
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest

import seqd
from harness import records
from harness.common import PATIENCE_S, events, example_config, sample, stream
from harness.imports import import_random_stream, run_import
from harness.programs import manual_block, run

NOON = datetime.datetime(2026, 12, 25, 12, tzinfo=datetime.timezone.utc)


def parquet(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "seqd", "parquet", *arguments],
        capture_output=True,
        text=True,
        timeout=PATIENCE_S,
    )


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    settings = stream(
        context={"country": "string", "first_seen": "timestamp"},
        steps={"price": "float", "item": "string", "at": {"type": "int64", "shape": [2]}},
    )
    head = {"first_seen": NOON.isoformat(), "item": "é", "at": [1, 2]}
    rows = [("a", "de", 1.5), ("a", "de", 2), ("b", "jp", 4), ("c", "de", 8)]
    sent = [head | {"id": key, "country": country, "price": price} for key, country, price in rows]
    path = run_import(tmp_path_factory.mktemp("shop"), settings, sent)
    out = path.parents[2] / "shop.parquet"
    assert parquet(path, out).stdout == f"{out}: 3 rows\n"
    return path, out


@pytest.mark.parametrize("is_parquet", [False, True])
def test_duckdb(shop, is_parquet):
    sessions = duckdb.read_parquet(str(shop[1])) if is_parquet else seqd.read(shop[0])  # noqa: F841
    query = """select country, sum(list_sum(price)), min(epoch(first_seen)), min(item[1]),
               sum("at"[1][2]) from sessions group by all order by all"""
    noon = NOON.timestamp()
    assert duckdb.sql(query).fetchall() == [("de", 11.5, noon, "é", 4), ("jp", 4, noon, "é", 2)]


@pytest.mark.parametrize("is_parquet", [False, True])
def test_polars(shop, is_parquet):
    frame = pl.read_parquet(shop[1]) if is_parquet else pl.DataFrame(seqd.read(shop[0]))
    spent = frame.group_by("country").agg(pl.col("price").list.sum().sum(), pl.min("first_seen"))
    assert spent.sort("country").rows() == [("de", 11.5, NOON), ("jp", 4, NOON)]
    assert frame.schema["at"] == pl.List(pl.Array(pl.Int64, 2))


@pytest.mark.parametrize("is_parquet", [False, True])
def test_pandas(shop, is_parquet):
    frame = pd.read_parquet(shop[1]) if is_parquet else seqd.read(shop[0]).read_pandas()
    assert frame.explode("price").groupby("country")["price"].sum().to_dict() == {
        "de": 11.5,
        "jp": 4,
    }
    assert set(frame["first_seen"]) == {NOON}


def assert_same_rows(path, out):
    done = parquet(path, out)
    assert done.returncode == 0, done.stderr
    assert pq.read_table(out).equals(seqd.read(path).read_all())


@pytest.mark.parametrize("seed", range(3))
def test_parquet_has_the_rows_of_read(tmp_path, seed):
    assert_same_rows(import_random_stream(tmp_path, seed)[0], tmp_path / "new/out.parquet")


def test_parquet_keeps_nulls(tmp_path):
    settings = stream(context={"box": {"type": "float", "shape": [2]}, "label": "int64"})
    sent = [{"id": "a", "n": 1, "label": 1}, {"id": "b", "n": 1, "box": [1, 2]}]
    path = run_import(tmp_path, settings, sent)
    assert_same_rows(path.parent / "_incomplete/s", tmp_path / "out.parquet")


def test_parquet_of_another_writers_file(tmp_path):
    assert_same_rows(sample("tfrecord/tfx-sequence-eval.tfrecord.gz"), tmp_path / "out.parquet")


def test_parquet_takes_the_options_of_read(shop, tmp_path):
    out = tmp_path / "out.parquet"
    assert parquet(shop[0], out, "--columns", "price,id", "--since", "2001-01-01").returncode == 0
    assert pq.read_schema(out).names == ["price", "id"]
    assert "no record files" in parquet(shop[0], out, "--until", "2001-01-01").stderr
    assert "s/eval" in parquet(shop[0], out, "--split", "eval").stderr


def test_a_failure_leaves_the_earlier_parquet_file_and_no_other(tmp_path):
    path = run_import(tmp_path, stream(), events("a", [1]))
    out = tmp_path / "tables/out.parquet"
    assert_same_rows(path, out)
    before = out.read_bytes()
    (file,) = records.files(path)
    file.write_bytes(file.read_bytes()[:-1])
    done = parquet(path, out)
    assert done.returncode == 1
    assert done.stderr.startswith(f"seqd: {file}: record 1 at offset 0: the file is cut short")
    assert {each: each.read_bytes() for each in out.parent.iterdir()} == {out: before}


def test_a_record_file_is_never_taken_for_out(shop):
    files = records.files(shop[0])
    before = files[-1].read_bytes()
    assert "is no Parquet file" in parquet(*files).stderr
    assert files[-1].read_bytes() == before


def test_the_manuals_examples_run(serve):
    server = serve(example_config())
    click = {"session_id": "a", "locale": "de", "ts": 1766650000123, "event": "view"}
    server.send([click | {"item_id": item} for item in range(3)], "clicks")
    server.flush(close_all=True)
    code = manual_block("python.md", "import duckdb").replace("2026-01-01", "2001-01-01")
    assert re.search(r"de +│ +3.0", run(sys.executable, "-c", code, cwd=server.folder))
    command = manual_block("python.md", "python -m seqd").split()
    assert run(sys.executable, *command[1:], cwd=server.folder) == "clicks.parquet: 1 rows\n"
