"""The exceptions by which the client hands events back."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from seqd._event_json import decode_event


class Rejected(Exception):
    """The server rejected events. It stored the others, and these are not sent again.

    Attributes:
        count: How many were rejected.
        events: Those events as they were sent, in order. Times and bytes are text.
        reasons: For each of `events`, why: `price: expected a number, got "free"`. It starts
            with `rate:` for an event that may be taken later, and that the server has not kept.
        unsure: Empty unless the server is 0.1.0, which names only the first 20 rejections of a
            batch. Any further ones are among these events, of which the rest were stored.
    """

    def __init__(self) -> None:
        super().__init__()
        self.count = 0
        self.events: list[dict[str, Any]] = []
        self.reasons: list[str] = []
        self.unsure: list[dict[str, Any]] = []

    def __str__(self) -> str:
        text = f"seqd rejected {self.count} of the events"
        if self.reasons:
            text += f", the first for {self.reasons[0]!r}"
        if unnamed := self.count - len(self.events):
            text += f"; {unnamed} are not in `events`: see `unsure`, and the server's rejected/"
        return text


class Unavailable(Exception):
    """Events were not acknowledged in time, or cannot be until the cause is put right.

    They are still queued, and a later `flush` or `close` goes on with them, exactly once.

    `read` and `snapshot` also raise it when they get no record. It then has no `events`.
    """

    def __init__(self, message: str, lines: Iterable[bytes] = ()) -> None:
        super().__init__(message)
        self._lines = list(lines)

    @cached_property
    def events(self) -> list[dict[str, Any]]:
        """A copy of the queue, in order. The first batch of it may have been stored."""
        return [decode_event(line) for line in self._lines]
