"""The client: a bounded queue of events, and a thread that delivers them.

An event leaves the queue only when the server has stored or rejected it. One batch, taken from the
front, is under way at a time, and is sent unchanged until it has an answer. So the order holds, and
the server can tell a retry.

The thread runs only while there are events. It is no daemon, so the interpreter waits for it at
exit, as does a child of `multiprocessing`, which runs no `atexit` handlers. Once the main thread
has ended it no longer retries without end, but gives up after `timeout`.

One lock guards the state. It is never held during a request, a callback or a call of `logging`.

Reads of live sessions wait for the queue, and then run in the caller's thread (_live.py).
"""

import itertools
import math
import os
import ssl
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Mapping
from types import TracebackType
from typing import Any, NoReturn, overload

from seqd._connection import Address, Failure, backoff
from seqd._endpoint import BATCH_EVENTS_MAX, Batch, Endpoint, Receipt, TooLarge
from seqd._event_json import encode_event
from seqd._layout import Arrays, Layout
from seqd._live import Key, LiveRoutes
from seqd._reporter import Reporter, log
from seqd._send_errors import Rejected, Unavailable

__all__ = ["Client", "Rejected", "Unavailable"]

_EXIT_CHECK_S = 0.2  # nothing announces the end of the main thread


class Client:
    """Sends events to one stream, in batches, exactly once and in order, and reads its sessions.

    Threads may share a client. After a fork, the child's copy starts with an empty queue.

    Args:
        url: The server's `listen.http`, such as `http://localhost:8470`.
        stream: The stream's name.
        token: One of the stream's `tokens`.
        read_token: One of its `live.tokens`, for `read` and `snapshot`.
        timeout: Seconds to wait for room in the queue, the next acknowledgement, or a record.
        on_reject: Takes a `Rejected` for each batch with rejections, which `flush` then does not
            raise. It runs in the client's thread, and may call `send`.
        linger: Seconds that a batch waits to fill.
        batch_events: The most events in a request, which never has more than 1000.
        batch_bytes: The most bytes in a request, unless one event is larger.
        queue_bytes: `send` blocks while this many bytes of JSON are not acknowledged.
        ssl_context: For https, in place of the system's certificates.
    """

    def __init__(
        self,
        url: str,
        stream: str,
        token: str | None = None,
        *,
        read_token: str | None = None,
        timeout: float = 30.0,
        on_reject: Callable[[Rejected], object] | None = None,
        linger: float = 0.05,
        batch_events: int = BATCH_EVENTS_MAX,
        batch_bytes: int = 512 << 10,
        queue_bytes: int = 16 << 20,
        ssl_context: ssl.SSLContext | None = None,
    ) -> None:
        for name, value in [
            ("timeout", timeout),
            ("batch_events", batch_events),
            ("batch_bytes", batch_bytes),
            ("queue_bytes", queue_bytes),
        ]:
            if not (isinstance(value, int | float) and 0 < value < math.inf):
                raise ValueError(f"{name}: expected a finite number above 0, got {value!r}")
        if not 0 <= linger < math.inf:
            raise ValueError(f"linger: expected a finite number from 0, got {linger!r}")
        address = Address(url, stream, ssl_context)
        self._endpoint = Endpoint(address, token, timeout)
        self._live = LiveRoutes(address, read_token, timeout)
        self._timeout = timeout
        self._on_reject = on_reject
        self._linger = linger
        self._batch_events = min(math.ceil(batch_events), BATCH_EVENTS_MAX)
        self._batch_bytes = min(batch_bytes, queue_bytes)
        self._queue_bytes_max = queue_bytes
        self._is_closed = False
        self._start_empty()
        _clients.add(self)

    def _start_empty(self) -> None:
        """Sets all that belongs to one process."""
        self._changed = threading.Condition()
        self._queue: deque[bytes] = deque()
        self._queue_bytes = 0
        self._answered = 0  # how many events have left the queue
        self._batch: Batch | None = None  # the front of the queue, once it has been tried
        self._batch_began = 0.0
        self._failure: Failure | None = None  # of that batch's latest try
        self._retry_at = 0.0
        self._backoff = backoff()
        self._thread: threading.Thread | None = None
        self._waiters = 0
        self._raised: Unavailable | None = None  # since the last answer
        self._is_stopped = False  # `close` has given up, and handed the events back
        self._reporter = Reporter(self._endpoint.url, self._on_reject, self._queue_bytes_max)

    def send(self, event: Mapping[str, Any]) -> None:
        """Queues a copy of the event, and blocks while the queue is full.

        Raises:
            TypeError, ValueError: A value cannot be sent, such as a datetime with no zone.
            Unavailable: There was no room within `timeout`, or the server refuses the client, as
                for a wrong token. This event was not queued.
            RuntimeError: The client is closed.
        """
        line = encode_event(event)
        with self._changed:
            # `on_reject` must not wait for its own thread, and may still run during `close`.
            if threading.current_thread() is not self._thread:
                self._wait_for_room()
            self._start_thread()
            self._queue.append(line)
            self._queue_bytes += len(line)
            if self._is_batch_full():
                self._changed.notify_all()
        if _is_exiting() and threading.current_thread() is threading.main_thread():
            self._wait_for_answers()  # in an `atexit` handler, after which no thread is awaited

    def flush(self) -> None:
        """Returns once the server has acknowledged every event that was sent before the call.

        Raises:
            Rejected: It rejected events since the last flush, and there is no `on_reject`.
            Unavailable: It acknowledged nothing for `timeout`, or refuses the client. The events
                stay queued.
        """
        self._wait_for_answers()
        self._reporter.raise_kept()

    @overload
    def read(self, key: Key, *, last: int | None = None, layout: None = None) -> bytes | None: ...
    @overload
    def read(self, key: Key, *, last: int | None = None, layout: Layout) -> Arrays | None: ...

    def read(
        self, key: Key, *, last: int | None = None, layout: Layout | None = None
    ) -> bytes | Arrays | None:
        """Gives the last steps of the key's open session, or None if it has none.

        Events that this client has queued are delivered first, so the record has them.

        Args:
            key: The session key.
            last: The most steps to give. The default, and the limit, is the stream's `live.steps`.
            layout: Makes the result `(context, steps)`: a batch of one record, in NumPy arrays.
                Without it the result is the serialised record.

        Raises:
            TypeError, ValueError: An argument is wrong, or the client has no `read_token`.
            Unavailable: The queue was not delivered, no record came within `timeout`, or the server
                refuses the client, as for a wrong token or a stream without `live`.
            RuntimeError: The client is closed.
        """
        return self._fetch(key, last, None, layout)

    @overload
    def snapshot(
        self, key: Key, id: str, *, last: int | None = None, layout: None = None
    ) -> bytes | None: ...
    @overload
    def snapshot(
        self, key: Key, id: str, *, last: int | None = None, layout: Layout
    ) -> Arrays | None: ...

    def snapshot(
        self, key: Key, id: str, *, last: int | None = None, layout: Layout | None = None
    ) -> bytes | Arrays | None:
        """As `read`, and the server keeps that very record under `_served`, with `id` as its
        `seqd_request`.

        A call never leaves two records. So if a reply is lost it does not try again, but raises
        `Unavailable`, and the record may or may not have been kept.
        """
        if not isinstance(id, str):
            raise TypeError(f"id: expected text, got {type(id).__name__}")
        return self._fetch(key, last, id, layout)

    def close(self) -> None:
        """Takes no more events, flushes, and closes the connections. Raises as `flush` does.

        After `Unavailable` the retries stop, until `close` or `flush` is called again.
        """
        self._stop_taking()
        self._wait_for_answers()
        while self._queue:  # `on_reject` has sent more
            self._wait_for_answers()
        self.flush()

    def __enter__(self) -> "Client":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        """Closes. If the block has raised, that exception goes on, and a failure is logged."""
        try:
            if error and error is self._raised:
                self._give_up()  # the server has had its time
            self.close()
        except (Rejected, Unavailable) as failure:
            if not error:
                raise
            log.error("%s", failure)

    # The callers' side

    def _fetch(
        self, key: Key, last: int | None, snapshot_id: str | None, layout: Layout | None
    ) -> bytes | Arrays | None:
        if self._is_closed:
            raise RuntimeError("the client is closed")
        request = self._live.make_request(key, last, snapshot_id)
        self._wait_for_answers()
        record = self._live.fetch(request)
        return layout.parse([record]) if layout and record else record

    def _stop_taking(self) -> None:
        self._live.close()
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
            if not self._thread:
                self._endpoint.close()

    def _give_up(self) -> NoReturn:
        with self._changed:
            self._stop_taking()
            raise self._unavailable()

    def _wait_for_room(self) -> None:
        if self._queue_bytes >= self._queue_bytes_max or self._is_refused():
            self._wait(lambda: self._is_closed or self._queue_bytes < self._queue_bytes_max)
            if self._is_refused() and not self._is_closed:
                raise self._unavailable()
        if self._is_closed:
            raise RuntimeError("the client is closed")

    def _wait_for_answers(self) -> None:
        with self._changed:
            if threading.current_thread() is self._thread:
                raise RuntimeError("on_reject cannot call flush, close, read or snapshot")
            if self._is_refused():
                self._failure, self._retry_at = None, 0  # the cause may have been put right
            goal = self._answered + len(self._queue)
            while self._answered < goal:
                self._wait_for_progress()

    def _wait_for_progress(self) -> None:
        before = self._answered
        self._wait(lambda: self._answered > before)

    def _wait(self, is_done: Callable[[], bool]) -> None:
        """Hurries the thread until `is_done`, or raises Unavailable. Needs the lock."""
        self._waiters += 1
        self._is_stopped = False
        try:
            self._start_thread()
            self._changed.notify_all()
            self._changed.wait_for(lambda: is_done() or self._is_refused(), self._timeout)
        finally:
            self._waiters -= 1
        if not is_done():
            raise self._unavailable()

    def _is_refused(self) -> bool:
        return self._failure is not None and self._failure.is_permanent

    def _unavailable(self) -> Unavailable:
        self._is_stopped = self._is_closed
        self._changed.notify_all()
        self._raised = Unavailable(self._describe_queue(), self._queue)
        return self._raised

    def _describe_queue(self) -> str:
        cause = self._failure.cause if self._failure else f"no reply in {self._timeout:g} seconds"
        text = f"{self._endpoint.url} has not acknowledged {len(self._queue)} events: {cause}"
        rejected = self._reporter.kept
        return f"{text}. Before that, {rejected}" if rejected.count else text

    def _start_thread(self) -> None:
        if not self._thread:
            thread = threading.Thread(target=self._run, name="seqd.Client", daemon=False)
            thread.start()
            self._thread = thread

    # The thread's side

    def _run(self) -> None:
        while batch := self._next_batch():
            try:
                outcome = self._endpoint.post(batch)
            except Exception as error:  # callers must hear of it, and the queue must outlive it
                self._endpoint.close()
                batch.may_be_stored = True
                outcome = Failure(repr(error), is_permanent=True)
            if isinstance(outcome, Receipt):
                self._finish(batch, outcome)
            elif isinstance(outcome, TooLarge):
                self._divide(batch)
            else:
                self._fail(outcome)

    def _next_batch(self) -> Batch | None:
        """Waits until a try is due. None ends the thread."""
        linger_end = time.monotonic() + self._linger
        with self._changed:
            if threading.current_thread() is not self._thread:
                return None  # Ctrl-C interrupted its start, so another may follow
            while self._queue and not self._should_give_up():
                is_lingering = not (self._batch or self._waiters or self._is_batch_full())
                due = linger_end if is_lingering and not _is_exiting() else self._retry_at
                if (left := due - time.monotonic()) <= 0:
                    return self._batch or self._begin_batch()
                self._changed.wait(min(left, _EXIT_CHECK_S))
            self._thread = None
            if self._is_closed:
                self._endpoint.close()
            if not self._queue or self._is_stopped:
                return None
            description = self._describe_queue()
        log.error("giving up, as the program is ending: %s", description)
        return None

    def _should_give_up(self) -> bool:
        is_late = self._failure is not None and time.monotonic() - self._batch_began > self._timeout
        holds_up_exit = _is_exiting() and (is_late or self._is_refused())
        return not self._waiters and (self._is_stopped or holds_up_exit)

    def _is_batch_full(self) -> bool:
        return len(self._queue) >= self._batch_events or self._queue_bytes >= self._batch_bytes

    def _begin_batch(self) -> Batch:
        front = list(itertools.islice(self._queue, self._batch_events))
        fitting = sum(size <= self._batch_bytes for size in itertools.accumulate(map(len, front)))
        self._batch, self._batch_began = Batch(front[: max(fitting, 1)]), time.monotonic()
        return self._batch

    def _divide(self, batch: Batch) -> None:
        """Its events are still at the front of the queue. Later batches are smaller too."""
        with self._changed:
            self._batch, self._batch_bytes = None, batch.size // 2

    def _fail(self, failure: Failure) -> None:
        with self._changed:
            is_first, self._failure = self._failure is None, failure
            self._retry_at = time.monotonic() + max(failure.retry_after, next(self._backoff))
            self._changed.notify_all()
        if is_first:
            log.warning("%s: will retry: %s", self._endpoint.url, failure.cause)

    def _finish(self, batch: Batch, receipt: Receipt) -> None:
        """Reports first, so that all is said by the time that `flush` returns."""
        seconds = time.monotonic() - self._batch_began
        if batch.may_be_stored and seconds > self._timeout:
            log.warning(
                "%s: retries took %.0f seconds; if dedupe_window is less, %d events may be doubled",
                self._endpoint.url,
                seconds,
                len(batch.lines),
            )
        self._reporter.report(batch, receipt)
        with self._changed:
            for _ in batch.lines:
                self._queue_bytes -= len(self._queue.popleft())
            self._answered += len(batch.lines)
            self._batch = self._failure = self._raised = None
            self._backoff = backoff()
            self._changed.notify_all()


def _is_exiting() -> bool:
    return not threading.main_thread().is_alive()


def _leave_all_to_parent() -> None:
    for client in _clients:
        client._start_empty()
        client._endpoint.leave_to_parent()
        client._live.leave_to_parent()


_clients: "weakref.WeakSet[Client]" = weakref.WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_all_to_parent)
