"""A number is stored exactly, rejected, or warned of; an ordinary measurement draws no remark."""

import math
import socket
import time

from harness.client import EVENTS
from harness.common import ndjson, seqd, stream
from harness.server import Server
from harness.tcp import TcpClient, batch, chunk

CSV = {"Content-Type": "text/csv"}
WARNED = "seqd_events_warned_total"
REAL = {"type": "float", "default": 0}
STEPS = {
    "place": REAL,
    "serial": REAL,
    "userId": REAL,
    "item_ids": {"type": "float", "shape": [-1], "default": []},
    "paid": REAL,
    "any": REAL | {"allow_nan": True},
    "n": {"type": "int64", "default": 0},
    "ts": {"type": "timestamp", "default": 0},
}
NUMBERS = stream(steps=STEPS, order_by="place", dedupe_by="serial")
ORDERED = stream(steps={"place": "float"}, order_by="place")

# For each field: the values that draw no remark, and those that do, with a part of the message.
CASES = {
    "place": (
        ["0.1", "1000000.3", "8388607.7", "16777216", "881250944", "-1e10"],
        {"881250949": "wrong order", "-16777217": "`timestamp` or `int64`", "8388608.5": "order"},
    ),
    "serial": (
        ["7", "0.1", "12.50", "0.30000000000000004", "16777216.0"],
        {"16777217": "duplicates", "100000.001": "duplicates"},
    ),
    "userId": (["16777216", "3.5"], {"123456789": "`int64`", str(2**60 + 1): "`int64`"}),
    "item_ids": (["[1, 2]"], {"[1, 123456789]": '"123456789"'}),
    "paid": (
        ["123456789", "1234567890.12", "6.022e23", "0.1234567890123456789", "1e-40", "0e-99"],
        {"1e-50": "stored as 0", "-1e-999": "stored as 0", "1234567890123456789": "an id"},
    ),
    "any": (["NaN", "-Infinity", "3.4e38"], {"1e39": "as infinity", "1e999": "as infinity"}),
    "n": (
        ["3.0", "1e3", "1.2e+07", "1e18", "1.5E10", "1.23456789012E+11", str(2**63 - 1)],
        {
            "1.2345678901234567e18": "last digits",
            "1234567890123456768.0": "last digits",
            "1.23457E+11": "spreadsheet",
            '"1.23457e+06"': "spreadsheet",
        },
    ),
    "ts": (["1766650000000.5", "1.766650000123E12"], {"1.76665E+12": "spreadsheet"}),
}


def remarks(reply):
    assert reply.json["errors"] == []
    return [(each["field"], each["message"]) for each in reply.json.get("warnings", [])]


def test_only_digits_that_matter_draw_a_warning(serve):
    server = serve(NUMBERS)

    def post(field, value):
        return remarks(server.post(f'{{"id": "a", "{field}": {value}}}'))

    for field, (quiet, loud) in CASES.items():
        assert [value for value in quiet if post(field, value)] == []
        for value, said in loud.items():
            found = [(name, said in message) for name, message in post(field, value)]
            assert found == [(field, True)], value
    assert server.metric(WARNED, reason="precision") == sum(len(c[1]) for c in CASES.values())
    assert "looks like a time" in post("paid", time.time_ns() // 10**9 // 128 * 128 + 1)[0][1]
    assert server.post({"id": "a", "n": 2**63}).outcome == (400, 0, 1)


def test_a_float_order_by_warns_on_every_route(serve):
    server = serve(ORDERED | {"lines": "127.0.0.1:0"})
    posts = [
        ([{"id": "a", "place": 881250949}],),
        ({"id": "a", "_steps": {"place": [1, 881250949, 881250940]}},),
        ("id,place\na,881250949\n", EVENTS, CSV),
    ]
    for request in posts:
        ((field, message),) = remarks(server.post(*request))
        assert (field, message[:11]) == ("place", '"881250949"')
    with TcpClient(server) as client:
        chunks = [chunk("a", 2, place=[1.0, last]) for last in (2.0**24, 881250949.0)]
        reply = client.call(batch(1, *chunks))
    assert [(each.index, each.field) for each in reply.warnings] == [(1, "place")]
    with socket.create_connection(("127.0.0.1", server.ports["lines_s"])) as sender:
        sender.sendall(ndjson(posts[0][0]))
    server.wait_for_metric(WARNED, 5, reason="precision")
    assert "wrong order" in server.log()


def test_a_key_that_is_written_as_a_float_warns_until_it_is_an_int64(serve):
    joined = stream(context={"id": "int64"})
    server = serve(streams={"s": stream(dedupe_by="event"), "joined": joined})
    table = "id,n\n17,1\n17.0,2\n"
    ((field, message),) = remarks(server.post(table, EVENTS, CSV))
    assert (field, message[:6], "`int64`" in message) == ("id", '"17.0"', True)
    for key in "-3.00", "0.0", "1.23457E+11", "1.2345678901234568e+18":
        assert remarks(server.post({"id": key, "n": 1}))[0][0] == "id"
    assert remarks(server.post({"n": 1}, "/v1/streams/s/sessions/17.0/events"))[0][0] == "id"
    with TcpClient(server) as client:
        assert client.call(batch(1, chunk("17.0", 1, n=[1]))).warnings[0].field == "id"
    assert server.metric(WARNED, reason="key") == 7
    assert "`int64`" in server.post({"id": 17.0, "n": 1}).body.decode()
    assert "`int64`" not in server.post({"id": 17.5, "n": 1}).body.decode()
    ordinary = ["170", "17.5", "10.0.0.0", "v1.0", "12e45670", "1766650000.1234567890"]
    assert remarks(server.post([{"id": key, "n": 1} for key in ordinary])) == []
    assert remarks(server.post({"id": "a", "n": 1, "event": 2.0**60}))[0][0] == "event"

    assert remarks(server.post(table, "/v1/streams/joined/events", CSV)) == []
    assert [record.steps["n"] for record in server.drain("joined")] == [[[1], [2]]]


def test_import_names_the_first_line_that_warns(tmp_path):
    (tmp_path / "a.ndjson").write_bytes(ndjson({"id": "a", "place": n} for n in (1, 881250949)))
    (tmp_path / "b.csv").write_text("id,place\n17,1\n17.0,2\n")
    server = Server(tmp_path)
    server.configure(ORDERED)
    for name, said in {"a.ndjson": '2: place: "881250949"', "b.csv": '3: id: "17.0"'}.items():
        result = seqd("import", "-c", server.config, "--stream", "s", name, cwd=tmp_path)
        assert f"Took 1 event with a warning\n  the first: {name}:{said}" in result.stdout


def test_nan_and_infinity_are_read_as_any_language_prints_them(serve):
    steps = {"x": {"type": "float", "allow_nan": True}}
    server = serve(streams={"s": stream(steps=steps), "strict": stream(steps={"x": "float"})})
    nans = ["nan", "-nan", "NaN", "NAN", "nan(ind)", "-nan(ind)"]
    infinities = ["inf", "-inf", "INF", "Infinity", "-Infinity"]
    words = nans + infinities
    lines = "".join(f'{{"id": "a", "x": {word}}}\n' for word in words)
    server.send(lines)
    server.send(f'{{"id": "a", "_steps": {{"x": [{",".join(words)}]}}}}')
    assert (
        server.post("id,x\n" + "".join(f"a,{w}\n" for w in words), EVENTS, CSV).json["errors"] == []
    )
    errors = server.post(lines, "/v1/streams/strict/events").json["errors"]
    assert ["allow_nan" in each["message"] for each in errors] == [True] * len(words)
    assert server.post('{"id": "a", "x": nano}').outcome == (400, 0, 1)
    (record,) = server.drain()
    expected = [math.nan] * len(nans) + [float(word) for word in infinities]
    assert [str(x) for (x,) in record.steps["x"]] == [str(x) for x in expected] * 3
