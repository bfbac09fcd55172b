"""Load at a fixed pace, for measuring reply times. A reply's delay counts from when its request was
due, and not from when a connection was free for it, so that a stall counts in full."""

import selectors
import statistics
import time
from collections import deque
from typing import NamedTuple

from clients import connect, http_request, read_reply

PATIENCE_S = 60


class Reply(NamedTuple):
    due: float
    answered: float
    body: bytes


def p99_ms(replies):
    delays = [reply.answered - reply.due for reply in replies]
    return 1000 * (statistics.quantiles(delays, n=100)[98] if len(delays) > 1 else delays[0])


class Schedule:
    """Requests from an iterator, at a fixed rate and on connections of their own."""

    def __init__(self, server, requests, per_second, seconds):
        self.requests = requests
        self.per_second = per_second
        self.total = int(per_second * seconds)
        self.idle = deque(connect(server.port) for _ in range(server.workload.connections))
        self.sent = 0
        self.replies = []

    def can_send(self):
        return self.idle and self.sent < self.total

    def next_due(self, start):
        return start + self.sent / self.per_second

    def send(self, selector, due):
        connection = self.idle.popleft()
        connection.sendall(next(self.requests))
        self.sent += 1

        def receive():
            body = read_reply(connection)
            self.replies.append(Reply(due, time.monotonic(), body))
            selector.unregister(connection)
            self.idle.append(connection)

        selector.register(connection, selectors.EVENT_READ, receive)


def posts(server, bodies, per_second, seconds):
    return Schedule(server, (http_request(server, body) for body in bodies), per_second, seconds)


def run(*schedules, watch=None):
    """Returns once all have their replies. It calls `watch.poll()` whenever `watch` is readable."""
    # Unlike epoll, select can wait for less than a millisecond.
    with selectors.SelectSelector() as selector:
        if watch:
            selector.register(watch, selectors.EVENT_READ, watch.poll)
        start = time.monotonic()
        while any(len(each.replies) < each.total for each in schedules):
            for each in schedules:
                if each.can_send() and (due := each.next_due(start)) <= time.monotonic():
                    each.send(selector, due)
            dues = [each.next_due(start) for each in schedules if each.can_send()]
            ready = selector.select(max(0, min(dues) - time.monotonic()) if dues else PATIENCE_S)
            if not ready and not dues:
                raise TimeoutError("gave up waiting for a reply")
            for key, _ in ready:
                key.data()
    for each in schedules:
        for connection in each.idle:
            connection.close()
