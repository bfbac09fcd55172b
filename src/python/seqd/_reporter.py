"""Passes the server's warnings and rejections on to the program.

The server's messages quote the sender's data, so they are logged as literals: no line break or
terminal escape gets through.
"""

import logging
import threading
import time
from collections.abc import Callable

from seqd._endpoint import Batch, Receipt, Remark
from seqd._event_json import decode_event
from seqd._send_errors import Rejected

_WARNING_QUIET_S = 10.0

log = logging.getLogger("seqd")


class Reporter:
    """One thread reports, and any may take the rejections that have gathered."""

    def __init__(
        self, url: str, on_reject: Callable[[Rejected], object] | None, kept_bytes_max: int
    ) -> None:
        self._url = url
        self._on_reject = on_reject
        self._kept_bytes_max = kept_bytes_max
        self._lock = threading.Lock()
        self.kept = Rejected()
        self._kept_bytes = 0
        self._warned_fields: set[str] = set()
        self._warned_until = 0.0

    def report(self, batch: Batch, receipt: Receipt) -> None:
        """Logs the warnings, and gives the rejections to `on_reject` or keeps them."""
        self._log_warnings(receipt.warnings)
        if not receipt.rejected:
            return
        rejected, size = _list_rejections(batch, receipt)
        if self._on_reject:
            try:
                self._on_reject(rejected)
                return
            except BaseException:  # even SystemExit, which would only end this thread
                log.exception("on_reject failed, so flush will raise its rejections")
        self._keep(rejected, size)

    def raise_kept(self) -> None:
        """Raises the rejections since the last call, if there are any."""
        with self._lock:
            rejected, self.kept, self._kept_bytes = self.kept, Rejected(), 0
        if rejected.count:
            raise rejected

    def _keep(self, rejected: Rejected, size: int) -> None:
        """A program may never flush. It is still told, and does not run out of memory."""
        with self._lock:
            is_first = self.kept.count == 0
            self.kept.count += rejected.count
            if self._kept_bytes < self._kept_bytes_max:
                self._kept_bytes += size
                self.kept.events += rejected.events
                self.kept.reasons += rejected.reasons
                self.kept.unsure += rejected.unsure
        if is_first:
            log.warning("%s: %s", self._url, rejected)

    def _log_warnings(self, warnings: list[Remark]) -> None:
        """One mistake draws a warning for every event, so each field is logged now and then."""
        if time.monotonic() >= self._warned_until:
            self._warned_fields.clear()
            self._warned_until = time.monotonic() + _WARNING_QUIET_S
        for warning in warnings:
            if warning.field not in self._warned_fields:
                self._warned_fields.add(warning.field)
                log.warning("%s warns: %r", self._url, str(warning))


def _list_rejections(batch: Batch, receipt: Receipt) -> tuple[Rejected, int]:
    """Also returns the size of the events that it lists."""
    lines = [batch.lines[error.index] for error in receipt.errors]
    reasons = [str(error) for error in receipt.errors]
    unsure = []
    if unnamed := receipt.rejected - len(receipt.errors):
        # Asking again would have the server keep them twice, and a replay store them twice.
        rest = batch.lines[receipt.errors[-1].index + 1 :] if receipt.errors else batch.lines
        if unnamed == len(rest):
            lines += rest
            reasons += ["the reply had no room for the reason"] * unnamed
        else:
            unsure = rest
    rejected = Rejected()
    rejected.count, rejected.reasons = receipt.rejected, reasons
    rejected.events = [decode_event(line) for line in lines]
    rejected.unsure = [decode_event(line) for line in unsure]
    return rejected, sum(map(len, lines + unsure))
