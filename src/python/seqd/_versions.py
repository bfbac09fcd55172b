"""Reads a stream's stored schemas: the settings that it had in each version, as YAML.

The result has the features that the generated readers have (tools/spec/reader_schema.c).
"""

import base64
import math
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import yaml

from seqd import _records
from seqd._features import TYPES, Feature, Schema, Value


class _Plain(str):
    """A scalar that had no quotes."""


class _Loader(yaml.BaseLoader):
    """Leaves scalars as text, since seqd reads them by the feature's type and not as YAML does."""

    def construct_scalar(self, node: Any) -> str:
        text = str(super().construct_scalar(node))
        return text if node.style else _Plain(text)


def read_versions(texts: dict[str, bytes]) -> Schema:
    """Gives the latest version's features. One that has no default takes the last that it had."""
    versions = sorted(
        ((_read_version(path, text), path) for path, text in texts.items()),
        key=lambda pair: -pair[0].version,
    )
    latest, latest_path = versions[0]
    columns = dict(latest.columns)
    for earlier, path in versions[1:]:
        # A flat name such as `rows` may have been a dimension once, and may be a feature now.
        for name in columns.keys() & earlier.columns.keys():
            now, was = columns[name], earlier.columns[name]
            if now.default is None and now[:-1] == was[:-1]:
                columns[name] = was
        if earlier.version == latest.version and _layout(earlier) != _layout(latest):
            raise ValueError(f"{latest_path} and {path} give one version different features")
    # It stays when `window` is removed, since the earlier records still overlap.
    if any(each.window for each, _ in versions):
        columns["seqd_overlap"] = _number("seqd_overlap")
    context_first = sorted(columns.items(), key=lambda pair: pair[1].is_step)
    return Schema(dict(context_first), latest.version, latest.window)


def _layout(schema: Schema) -> set[tuple[object, ...]]:
    return {feature[:-1] for feature in schema.columns.values()}


def _read_version(path: str, text: bytes) -> Schema:
    try:
        settings = _without_nulls(yaml.load(text, _Loader))
        columns = {feature.name: feature for feature in _list_features(settings)}
        window = int(settings["window"]["steps"]) if "window" in settings else 0
        return Schema(columns, int(settings.get("version", 1)), window)
    except (yaml.YAMLError, ValueError, ArithmeticError, LookupError, TypeError) as error:
        raise ValueError(f"{path} is not a schema that this package can read: {error!r}") from None


def _without_nulls(settings: Any) -> dict[str, Any]:
    if not isinstance(settings, dict):
        raise TypeError("expected a map")
    return {
        key: value
        for key, value in settings.items()
        if not (isinstance(value, _Plain) and value == "null")
    }


def _list_features(settings: dict[str, Any]) -> Iterator[Feature]:
    context, steps = _read_section(settings, "context"), _read_section(settings, "steps")
    key = str(settings["session_key"])
    is_integer = context.pop(key, {}).get("type") == "int64"
    yield _number(key) if is_integer else _text(key)
    for is_step, section in ((False, context), (True, steps)):
        for name, declared in section.items():
            feature = _read_feature(name, is_step, declared)
            yield feature
            yield from _describe_shape(feature, declared.get("dims", []))
    if audio := settings.get("audio"):
        yield _number(f"{audio['feature']}_padding")
        yield _number(f"{audio['feature']}_sample_rate", int(audio["sample_rate"]))
    yield from map(_number, ["seqd_length", "seqd_session", "seqd_part"])
    yield _text("seqd_closed_by")
    yield _number("seqd_schema_version")


def _read_section(settings: dict[str, Any], name: str) -> dict[str, dict[str, Any]]:
    return {
        str(key): {"type": declared} if isinstance(declared, str) else _without_nulls(declared)
        for key, declared in _without_nulls(settings.get(name, {})).items()
    }


# What seqd adds always has a default, because other writers' records lack it.
def _number(name: str, default: int = 0) -> Feature:
    return Feature(name, False, "int64", (), (default,))


def _text(name: str) -> Feature:
    return Feature(name, False, "string", (), (b"",))


def _describe_shape(feature: Feature, dims: list[str]) -> Iterator[Feature]:
    if dims:
        yield from map(_number, map(str, dims), feature.shape)
    elif feature.is_step and len(feature.shape) >= 2:
        yield Feature(f"{feature.name}_shape", False, "int64", (len(feature.shape),), feature.shape)


def _read_feature(name: str, is_step: bool, declared: dict[str, Any]) -> Feature:
    kind, fields = str(declared["type"]), declared.get("from")
    if kind not in TYPES:
        raise ValueError(f"{name} has the type {kind}")
    shape = tuple(map(int, declared.get("shape", [])))
    # A list of fields is a vector, or else the pieces of one timestamp.
    if isinstance(fields, list) and "shape" not in declared and kind != "timestamp":
        shape = (len(fields),)
    if "default" not in declared:
        return Feature(name, is_step, kind, shape)
    default = tuple(_read_value(text, declared) for text in _flatten(declared["default"]))
    repeats = 1 if isinstance(declared["default"], list) else math.prod(shape)
    return Feature(name, is_step, kind, shape, default * repeats)


def _flatten(nested: Any) -> list[str]:
    if isinstance(nested, list):
        return [text for each in nested for text in _flatten(each)]
    return [nested]


def _read_value(text: str, declared: dict[str, Any]) -> Value:
    match declared["type"]:
        case "int64":
            return int(Decimal({"true": 1, "false": 0}.get(text.lower(), text)))
        case "float":
            return math.nan if "nan" in text.lower() else float(text.lower().replace(".inf", "inf"))
        case "string":
            return text.encode()
        case "bytes":
            return base64.urlsafe_b64decode(text + "==")
    if text == "0":
        return 0
    unit, time_format = declared.get("unit", "ms"), declared.get("format")
    return _records.read_time(text, isinstance(text, _Plain), unit, time_format)
