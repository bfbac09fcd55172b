"""The Date of every reply, and the Host that the status page asks for."""

import socket
import time
from email.utils import formatdate

from harness.client import head
from harness.common import events, wait_until


def dated(ask):
    """The reply of `ask()`, whose Date must be the present, give or take the clock's tick."""
    before = int(time.time()) - 1
    reply = ask()
    seconds = range(before, int(time.time()) + 1)
    assert reply.headers.get_all("Date") in [[formatdate(s, usegmt=True)] for s in seconds]
    return reply


def ask_raw(server, listener, data):
    with server.connect_raw(listener) as client:
        client.send(data)
        return client.reply()


def test_every_kind_of_reply_has_a_date(server):
    assert dated(lambda: server.post(events("a", [1]))).status == 200
    assert dated(lambda: server.call("GET", "/nowhere")).status == 404
    assert dated(lambda: server.call("HEAD", "/", listener="admin")).status == 200
    assert dated(lambda: ask_raw(server, "http", b"?\r\n")).status == 400
    assert dated(lambda: ask_raw(server, "tcp", head())).status == 400


def test_the_date_moves_on_and_is_there_for_one_who_is_turned_away(serve):
    server = serve(limits={"connections": 1})
    with server.connect() as client:

        def date():
            return dated(lambda: client.call("GET", "/healthz")).headers["Date"]

        first = date()
        wait_until(lambda: date() != first, "the next second")
        assert dated(lambda: ask_raw(server, "http", head())).status == 503


def get(server, path, host):
    return server.call("GET", path, headers={"Host": host}, listener="admin")


def test_the_status_page_answers_only_to_this_machines_names(server):
    for path in ("/", "/v1/status"):
        for host in ("127.0.0.1:8472", "[::1]:8472", "localhost", socket.gethostname()):
            assert get(server, path, host).status == 200
        reply = get(server, path, "rebound.example:8472")
        assert reply.status == 403
        assert "admin_tokens" in reply.json["error"]
    assert ask_raw(server, "admin", b"GET /v1/status HTTP/1.0\r\n\r\n").status == 200
    for path in ("/healthz", "/readyz", "/metrics"):
        assert get(server, path, "seqd.example").status == 200
    assert ask_raw(server, "admin", head(path="/v1/flush")).status == 200


def test_admin_tokens_lift_the_rule_on_hosts(serve):
    server = serve(admin_tokens=["secret"])
    assert get(server, "/v1/status?token=secret", "seqd.example").status == 200
    assert get(server, "/v1/status", "seqd.example").status == 401
