"""What each feature type takes, and what a sender is told about the rest."""

import struct
import time

import pytest

from harness.common import stream

NOON_US = 1_700_049_600_000_000  # 2023-11-15 12:00 UTC


def float32(number):
    return struct.unpack("f", struct.pack("f", number))[0]


def event(value):
    return f'{{"id": "a", "price": {value}}}'


# A feature, and for each JSON text the values stored.
GOOD = {
    "int64": (
        "int64",
        {
            "9223372036854775807": [2**63 - 1],
            "-9223372036854775808": [-(2**63)],
            "9007199254740993": [2**53 + 1],
            "3.0": [3],
            '"42"': [42],
            "true": [1],
        },
    ),
    "float": ("float", {"0.1": [float32(0.1)], '"-5.36E-05"': [float32(-5.36e-5)], "7": [7]}),
    "string": (
        "string",
        {
            r'"é\n\ud83d\ude00"': ["é\n😀".encode()],
            r'"a\ud83d"': ["a\ufffd".encode()],
            '""': [b""],
            "12": [b"12"],
            "false": [b"false"],
        },
    ),
    "bytes": ("bytes", {'"+/8="': [b"\xfb\xff"], '"-_8"': [b"\xfb\xff"]}),
    "timestamp": (
        "timestamp",
        {
            "1700049600000": [NOON_US],
            '"1700049600000.25"': [NOON_US + 250],
            '"2023-11-15T13:00:00.5+01:00"': [NOON_US + 500_000],
            '"2023-11-15 12:00:00"': [NOON_US],
        },
    ),
    "unit": ({"type": "timestamp", "unit": "s"}, {"1700049600.000001": [NOON_US + 1]}),
    "format": (
        {"type": "timestamp", "format": "%d/%m/%Y %H.%M"},
        {'"15/11/2023 12.00"': [NOON_US]},
    ),
    "default": (
        {"type": "int64", "default": 7, "missing": [-200]},
        {"null": [7], "-200": [7], "0": [0]},
    ),
    "scalar default": ({"type": "int64", "shape": [2], "default": 7}, {"null": [7, 7]}),
    "varying shape": (
        {"type": "int64", "shape": [-1, 2]},
        {"[]": [], "[[1, 2], [3, 4]]": [1, 2, 3, 4], "[5, 6]": [5, 6]},
    ),
}

# A feature, and for each JSON text a part of the message that says what was expected.
BAD = {
    "int64": (
        "int64",
        {"3.5": "integer", '"free"': "integer", "9223372036854775808": "integer", "{}": "integer"},
    ),
    "float": (
        "float",
        {'"free"': 'expected a number, got "free"', '"NaN"': "nan", "1e39": "float"},
    ),
    "string": ("string", {"{}": "expected", "1.5": "expected"}),
    "bytes": ("bytes", {'"no!"': "base64"}),
    "timestamp": ("timestamp", {"1700049600": "unit", '"yesterday"': "8601"}),
    "bounds": ({"type": "int64", "min": 10, "max": 20}, {"9": "10", "21": "20"}),
    "shape": ({"type": "int64", "shape": [3]}, {"[1, 2]": "3", "[1, 2, 4, 5]": "3"}),
}


@pytest.mark.parametrize(("feature", "cases"), GOOD.values(), ids=GOOD)
def test_good_values_are_stored_exactly(serve, feature, cases):
    server = serve(stream(steps={"price": feature}))
    for text in cases:
        server.send(event(text))
    (record,) = server.drain()
    assert record.steps["price"] == list(cases.values())


@pytest.mark.parametrize(("feature", "cases"), BAD.values(), ids=BAD)
def test_a_bad_value_is_told_its_field_and_what_was_expected(serve, feature, cases):
    server = serve(stream(steps={"price": feature}))
    for text, expected in cases.items():
        reply = server.post(event(text))
        assert reply.outcome == (400, 0, 1), text
        (error,) = reply.json["errors"]
        assert (error["index"], error["field"]) == (0, "price"), text
        assert expected in error["message"].lower(), text
    assert server.drain() == []


def test_no_value_in_an_undeclared_field_costs_an_event(server):
    extras = ["1" * 30, "-1e999", r'"\ud800"', "[" * 2000 + "]" * 2000, '{"n": "x", "_end": true}']
    for n, extra in enumerate(extras):
        server.send(f'{{"extra": {extra}, "id": "a", "n": {n}}}')
    (record,) = server.drain()
    assert record["n"] == list(range(len(extras)))


def test_undeclared_fields_can_be_rejected(serve):
    server = serve(stream(unknown="reject"))
    reply = server.post([{"id": "a", "n": 1}, {"id": "a", "n": 2, "colour": "red"}])
    assert reply.outcome == (200, 1, 1)
    assert reply.json["errors"][0]["field"] == "colour"


def test_a_step_needs_every_feature_that_has_no_default(serve):
    reply = serve(stream(steps={"n": "int64", "m": "int64"})).post({"id": "a", "n": 1})
    assert reply.outcome == (400, 0, 1)
    assert reply.json["errors"][0]["field"] == "m"


def test_a_key_is_text_or_an_integer_of_1_to_256_bytes(server):
    for key in [None, "", "k" * 257, 1.5, ["a"]]:
        reply = server.post({"id": key, "n": 0})
        assert reply.outcome == (400, 0, 1), key
        assert reply.json["errors"][0]["field"] == "id"
    server.send([{"id": 42, "n": 1}, {"id": "42", "n": 2}, {"id": "k" * 256, "n": 3}])
    assert {record["id"]: record["n"] for record in server.drain()} == {
        "42": [1, 2],
        "k" * 256: [3],
    }


def test_from_reads_paths_vectors_and_the_time_of_arrival(serve):
    steps = {
        "page": {"type": "string", "from": "context.page"},
        "position": {"type": "float", "shape": [2], "from": ["x", "y"]},
        "at": {"type": "timestamp", "from": ["day", "hour"]},
        "arrived": {"type": "timestamp", "from": "_received"},
    }
    server = serve(stream(steps=steps))
    common = {"id": "a", "y": 2, "x": 1, "day": "2023-11-15", "hour": "12:00:00"}
    before_ms = time.time_ns() // 10**6
    server.send([common | {"context": {"page": "nested"}}, common | {"context.page": "flat"}])
    after_ms = time.time_ns() // 10**6

    (record,) = server.drain()
    assert record["page"] == ["nested", "flat"]
    assert record.steps["position"] == [[1, 2], [1, 2]]
    assert record["at"] == [NOON_US, NOON_US]
    assert before_ms <= record["arrived"][0] // 1000 <= after_ms


def test_many_steps_come_as_columns_or_as_objects(serve):
    server = serve(stream(steps={"left": "int64", "right": "string"}))
    server.send({"id": "a", "_steps": {"left": [1, 2], "right": ["a", "b"]}})
    server.send({"id": "a", "_steps": [{"left": 3, "right": "c"}]})

    reply = server.post({"id": "a", "_steps": {"left": [4, 5, 6], "right": ["d", "e"]}})
    assert reply.outcome == (400, 0, 1)
    for part in ["left", "right", "3", "2"]:
        assert part in reply.json["errors"][0]["message"]
    half_bad = [{"left": 7, "right": "f"}, {"left": "x", "right": "g"}]
    assert server.post({"id": "a", "_steps": half_bad}).outcome == (400, 0, 1)

    (record,) = server.drain()
    assert (record["left"], record["right"]) == ([1, 2, 3], ["a", "b", "c"])
