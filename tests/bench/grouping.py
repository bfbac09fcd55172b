"""DuckDB doing import's job: a CSV file of clicks to a row of lists for each session, in Parquet.

The time leaves out starting Python and loading DuckDB."""

import json
import sys
import time

import duckdb
from workloads import CLICK_STREAM

lists = ", ".join(f"list({name} ORDER BY ts) AS {name}" for name in CLICK_STREAM["steps"])
query = f"SELECT session_id, last(locale) AS locale, {lists} FROM read_csv(?) GROUP BY session_id"
database = duckdb.connect(config={"autoinstall_known_extensions": False})

cpu_before, started = time.process_time(), time.monotonic()
database.execute(f"COPY ({query}) TO 'sessions.parquet'", [sys.argv[1]])
cpu_s, wall_s = time.process_time() - cpu_before, time.monotonic() - started

(rows,) = database.execute("SELECT sum(len(ts)) FROM 'sessions.parquet'").fetchone()
print(json.dumps({"rows": rows, "cpu_s": cpu_s, "wall_s": wall_s}))
