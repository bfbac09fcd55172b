"""seqd's record code, in C. Input that is wrong raises ValueError."""

from typing import IO, Any, NewType

File = NewType("File", object)
Builder = NewType("Builder", object)
Survey = NewType("Survey", object)

def open_file(stream: IO[bytes], name: str, listed: int, /) -> File:
    """A file that ends before `listed` records is taken to be cut short."""

def advance(file: File, limit: int, into: Builder | Survey | None = None, /) -> int:
    """Reads until `limit` records, a full batch or the end, without the GIL. Returns how many."""

def new_builder(features: list[Any], column_count: int, version: int, rows_max: int, /) -> Builder:
    """The first `column_count` features become columns. `version` is 0 if they are a survey's."""

def add_record(builder: Builder, record: bytes, /) -> None:
    """Adds a serialised record as a row, even if the batch is full."""

def is_full(builder: Builder, /) -> bool: ...
def finish_batch(builder: Builder, /) -> object:
    """Gives the rows so far, as the capsule of an ArrowArray."""

def new_survey() -> Survey: ...
def finish_survey(survey: Survey, /) -> list[tuple[str, bool, str, tuple[int, ...]]]:
    """Gives each feature's name, whether it is a feature list, its type and its shape."""

def read_time(text: str, is_plain: bool, unit: str, format: str | None, /) -> int:
    """Reads a time in a stored schema, as microseconds. `is_plain` says that it has no quotes."""
