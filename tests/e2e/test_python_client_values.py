"""How seqd.Client sends the values of Python, NumPy, pandas and Arrow."""

import datetime as dt
import decimal
import math
import uuid

import numpy as np
import pytest

import seqd
from harness.common import stream
from harness.python_client import NEVER_S, send_all, stored, url_of

NOON = dt.datetime(2024, 5, 1, 12, 0, 0, 250, dt.timezone.utc)
NOON_US = 1714564800000250

FEATURES = {
    "int": {"type": "int64", "shape": [-1], "default": []},
    "float": {"type": "float", "shape": [-1], "default": [], "allow_nan": True},
    "matrix": {"type": "float", "shape": [2, 2], "default": 0},
    "text": {"type": "string", "default": ""},
    "bytes": {"type": "bytes", "default": ""},
    "time": {"type": "timestamp", "unit": "s", "default": 0},
    "times": {"type": "timestamp", "shape": [-1], "default": []},
}


def check_values(serve, cases):
    server = serve(stream(steps=FEATURES))
    with seqd.Client(url_of(server), "s") as client:
        send_all(client, [{"id": np.str_("a"), name: value} for name, value, _ in cases])
    (record,) = server.drain()
    found = [record.steps[name][step] for step, (name, _, _) in enumerate(cases)]
    assert repr(found) == repr([expected for _, _, expected in cases])  # NaN is unequal to itself


def test_values_are_stored_as_they_were_meant(serve):
    tenth = float(np.float32(0.1))
    nanoseconds = np.datetime64("2024-05-01T12:00:00.000250999")
    cases = [
        ("int", [2**63 - 1, -(2**63), np.uint64(2**53 + 1)], [2**63 - 1, -(2**63), 2**53 + 1]),
        ("int", (np.int8(-3), np.True_, np.array(5), decimal.Decimal(7)), [-3, 1, 5, 7]),
        ("float", [np.float32(0.1), np.float16(2), np.longdouble(3)], [tenth, 2.0, 3.0]),
        ("float", np.array([math.nan, math.inf, -math.inf]), [math.nan, math.inf, -math.inf]),
        ("matrix", np.arange(4).reshape(2, 2).T, [0.0, 2.0, 1.0, 3.0]),
        ("text", 'é\n"😀', ['é\n"😀'.encode()]),
        ("text", uuid.UUID(int=1), [b"00000000-0000-0000-0000-000000000001"]),
        ("bytes", b"\x00\xff\xfe", [b"\x00\xff\xfe"]),
        ("bytes", np.bytes_(b"abcd"), [b"abcd"]),
        ("time", NOON.astimezone(dt.timezone(dt.timedelta(hours=5, seconds=7))), [NOON_US]),
        ("time", NOON.date(), [1714521600000000]),
        ("time", nanoseconds, [NOON_US]),
        ("time", np.datetime64("2024-05-01"), [1714521600000000]),
        ("time", np.datetime64("NaT"), [0]),
        ("times", np.array([nanoseconds] * 2), [NOON_US] * 2),
    ]
    check_values(serve, cases)


def test_values_of_pandas_and_arrow(serve):
    pd = pytest.importorskip("pandas")
    pa = pytest.importorskip("pyarrow")
    paris = pd.Timestamp(NOON).tz_convert("Europe/Paris") + pd.Timedelta(1, "ns")
    cases = [
        ("time", paris, [NOON_US]),
        ("time", pd.NaT, [0]),
        ("text", pd.NA, [b""]),
        ("times", pd.Series([paris]), [NOON_US]),
        ("int", pa.array([1, 2]), [1, 2]),
        ("time", pa.scalar(NOON), [NOON_US]),
    ]
    check_values(serve, cases)


def test_a_value_that_the_feature_cannot_hold_is_rejected(serve):
    server = serve(stream(steps={"n": "int64", "x": "float"}))
    client = seqd.Client(url_of(server), "s")
    with pytest.raises(seqd.Rejected) as caught, client:
        send_all(client, [{"id": "a", "n": 2**64, "x": 0}, {"id": "a", "n": 0, "x": math.nan}])
    assert [reason.split(":")[0] for reason in caught.value.reasons] == ["n", "x"]


def test_send_takes_a_copy_and_raises_for_what_it_cannot_send(server):
    circle = []
    circle.append(circle)
    with seqd.Client(url_of(server), "s", linger=NEVER_S) as client:
        event = {"id": "a", "n": np.array(1)}
        client.send(event)
        event["n"] += 1
        for value, kind, cause in [
            (dt.datetime(2024, 5, 1), ValueError, "no time zone"),
            (dt.timedelta(1), TypeError, "duration"),
            (np.timedelta64(1, "ns"), TypeError, "duration"),
            (np.zeros(1, [("t", "M8[ns]")]), TypeError, "cannot send"),
            ({1}, TypeError, "type set"),
            ("\ud800", ValueError, "surrogate"),
            (circle, ValueError, "Circular"),
        ]:
            with pytest.raises(kind, match=f"field 'n': .*{cause}"):
                client.send({"id": "a", "n": value})
        with pytest.raises(TypeError, match="not list"):
            client.send([event])
    assert stored(server) == {"a": [1]}
