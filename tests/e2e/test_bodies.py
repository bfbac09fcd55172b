"""Request bodies: their forms and encodings, partial acceptance, and the size limit."""

import gzip
import json

import pytest

from harness.client import EVENTS, head
from harness.common import events, ndjson, wait_until
from harness.records import zstd

THREE = events("a", [1, 2, 3])
LINES = ndjson(THREE)
ONE_BAD = events("a", [1, 2, "free", 4, 5])


def stored(server):
    return [n for record in server.drain() for n in record["n"]]


FORMS = {
    "array": json.dumps(THREE),
    "indented array": json.dumps(THREE, indent=2),
    "indented object": json.dumps({"id": "a", "_steps": {"n": [1, 2, 3]}}, indent=2),
    "ndjson": LINES,
    "no final newline": LINES.rstrip(),
    "crlf and blank lines": b"\r\n" + LINES.replace(b"\n", b"\r\n\r\n"),
    "escaped keys": LINES.replace(b'"n"', rb'"\u006e"'),
}


@pytest.mark.parametrize("body", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_steps(server, body):
    server.send(body)
    assert stored(server) == [1, 2, 3]


def test_json_is_recognised_whatever_its_label(server):
    labels = ["application/json", "text/plain;charset=UTF-8", "application/x-www-form-urlencoded"]
    for label in labels:
        reply = server.post(THREE, headers={"Content-Type": label})
        assert (reply.status, reply.json) == (200, {"accepted": 3, "rejected": 0, "errors": []})
        assert reply.headers.get_content_type() == "application/json"


def test_a_body_with_no_event_is_fine(server):
    for body in ["", "\n", "[]"]:
        assert server.post(body).outcome == (200, 0, 0)


@pytest.mark.parametrize(("encoding", "compress"), [("gzip", gzip.compress), ("zstd", zstd)])
class TestCompressed:
    def test_one_member_or_several(self, server, encoding, compress):
        for body in [compress(LINES), compress(LINES[:25]) + compress(LINES[25:])]:
            assert server.post(body, headers={"Content-Encoding": encoding}).outcome == (200, 3, 0)
        assert stored(server) == [1, 2, 3, 1, 2, 3]

    def test_a_damaged_body_stores_nothing(self, server, encoding, compress):
        for body in [compress(LINES)[:-3], compress(LINES)[:-1] + b"\x55", LINES]:
            reply = server.post(body, headers={"Content-Encoding": encoding})
            assert reply.status == 400
            assert encoding in reply.json["error"]
        assert stored(server) == []

    def test_the_limit_applies_after_decompression(self, serve, encoding, compress):
        server = serve(limits={"body": "64KiB"})
        headers = {"Content-Encoding": encoding}
        assert server.post(compress(LINES.ljust(65537)), headers=headers).status == 413
        assert server.post(compress(LINES.ljust(65536)), headers=headers).status == 200
        assert stored(server) == [1, 2, 3]


def test_an_unknown_encoding_gets_415(server):
    reply = server.post(LINES, headers={"Content-Encoding": "br"})
    assert reply.status == 415
    assert "gzip" in reply.json["error"]


def test_one_bad_event_of_five_is_set_aside_alone(server):
    reply = server.post(ONE_BAD)
    assert reply.outcome == (200, 4, 1)
    (error,) = reply.json["errors"]
    assert (error["index"], error["field"]) == (2, "n")
    assert stored(server) == [1, 2, 4, 5]

    (line,) = wait_until(server.rejected, "the rejected file")
    assert (line["reason"], line["message"]) == ("value", error["message"])
    assert line["raw"] == json.dumps(ONE_BAD[2])
    assert line["time"]


def test_atomic_stores_all_or_nothing(server):
    reply = server.post(ONE_BAD, EVENTS + "?atomic=true")
    assert reply.outcome[:2] == (400, 0)
    assert [error["index"] for error in reply.json["errors"]] == [2]
    assert server.post(THREE, EVENTS + "?atomic=true").outcome == (200, 3, 0)
    assert stored(server) == [1, 2, 3]


def test_the_reply_lists_twenty_errors_and_the_folder_keeps_all(server):
    reply = server.post(events("a", ["x"] * 30))
    assert reply.outcome == (400, 0, 30)
    assert [error["index"] for error in reply.json["errors"]] == list(range(20))
    wait_until(lambda: len(server.rejected()) == 30, "30 rejected lines")


BROKEN = {
    "cut": b'{"id": "a", "n": ',
    "open string": b'{"id": "a',
    "not json": b"hello",
    "not an object": b"17",
    "invalid utf-8": b'{"id": "a", "n": 9, "extra": "\xff"}',
}


@pytest.mark.parametrize("line", BROKEN.values(), ids=BROKEN)
def test_a_broken_line_costs_only_itself(server, line):
    for index in range(4):
        lines = LINES.splitlines()
        lines.insert(index, line)
        reply = server.post(b"\n".join(lines))
        assert reply.outcome == (200, 3, 1), index
        assert reply.json["errors"][0]["index"] == index
    assert stored(server) == [1, 2, 3] * 4
    wait_until(lambda: len(server.rejected()) == 4, "4 rejected lines")


def test_invalid_utf8_in_an_array_costs_only_its_event(server):
    body = b'[{"id": "a", "n": 1}, {"id": "\xc3", "n": 2}, {"id": "a", "n": 3}]'
    assert server.post(body).outcome == (200, 2, 1)
    assert stored(server) == [1, 3]


def test_an_array_that_is_cut_short_stores_nothing(server):
    reply = server.post(json.dumps(THREE)[:-5])
    assert (reply.status, list(reply.json)) == (400, ["error"])
    assert stored(server) == []


def test_a_senders_text_stays_text_in_the_reply_and_the_rejected_file(server):
    event = {"id": "a", "n": '"}\r\n\\ ' + "é" * 300}
    assert server.post(json.dumps(event, ensure_ascii=False)).outcome == (400, 0, 1)
    (line,) = wait_until(server.rejected, "the rejected file")
    assert json.loads(line["raw"]) == event


def test_a_batch_of_ten_megabytes_is_accepted(server):
    body = ndjson({"id": "a", "n": n, "extra": "x" * 2000} for n in range(5000))
    assert len(body) > 10**7
    server.send(body)
    assert stored(server) == list(range(5000))


def test_one_byte_over_the_limit_gets_413_and_stores_nothing(serve):
    server = serve(limits={"body": "64KiB"})
    over = LINES.ljust(65537)
    for body in [over, iter([over[:40000], over[40000:]])]:  # with a length, and chunked
        reply = server.post(body)
        assert reply.status == 413
        assert "limits.body" in reply.json["error"]
    server.send(over[:-1])
    assert stored(server) == [1, 2, 3]


def test_a_body_that_could_never_fit_in_memory_gets_413_not_503(serve):
    server = serve(limits={"memory": "16MiB", "body": "1GiB"})
    with server.connect_raw() as client:
        client.send(head(f"Content-Length: {64 << 20}", "Expect: 100-continue"))
        assert client.reply().status == 413
