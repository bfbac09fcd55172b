"""seqd infer on files as people have them: the config is right, or says what it needs."""

import json
import os
from datetime import datetime, timezone

import pytest

from harness.common import ndjson, seqd
from test_infer import infer, round_trip, save


def micros(*parts):
    return round(datetime(*parts, tzinfo=timezone.utc).timestamp() * 1e6)


def sessions(records, key, *features):
    """Maps each key, as text, to its steps."""
    return {
        str(record["context"][key][0]): [
            tuple(cell[0] for cell in step)
            for step in zip(*(record["feature_lists"][name] for name in features), strict=True)
        ]
        for record in records
    }


def table(rows, delimiter=",", end="\n"):
    return "".join(delimiter.join(map(str, row)) + end for row in rows)


# The trial


@pytest.mark.parametrize("from_pipe", [False, True])
def test_the_trial_reports_what_import_would_do_and_writes_nothing(tmp_path, from_pipe):
    rows = [{"sid": n % 3, "n": n, "never": None, "pad": "x" * 50} for n in range(3000)]
    content = ndjson(rows[:2000]) + b'{"sid": 1, "n"}\n' + ndjson(rows[2000:])
    if from_pipe:
        done = seqd("infer", "-", input=content.decode(), cwd=tmp_path)
    else:
        done = seqd("infer", save(tmp_path, content).name, cwd=tmp_path)
    assert done.returncode == 0
    assert "3 sessions, 3000 steps, 1 row rejected" in done.stderr
    assert ":2001: invalid JSON" in done.stderr
    assert 'Left out 1 column: "never"' in done.stderr
    assert "# CHECK: 1 of 3001 rows is rejected" in done.stdout
    assert os.listdir(tmp_path) == ([] if from_pipe else ["sample"])


@pytest.mark.parametrize(
    ("content", "check"),
    [
        ("sid,n\na,1\na,2\n", 'one session, since "sid" has only one value'),
        ("x,n\na,1\nb,2\n", "one session, since it has no session key"),
        ("sid,n\na,1\nb,2\nc,3\n", 'no session has more than one step, since "sid"'),
        ("sid,n\na,1\nb,2\na,1,5\na,2,5\nb,3,5\n", "3 of 5 rows are rejected. That is most"),
        ("sid,n\na,1\nb,2\n-1,3\na,4\n", 'the key "sid" holds a placeholder'),
        ("sid,user,n\na,u,1\na,u,2\n,v,3\n", 'passed over "sid" for the key: it is absent'),
        ("Jun 14 15:16:01 a b: c\nJun 14 15:16:02 a b: c d e\nJun 14 x\n", "as one column"),
    ],
)
def test_a_suspect_result_is_a_check(tmp_path, content, check):
    _, text = infer(save(tmp_path, content))
    assert any("# CHECK" in line and check in line for line in text.split("\n")), text


def test_a_sound_result_has_no_check_and_counts_a_column_with_no_name(tmp_path):
    done = seqd("infer", save(tmp_path, ",sid,n\n0,a,1\n1,a,2\n2,b,3\n"))
    assert "CHECK" not in done.stdout + done.stderr
    assert "2 sessions, 3 steps, 0 rows rejected\nLeft out 1 column: 1 with no name" in done.stderr


# Tables

READINGS = [(1, 1, 0.5, 641.75), (1, 2, 0.75, 642.0), (2, 1, -0.25, 640.5), (2, 2, 1.5, 643.25)]
COLUMNS = ["column_1", "column_2", "column_3", "column_4"]


@pytest.mark.parametrize(
    ("delimiter", "end", "title", "setting"),
    [
        (" ", "\n", "", "whitespace"),
        ("   ", "  \r\n", "", "whitespace"),
        (" ", "\n", "# made by a simulator\n# unit cycle a b\n", "whitespace"),
        (",", ";\n", "", ","),
        *[
            (each, "\n", "", each.replace("\t", "tab"))
            for each in [",", "\t", ";", "|", "::", "||", "~|~", "^", "\x01", "§"]
        ],
    ],
)
def test_a_table_with_no_header_loses_no_row(tmp_path, delimiter, end, title, setting):
    path = save(tmp_path, title + table(READINGS, delimiter, end))
    stream, text, records = round_trip(tmp_path, path)
    assert (stream["csv"]["delimiter"], stream["csv"]["columns"]) == (setting, COLUMNS)
    assert "CHECK: the table seems to have no header" in text
    assert sessions(records, *COLUMNS) == {
        key: [row[1:] for row in READINGS if str(row[0]) == key] for key in "12"
    }


@pytest.mark.parametrize("delimiter", [" ", "::", "||"])
def test_a_header_keeps_its_names_under_any_delimiter(tmp_path, delimiter):
    names = ("unit_id", "cycle", "a", "b")
    stream, _, records = round_trip(tmp_path, save(tmp_path, table([names, *READINGS], delimiter)))
    assert "columns" not in stream["csv"]
    assert sessions(records, *names)["2"] == [row[1:] for row in READINGS[2:]]


def test_ratings_keep_their_zeros_and_are_ordered_by_their_time(tmp_path):
    content = "1::0120735::9::1363245118\n1::2592910::10::1362901837\n2::0104257::8::1364690142\n"
    _, _, records = round_trip(tmp_path, save(tmp_path, content))
    assert sessions(records, *COLUMNS) == {
        "1": [("2592910", 10, 1362901837000000), ("0120735", 9, 1363245118000000)],
        "2": [("0104257", 8, 1364690142000000)],
    }


@pytest.mark.parametrize(
    ("content", "width"),
    [
        ("a,click\na,view\nb,click\n", 2),
        ("1\t2020-01-01 10:00:00\t3\n1\t2020-01-01 10:00:01\t4\n", 3),
        ("1 1 0,5 641,8\n1 2 0,7 642,1\n", 4),
        ("1::Up, Up (1995)::A|B\n2::Heat (1995)::C\n3::Go, Go (1996)::A|C\n", 3),
        ("2020-01-01 10:00:00\n2020-01-01 10:00:01\n", 1),
        ("0,1,2\n5,7,1\n5,8,2\n", 0),
        ("country,2019,2020,2021\nde,1,2,3\nfr,4,5,6\n", 0),
        ("ts,host\nJul 12 09:00:00,web\nJul 12 09:00:01,web\n", 0),
        ("name\nAda One\nBo Two\nCy Three\n", 0),
    ],
)
def test_a_first_row_is_told_from_a_header(tmp_path, content, width):
    stream, text, records = round_trip(tmp_path, save(tmp_path, content))
    assert len(stream.get("csv", {}).get("columns", [])) == width, text
    steps = sum(record["context"]["seqd_length"][0] for record in records)
    assert steps == content.count("\n") - (width == 0)


# Keys


@pytest.mark.parametrize(
    ("column", "key"),
    [
        *[(name, name) for name in ["distinct_id", "user_pseudo_id", "fullVisitorId", "uid"]],
        *[(name, name) for name in ["domain_sessionid", "app_session_id", "subject", "unit_nr"]],
        ("visitor_id:token", "visitor_id"),
        ("user_id (int)", "user_id"),
    ],
)
def test_other_names_of_keys(tmp_path, column, key):
    path = save(tmp_path, f"item_id,{column},unit\n5,a,C\n6,a,F\n7,b,C\n")
    stream, _, records = round_trip(tmp_path, path)
    assert sessions(records, stream["session_key"], "item_id") == {"a": [(5,), (6,)], "b": [(7,)]}
    assert stream["session_key"] == key


@pytest.mark.parametrize("ids", [[-1] * 4, [0] * 4, ["undefined"] * 4, [-1, -1, 7, -1]])
def test_a_placeholder_is_no_key(tmp_path, ids):
    rows = [("session_id", "user_id", "n"), *zip(ids, "aabb", range(4), strict=True)]
    _, text, records = round_trip(tmp_path, save(tmp_path, table(rows)))
    assert 'CHECK: passed over "session_id"' in text
    assert sessions(records, "user_id", "n") == {"a": [(0,), (1,)], "b": [(2,), (3,)]}


def test_keys_that_pandas_wrote_as_floats_are_joined(tmp_path):
    _, _, records = round_trip(tmp_path, save(tmp_path, "user,n\n17,1\n17.0,2\n100,3\n"))
    assert sessions(records, "user", "n") == {"17": [(1,), (2,)], "100": [(3,)]}


# Times


def test_a_type_after_a_name_is_ignored(tmp_path):
    header = ("user_id:token", "item_id:token", "timestamp:float")
    rows = [header, (1, 5, 881250949), (1, 6, 881250940), (2, 7, 881250941)]
    _, _, records = round_trip(tmp_path, save(tmp_path, table(rows, "\t")))
    assert sessions(records, "user_id", "item_id", "timestamp")["1"] == [
        (6, 881250940000000),
        (5, 881250949000000),
    ]


@pytest.mark.parametrize("values", [(9000001.5, 9000000.5), ("2.0000001e7", "2.0000003e7")])
def test_a_float_that_would_move_orders_nothing(tmp_path, values):
    stream, text = infer(save(tmp_path, table([("sid", "time"), *zip("aa", values, strict=True)])))
    assert "order_by" not in stream
    assert "CHECK: no order_by, since a float would move the values of time" in text


@pytest.mark.parametrize(
    "write",
    [lambda rows: table([rows[0], *(r.values() for r in rows)]), ndjson],
    ids=["csv", "json"],
)
@pytest.mark.parametrize(
    ("fields", "time"),
    [
        ({"timestamp": 2014102123}, (2014, 10, 21, 23)),
        ({"timestamp": 1413932400}, (2014, 10, 21, 23)),
        ({"dt": 20141021}, (2014, 10, 21)),
        ({"event_date": "20141021"}, (2014, 10, 21)),
        ({"time": 201410212305}, (2014, 10, 21, 23, 5)),
        ({"time": 20141021230501}, (2014, 10, 21, 23, 5, 1)),
        ({"hour": 14102123}, (2014, 10, 21, 23)),
        ({"at": "2019-10-01 00:00:04 UTC"}, (2019, 10, 1, 0, 0, 4)),
        ({"at": "Sun Dec 04 04:47:44 2005"}, (2005, 12, 4, 4, 47, 44)),
        ({"at": "Jul  2 09:00:00"}, (2020, 7, 2, 9)),
        ({"at": "12-17 16:13:38.811"}, (2020, 12, 17, 16, 13, 38, 811000)),
        ({"Date": 20200105, "Time": "091502"}, (2020, 1, 5, 9, 15, 2)),
        ({"Date": "25.01.2020", "level": "x", "Time": "09:15"}, (2020, 1, 25, 9, 15)),
    ],
)
def test_times(tmp_path, write, fields, time):
    path = save(tmp_path, write([{"sid": "a"} | fields]))
    os.utime(path, (1610000000, 1610000000))  # in January 2021
    stream, _, records = round_trip(tmp_path, path)
    assert sessions(records, "sid", stream["order_by"]) == {"a": [(micros(*time),)]}


@pytest.mark.parametrize("second", ["09:15:01,000", "09:15:01"])
def test_a_day_and_a_clock_are_one_time(tmp_path, second):
    path = save(tmp_path, f'sid,Day,Clock\na,2020-01-05,"09:15:02,250"\na,2020-01-05,"{second}"\n')
    stream, _, records = round_trip(tmp_path, path)
    assert list(stream["steps"]) == ["time"]
    assert sessions(records, "sid", "time") == {
        "a": [(micros(2020, 1, 5, 9, 15, 1),), (micros(2020, 1, 5, 9, 15, 2, 250000),)]
    }


# JSON


@pytest.mark.parametrize("users", ["aab", "abc"])
def test_each_parameter_of_an_analytics_export_is_a_feature(tmp_path, users):
    def value(**given):
        return {"string_value": None, "int_value": None} | given

    rows = [
        {
            "event_timestamp": str(1600000000000000 + n),
            "user_pseudo_id": user,
            "event_params": [
                {"key": "page", "value": value(string_value=f"/{n}")},
                {"key": "engaged.ms", "value": value(int_value=str(10 * n))},
            ][:: -1 if n else 1],
            "items": [{"item_id": "x"}] * n,
        }
        for n, user in enumerate(users)
    ]
    stream, _, records = round_trip(tmp_path, save(tmp_path, ndjson(rows)))
    assert stream["steps"]["page"]["from"] == "event_params[key=page].value.string_value"
    assert sessions(records, "user_pseudo_id", "page", "engaged_ms") == {
        key: [(f"/{n}", 10 * n) for n, user in enumerate(users) if user == key] for key in users
    }


def test_readings_with_a_name_and_a_value_are_still_steps(tmp_path):
    rows = [{"sid": key, "log": [{"name": "t", "value": n} for n in (1, 2)]} for key in "ab"]
    assert infer(save(tmp_path, ndjson(rows)))[0]["steps_at"] == "log"


def test_keys_with_dots_are_read_at_any_depth(tmp_path):
    rows = [{"sid": "a", "pod": {"app.example/name": f"web{n}"}, "a.b": {"c": n}} for n in (1, 2)]
    _, _, records = round_trip(tmp_path, save(tmp_path, json.dumps(rows)))
    assert sessions(records, "sid", "pod_app_example_name", "a_b_c") == {
        "a": [("web1", 1), ("web2", 2)]
    }


@pytest.mark.parametrize(
    "last",
    [
        [{"event": "buy", "price": 2.5}],
        [{"event": "buy", "price": 2.5, "_end": True}],
        [{"event": "buy", "price": 2.5}] * 2,
    ],
)
def test_a_purchases_price_stays_with_its_step(tmp_path, last):
    events = [{"event": "view"}, {"event": "cart"}, *last]
    rows = [{"sid": key, "seq": n} | event for key in "ab" for n, event in enumerate(events)]
    _, _, records = round_trip(tmp_path, save(tmp_path, ndjson(rows)))
    steps = [(event["event"], event.get("price", 0)) for event in events]
    assert sessions(records, "sid", "event", "price") == {"a": steps, "b": steps}


# Logs and exports


@pytest.mark.parametrize(
    ("days", "format", "is_open"),
    [
        (["21/04/05", "21/04/06"], "%d/%m/%y", True),
        (["21-04-05", "21-04-06"], "%d-%m-%y", True),
        (["99/04/05", "99/04/06"], "%y/%m/%d", False),
        (["04/25/21", "04/26/21"], "%m/%d/%y", False),
    ],
)
def test_a_short_year_that_could_come_first_is_a_check(tmp_path, days, format, is_open):
    rows = [("sid", "date", "time"), *(("a", day, "10:00:00") for day in days)]
    stream, text, _ = round_trip(tmp_path, save(tmp_path, table(rows)))
    assert stream["steps"]["time"]["format"] == f"{format} %H:%M:%S"
    assert ("reorder %d, %m and %y" in text) == is_open


@pytest.mark.parametrize("start", ["20210405-10:00:01:", "2021-04-05 10:00:01.", "10:00:01:"])
@pytest.mark.parametrize(
    ("fractions", "is_time"), [(["7", "45", "120"], False), (["007", "045", "120"], True)]
)
def test_milliseconds_without_their_zeros_are_no_fraction(tmp_path, start, fractions, is_time):
    rows = [("sid", "day", "time"), *(("a", "2021-04-05", start + ms) for ms in fractions)]
    _, text, records = round_trip(tmp_path, save(tmp_path, table(rows)))
    times = [micros(2021, 4, 5, 10, 0, 1, int(ms) * 1000) for ms in fractions]
    expected = times if is_time else [start + ms for ms in fractions]
    assert sessions(records, "sid", "time") == {"a": [(time,) for time in expected]}
    assert ("pad them to three digits" in text) != is_time


def test_a_fraction_without_its_last_zeros_is_one(tmp_path):
    rows = [("sid", "time"), *(("a", f"2021-04-05 10:00:01.{n}") for n in ["125", "45", "7"])]
    _, _, records = round_trip(tmp_path, save(tmp_path, table(rows)))
    times = [(micros(2021, 4, 5, 10, 0, 1, ms * 1000),) for ms in [125, 450, 700]]
    assert sessions(records, "sid", "time") == {"a": times}


@pytest.mark.parametrize("late", ["server_upload_time", "_fivetran_synced", "receivedAt"])
def test_an_events_own_time_orders_it_and_not_that_of_its_handling(tmp_path, late):
    rows = [("sid", late, "event_time", "n")]
    for n, second in enumerate([2, 0, 0, 1]):
        rows.append(("a", f"2021-04-05 11:00:0{n}", f"2021-04-05 10:00:0{second}", n))
    _, _, records = round_trip(tmp_path, save(tmp_path, table(rows)))
    assert sessions(records, "sid", "n") == {"a": [(1,), (2,), (3,), (0,)]}


def test_a_time_in_an_unknown_form_says_what_to_set(tmp_path):
    rows = [("sid", "timezone", "Time"), ("a", "UTC", "05h07"), ("a", "CET", "05h09")]
    _, text = infer(save(tmp_path, table(rows)))
    assert "CHECK: no order_by, since Time is in no known form" in text
    assert "`format`" in text


@pytest.mark.parametrize("start", ["[Mon Apr 05 10:{:02}:07 2021]", "2021-04-05T10:{:02}:07Z"])
def test_the_colons_of_a_clock_divide_no_columns(tmp_path, start):
    lines = [f"{start.format(n)} worker {'is ' * (n % 7)}up\n" for n in range(40)]
    stream, text = infer(save(tmp_path, "".join(lines)))
    assert "csv" not in stream
    assert "Turn a log of free text into CSV" in text


def test_lists_of_objects_in_cells_are_context_only_if_they_stay_the_same(tmp_path):
    cell = '"[{{""id"":{}}}]"'.format
    rows = [("sid", "n", "page", "browser")]
    rows += [(sid, n, cell(n), cell(9)) for sid in "ab" for n in range(2)]
    stream, _, records = round_trip(tmp_path, save(tmp_path, table(rows)))
    assert list(stream["context"]) == ["browser"]
    assert sessions(records, "sid", "page")["b"] == [('[{"id":0}]',), ('[{"id":1}]',)]


def test_a_first_column_of_times_is_no_key(tmp_path):
    rows = [(f"2021-04-05 10:00:0{n // 2}", n) for n in range(6)]
    stream, _, records = round_trip(tmp_path, save(tmp_path, table(rows)))
    assert stream["order_by"] == "column_1"
    assert len(records) == 1


def test_a_log_whose_commas_are_no_columns_is_named_as_the_likely_cause(tmp_path):
    lines = [f"2021-04-05 10:00:{n:02}, Info {'a, ' * (n % 6 == 5)}b\n" for n in range(40)]
    _, text = infer(save(tmp_path, "".join(lines)))
    assert "Check `csv.delimiter`. Turn a log of free text into CSV" in text
