"""Writes an event as a line of the JSON that the server reads.

NumPy, pandas, Arrow and PyTorch are never imported: their values are told by what they offer.
"""

import base64
import datetime
import decimal
import json
import sys
import uuid
from collections.abc import Mapping
from typing import Any


def encode_event(event: Mapping[str, Any]) -> bytes:
    """Returns one line. Raises TypeError or ValueError, with the field that is at fault."""
    if not isinstance(event, Mapping):
        raise TypeError(f"an event is a dict of fields, not {type(event).__name__}")
    try:
        return _encode(event)
    except (TypeError, ValueError):
        for field, value in event.items():
            try:
                _encode({field: value})
            except (TypeError, ValueError) as error:
                kind = TypeError if isinstance(error, TypeError) else ValueError
                raise kind(f"field {field!r}: {error}") from None
        raise


def decode_event(line: bytes) -> dict[str, Any]:
    """Returns the event as it was sent, in which times and bytes are text."""
    event: dict[str, Any] = json.loads(line)
    return event


def _encode(value: object) -> bytes:
    return (_ENCODER.encode(value) + "\n").encode()


def _simplify(value: Any) -> object:
    """Takes a value that JSON has no form for, and returns one that is closer to having one."""
    numpy = sys.modules.get("numpy")
    if isinstance(value, datetime.datetime):
        return _format_time(value)
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, bytes | bytearray | memoryview):
        return base64.b64encode(bytes(value)).decode()
    if numpy and isinstance(value, numpy.ndarray | numpy.generic):
        return _simplify_numpy(numpy, value)
    if isinstance(value, decimal.Decimal | uuid.UUID):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if type(value).__name__ == "NAType":  # pandas.NA
        return None
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "as_py"):
        return value.as_py()
    if isinstance(value, datetime.timedelta):
        raise TypeError("a duration has no unit in JSON; send a number, such as total_seconds()")
    raise TypeError(f"cannot send a value of type {type(value).__name__}")


def _format_time(time: datetime.datetime) -> str | None:
    """Text, since a number would be read in the feature's `unit`, which the client cannot know."""
    if time != time:  # pandas.NaT
        return None
    if time.utcoffset() is None:
        raise ValueError(
            f"{time} has no time zone, so it could be local time or UTC; give it one, as with "
            "datetime.now(timezone.utc), astimezone() or pandas' tz_localize()"
        )
    return time.astimezone(datetime.timezone.utc).isoformat()


def _simplify_numpy(numpy: Any, value: Any) -> object:
    # tolist() would turn nanoseconds into bare integers, in a structured value too.
    kind = value.dtype.kind
    if kind == "M":
        if value.ndim > 0:
            return list(value)
        return None if numpy.isnat(value) else str(numpy.datetime_as_string(value, "us", "UTC"))
    if kind == "m":
        raise TypeError("a duration has no unit in JSON; divide it by one, such as 1 second")
    if kind in "cV":
        raise TypeError(f"cannot send a value of type {value.dtype}")
    if kind == "f" and value.itemsize > 8:  # tolist() leaves a long double as it is
        value = value.astype(float)
    return value.tolist()


# NaN and infinity go as bare words, which the server takes or rejects by the feature's `allow_nan`.
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_simplify)
