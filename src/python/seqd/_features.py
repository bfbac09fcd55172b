"""The features of a set of records, and their Arrow types."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pyarrow as pa

Value = int | float | bytes

_ARROW_TYPES = {
    "int64": pa.int64(),
    "float": pa.float32(),
    "string": pa.string(),
    "bytes": pa.binary(),
    "timestamp": pa.timestamp("us", "UTC"),
}
TYPES = tuple(_ARROW_TYPES)


class Feature(NamedTuple):
    name: str
    is_step: bool
    type: str  # as a config spells it
    shape: tuple[int, ...] = ()  # of one value; a first -1 varies
    default: tuple[Value, ...] | None = None  # flat; for records that lack the feature

    @property
    def is_ragged(self) -> bool:
        return self.shape[:1] == (-1,)

    def arrow_type(self, large: bool = False) -> pa.DataType:
        """It must match the layout that arrow/column.h describes, unless it is `large`."""
        list_of = pa.large_list if large else pa.list_
        result = pa.large_binary() if large and self.type == "bytes" else _ARROW_TYPES[self.type]
        for size in reversed(self.shape):
            result = list_of(result) if size == -1 else pa.list_(result, size)
        return list_of(result) if self.is_step else result


@dataclass(frozen=True)
class Schema:
    columns: dict[str, Feature]
    version: int = 0  # the stream's latest; 0 if the features were found in the records themselves
    window: int = 0  # the stream's `window.steps`
    is_window_given: bool = False  # by the caller, in place of the stored value
    # Step features that are no columns. A flat record may need them to count its steps.
    hidden: tuple[Feature, ...] = ()

    def select(self, names: Sequence[str]) -> "Schema":
        if isinstance(names, str):
            raise TypeError(f"columns: expected a list of names, such as [{names!r}]")
        try:
            columns = {name: self.columns[name] for name in names}
        except KeyError as name:
            raise ValueError(f"there is no column {name}, only {list(self.columns)}") from None
        others = [each for name, each in self.columns.items() if name not in columns]
        hidden = tuple(each for each in others if each.is_step and self.version)
        return replace(self, columns=columns, hidden=self.hidden + hidden)

    def with_request(self) -> "Schema":
        """Adds what only snapshots have, as the last of the context."""
        request = Feature("seqd_request", False, "string", (), (b"",))
        columns = {**self.columns, request.name: request}
        return replace(self, columns=dict(sorted(columns.items(), key=lambda at: at[1].is_step)))

    def for_snapshots(self) -> "Schema":
        """They are of any length, even in a stream that has windows."""
        return replace(self.with_request(), window=0)

    def to_arrow(self, large: bool = False) -> pa.Schema:
        """With `large`, lists and bytes have offsets of 64 bits."""
        return pa.schema((name, each.arrow_type(large)) for name, each in self.columns.items())
