"""A time is read as it was meant, or refused with the reason. Python's datetime is the judge."""

import json
import os
import random
from datetime import UTC, datetime, timedelta, timezone

import pytest

from harness import records
from harness.common import ndjson, seqd, stream
from harness.tcp import TcpClient, batch, chunk

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
SYSLOG = "%b %d %H:%M:%S"
HOURLY = "%Y%m%d%H"


def micros(time):
    time = datetime.fromisoformat(time) if isinstance(time, str) else time
    return (time.replace(tzinfo=time.tzinfo or UTC) - EPOCH) // timedelta(microseconds=1)


def feature(form, **more):
    return {"type": "timestamp", "unit": "s", **({"format": form} if form else {}), **more}


def write_config(folder, **steps):
    (folder / "seqd.yaml").write_text(json.dumps({"streams": {"s": stream(steps=steps)}}))


def imported(folder, steps, rows, modified="2026-06-01"):
    write_config(folder, **steps)
    path = folder / "in.ndjson"
    path.write_bytes(ndjson({"id": "a", **row} for row in rows))
    os.utime(path, ns=(0, micros(modified) * 1000))
    result = seqd("import", "-c", "seqd.yaml", "--stream", "s", path.name, cwd=folder)
    assert result.returncode == 0, result.stderr
    (record,) = records.read(records.files(folder / "data/out/s"))
    return record


# A format, what is sent, and the time in ISO 8601, or `!` and a part of the message.
CASES = {
    "zones": [
        ("%F %T %Z", "2023-06-01 12:00:00 CEST", "!%z"),
        ("%F %T %Z", "2023-06-01 12:00:00 GMT+2", "!%z"),
        ("%F %T %Z", "2023-06-01 12:00:00 +03", "2023-06-01T09:00"),
        ("%F %T %Z", "2023-06-01 12:00:00 Z", "2023-06-01T12:00"),
        ("%a %b %e %T %Z %Y", "Thu Jun  1 12:00:00 GMT 2023", "2023-06-01T12:00"),
        ("%a %b %e %T %Z %Y", "Thu Jun  1 12:00:00 EST 2023", "!ambiguous"),
        ("%D %R %z (%Z)", "06/01/23 12:00 +0200 (CEST)", "2023-06-01T10:00"),
        ("%D %R %Z%z", "06/01/23 12:00 GMT+0200", "2023-06-01T10:00"),
        ("%D %R %z %Z", "06/01/23 12:00 +0200 UTC", "!contradict"),
        ("%D %R %z", "06/01/23 12:00 +9900", "!format"),
        ("%s %z", "1685620800 +0200", "2023-06-01T12:00"),
    ],
    "hours": [
        ("%F %H:%M %p", "2023-06-01 03:00 PM", "2023-06-01T15:00"),
        ("%F %H:%M %p", "2023-06-01 15:00 pm", "2023-06-01T15:00"),
        ("%F %H:%M %p", "2023-06-01 12:30 AM", "2023-06-01T00:30"),
        ("%F %H:%M %p", "2023-06-01 12:30 PM", "2023-06-01T12:30"),
        ("%F %H:%M %p", "2023-06-01 15:00 AM", "!contradict"),
        ("%F %p %l:%M", "2023-06-01 PM  3:00", "2023-06-01T15:00"),
        ("%T", "01:02:03", "1970-01-01T01:02:03"),
    ],
    "dates": [
        ("%a %d %b %Y", "Fri 01 Jun 2023", "!another weekday"),
        ("%a %Y %j", "Thu 2023 152", "2023-06-01"),
        ("%Y %j", "2023 366", "!no such date"),
        ("%F %j", "2023-06-01 153", "!contradict"),
        ("%d/%m/%Y", "30/02/2023", "!no such date"),
        ("%d/%m/%Y", "01/13/2023", "!no such date"),
        ("%d/%m/%Y", "1/6/2023", "2023-06-01"),
        ("%G-W%V", "2020-W01", "2019-12-30"),
        ("%G-W%V-%u", "2023-W53-1", "!no such date"),
        ("%Y %U", "2023 22", "2023-05-28"),
        ("%Y %W %w", "2023 53 3", "!no such date"),
        ("%C %Y-%m", "20 2023-06", "2023-06-01"),
        ("%Ey-%Om-%-d", "69-06-1", "1969-06-01"),
    ],
    "numbers": [
        (HOURLY, 2014102100, "2014-10-21"),
        (HOURLY, 2014102123.0, "2014-10-21T23:00"),
        (HOURLY, 2014103200, "!no such date"),
        (HOURLY, "2014103200", "!no such date"),
        (HOURLY, "2.014102E+09", "!format"),
        (HOURLY, 201410211, "!format"),
        (HOURLY, 1413849600, "2014-10-21"),
        (HOURLY, 1701011200, "2023-11-26T15:06:40"),
        (HOURLY, "1701011200", "2023-11-26T15:06:40"),
        ("%Y%m%d", 18500101, "1850-01-01"),
        ("%Y%m%d", 2014111, "!format"),
        ("%Y%m%d%H%M", 1411121110, "2014-09-19T10:05:10"),
        ("%Y%m%d%H%M", "20141021 0930", "2014-10-21T09:30"),
        ("%d%m%Y", 1102014, "2014-10-01"),
        ("%y%m%d%H%M", 501021230, "2005-01-02T12:30"),
        ("%y%m%d%H%M", 1410321230, "!no such date"),
        ("%Y%m%d %H%M%S", "20141021 130", "2014-10-21T00:01:30"),
        ("%Y.%m", 2014.1, "!last zero"),
        ("%d/%m/%Y", 1413849600, "2014-10-21"),
        ("%d/%m/%Y", 5, "!nor does it fit"),
    ],
    "no format": [
        (None, "2019-10-01 00:00:04 UTC", "2019-10-01T00:00:04"),
        (None, "2019-10-01 00:00:04.123456 UTC", "2019-10-01T00:00:04.123456"),
        (None, "2019-10-01T00:00:04GMT", "2019-10-01T00:00:04"),
        (None, "2019-10-01 00:00:04.5 +0000 UTC", "2019-10-01T00:00:04.5"),
        (None, "2019-10-01 02:00:04 +0200 CEST", "2019-10-01T00:00:04"),
        (None, "2019-10-01 03:00:04 +0300 +03", "2019-10-01T00:00:04"),
        (None, "2019-10-01T02:00:04+02:00[Europe/Paris]", "2019-10-01T00:00:04"),
        (None, "2019-10-01 00:00:04,25+00", "2019-10-01T00:00:04.25"),
        (None, "2019-10-01 00:00:04 CEST", "!ambiguous"),
        (None, "2019-10-01 00:00:04 UTC+2", "!ambiguous"),
        (None, "2019-10-01 00:00:04 +0200 UTC", "!ISO 8601"),
        (None, "2019-10-01 03:00:04 +0200 PM", "!ISO 8601"),
        (None, "2019-02-30T00:00:04Z", "!no such date"),
    ],
}


@pytest.mark.parametrize("cases", CASES.values(), ids=CASES)
def test_a_time_is_right_or_rejected_with_the_reason(serve, cases):
    steps = {f"t{i}": feature(form, default=0) for i, (form, _, _) in enumerate(cases)}
    server = serve(stream(steps=steps))
    expected = {}
    for i, (_, sent, result) in enumerate(cases):
        reply = server.post([{"id": str(i), f"t{i}": sent}])
        if result.startswith("!"):
            assert reply.outcome == (400, 0, 1), sent
            assert result[1:] in reply.json["errors"][0]["message"], sent
        else:
            assert reply.outcome == (200, 1, 0), reply.json
            expected[f"t{i}"] = micros(result)
    found = {name: r[name][0] for r in server.drain() for name in steps if r[name] != [0]}
    assert found == expected


def test_routes_agree_on_numbers_and_on_the_year_of_arrival(serve):
    server = serve(stream(steps={"hour": feature(HOURLY), "day": feature("%m%d")}))
    today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    day = int(today.strftime("%m%d"))
    hours = [2014102100, 1413849600]
    server.send([{"id": "json", "hour": hour, "day": day} for hour in hours])
    table = "id,hour,day\n" + "".join(f"csv,{hour},{day}\n" for hour in hours)
    assert server.post(table.encode(), headers={"Content-Type": "text/csv"}).outcome == (200, 2, 0)
    with TcpClient(server) as client:
        client.send(batch(1, chunk("tcp", 2, hour=hours, day=[day, day])))
        client.send(batch(2, chunk("tcp", 1, hour=[2014103200], day=[day])))
        assert client.read().accepted > 0
        assert "no such date" in str(client.read())
    found = [(record["hour"], record["day"]) for record in server.drain()]
    assert found == [([micros("2014-10-21")] * 2, [micros(today)] * 2)] * 3


@pytest.mark.parametrize(
    ("modified", "form", "cases"),
    [
        ("2027-01-01T00:00:05", SYSLOG, {"Dec 31 23:59:59": "2026-12-31T23:59:59"}),
        (
            "2026-12-31T12:00",
            SYSLOG,
            {
                "Jan  1 12:00:00": "2027-01-01T12:00",
                "Jan  1 12:00:01": "2026-01-01T12:00:01",
                "Jul 12 09:00:00": "2026-07-12T09:00",
                "Feb 29 09:00:00": "2024-02-29T09:00",
            },
        ),
        ("2104-02-01", SYSLOG, {"Feb 29 09:00:00": "2096-02-29T09:00"}),
        ("2026-12-30T12:00", "%m-%d %R%z", {"01-01 01:00+14": "2026-12-31T11:00"}),
        ("2026-02-01", "%j", {"032": "2026-02-01", "060": "2025-03-01", "366": "2024-12-31"}),
    ],
)
def test_import_takes_the_year_from_when_the_file_was_modified(tmp_path, modified, form, cases):
    record = imported(tmp_path, {"t": feature(form)}, [{"t": text} for text in cases], modified)
    assert record["t"] == [micros(time) for time in cases.values()]


DATES = [
    *["%Y-%m-%d", "%d %B %Y", "%A %e %b %y", "%Y%m%d", "%d%m%Y", "%C%y/%m/%d", "%D", "%x", "%F"],
    *[
        "%Y %j",
        "%a %Y%j",
        "%G-W%V-%u",
        "%g%V%u",
        "%Y %U %w",
        "%Y %W %a",
        "%EY %Om %Od",
        "%-d.%-m.%Y",
    ],
    "%F %j %a %U %W %V %G %g %C %y",
]
CLOCKS = [
    *["%H:%M:%S", "%T.%f", "%X,%f", "%k.%M.%S", "%r", "%p %l:%M:%S", "%H%M%S", "%H%M%S%f"],
    *["%T %p", "%OI:%OM:%OS.%f %p"],
]


def draw_time(rng):
    """Half are near New Year or the end of February, where weeks and leap days go wrong."""
    near = datetime(rng.randint(1971, 2066), rng.choice([1, 3]), 1)
    reach_s = rng.choice([8, 300]) * 86400
    time = near + timedelta(seconds=rng.uniform(-reach_s, reach_s))
    return time.replace(tzinfo=timezone(timedelta(minutes=15 * rng.randint(-48, 56))))


def test_whatever_python_writes_is_read_back(tmp_path):
    rng = random.Random(1)
    forms = ["%c", "%c %z"] + [
        f"{date} {clock}{rng.choice(['', '%z', ' %z'])}"
        for date in DATES
        for clock in rng.sample(CLOCKS, 3)
    ]
    times = [draw_time(rng) for _ in range(400)]
    rows = [{f"t{i}": time.strftime(form) for i, form in enumerate(forms)} for time in times]
    record = imported(tmp_path, {f"t{i}": feature(form) for i, form in enumerate(forms)}, rows)
    for i, form in enumerate(forms):
        lost = {} if "%f" in form else {"microsecond": 0}
        lost |= {} if "%z" in form else {"tzinfo": UTC}
        assert record[f"t{i}"] == [micros(time.replace(**lost)) for time in times], form


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y %j", "%G %V %u", "%Y %U %w", "%Y %W %w"])
def test_a_date_is_taken_only_if_some_day_is_written_so(serve, form):
    days = (datetime(2019, 12, 1) + timedelta(days=n) for n in range(8 * 366))
    real = {day.strftime(form): day for day in days}
    rng = random.Random(2)
    edges = {"%Y": range(2020, 2027), "%m": range(14), "%d": [0, 1, 28, 29, 30, 31, 32]}
    edges |= {"%G": edges["%Y"], "%j": [0, 1, 60, 365, 366, 367], "%u": range(9), "%w": range(8)}
    edges |= dict.fromkeys(["%U", "%V", "%W"], (0, 1, 52, 53, 54))
    texts = []
    for _ in range(400):
        text = form
        for conversion, values in edges.items():
            width = len(EPOCH.strftime(conversion))
            text = text.replace(conversion, f"{rng.choice(values):0{width}}")
        texts.append(text)
    server = serve(stream(steps={"t": feature(form)}))
    server.post([{"id": "a", "t": text} for text in texts])
    (record,) = server.drain()
    assert record["t"] == [micros(real[text]) for text in texts if text in real]


def check(folder, settings):
    write_config(folder, t=settings)
    return seqd("check", "-c", "seqd.yaml", cwd=folder)


@pytest.mark.parametrize(
    ("form", "advice"),
    [
        ("%F %I:%M", "needs %p"),
        ("%F %p", "needs an hour"),
        ("%Y-%M-%d", "needs a month"),
        ("%Y-%m-%d %H:%m", "the minute is %M"),
        ("%F %H:%S", "needs a minute"),
        ("%F %M:%S", "needs an hour"),
        ("%F %H:%M:%s", "are %S"),
        ("%F %R.%f", "needs %S"),
        ("%Y-%m %H", "no day"),
        ("%G-%m-%d", "need %V"),
        ("%Y-W%V-%u", "own year, %G"),
        ("%C-%m-%d", "add %y"),
        ("%a %T", "weekday alone"),
        ("%F %q", "%q is no conversion"),
        ("%F %", "% is no conversion"),
        ("yyyy-MM-dd", "expected strptime's conversions"),
    ],
)
def test_a_format_that_leaves_the_time_in_doubt_is_refused(tmp_path, form, advice):
    result = check(tmp_path, feature(form))
    assert result.returncode == 2
    assert "steps.t.format" in result.stderr
    assert advice in result.stderr


def test_check_says_what_stands_in_for_a_year_or_date(tmp_path):
    assert "no year" in check(tmp_path, feature(SYSLOG, default="Jan 01 00:00:00")).stdout
    assert "1970-01-01" in check(tmp_path, feature("%T")).stdout
    assert "t timestamp\n" in check(tmp_path, feature("%G-%V-%u %T%z")).stdout


def test_a_default_that_was_once_misread_must_be_spelled_out(tmp_path):
    result = check(tmp_path, feature(HOURLY, default=2014102100))
    assert result.returncode == 2
    assert "as in 2014-10-21T00:00:00.000Z" in result.stderr
