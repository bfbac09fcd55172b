"""With `archive: true`, each accepted or skipped event is also kept as it came, exactly once."""

import base64
import json
import random
import socket
import time

import pytest

from harness import records
from harness.common import PATIENCE_S, events, ndjson, seqd, stream, wait_until
from harness.disks import fill, small_disk
from harness.encoders import flac, wav_of
from harness.reloading import reload
from harness.tcp import Request, TcpClient, batch, chunk

HEAD = {"order", "version", "time", "received_us", "index"}
TOKEN = "wk/7f3a9c1e5b2d="
AUDIO = {
    "audio": {"feature": "wave", "sample_rate": 8000},
    "context": {"room": "int64"},
    "steps": {"wave": {"type": "float", "shape": [4]}},
}


def archiving(**settings):
    return stream(archive=True, **settings)


def archive_files(server):
    return records.files(server.output_dir / "_raw" / "s")


def archive_text(server):
    server.flush()
    return b"".join(map(records.decompress, archive_files(server)))


def archived(server):
    """The lines in their order of arrival. Python would take NaN, which is not JSON."""
    lines = archive_text(server).split(b"\n")[:-1]
    found = [json.loads(line, parse_constant=pytest.fail) for line in lines]
    return sorted(found, key=lambda line: (line["order"], line["index"]))


def rejected(server, count):
    wait_until(lambda: len(server.rejected()) == count, "the rejected lines")
    return server.rejected()


def members(line):
    return {name: value for name, value in line.items() if name not in HEAD}


def numbers(server):
    return [line["event"]["n"] for line in archived(server)]


@pytest.fixture
def server(serve):
    return serve(archiving(skip={"bot": [1]}))


def test_an_event_is_kept_byte_for_byte_with_its_time_and_key(server):
    event = b'{"n": 1.0e0, "id":7 ,"new":{"a":["\\u00e9\xc3\xa9", 12345678901234567890123]}}'
    before_us = time.time_ns() // 1000
    server.send(event)
    assert archive_text(server).endswith(b',"key":"7","event":' + event + b"}\n")
    (line,) = archived(server)
    assert before_us <= line["received_us"] <= line["order"] <= time.time_ns() // 1000
    (path,) = archive_files(server)
    assert path.parent.name == "dt=" + line["time"][:10]
    assert path.name.endswith(".ndjson.zst")


def test_every_line_is_json_whatever_the_event_was(server):
    server.send(json.dumps(events("a", [1, 2]), indent=2).replace("\n", "\r\n"))
    server.send('{"id":"a","n":3,"x":NaN}')
    assert [members(line) for line in archived(server)] == [
        *({"key": "a", "event": event} for event in events("a", [1, 2])),
        {"key": "a", "raw": '{"id":"a","n":3,"x":NaN}'},
    ]


def test_what_came_from_the_url_is_kept(server):
    assert server.post({"n": 1}, "/v1/streams/s/sessions/a%20b/events").status == 200
    assert server.post(None, "/v1/streams/s/sessions/a%20b/close").status == 200
    assert [members(line) for line in archived(server)] == [
        {"key": "a b", "url_key": "a b", "event": {"n": 1}},
        {"key": "a b", "url_key": "a b", "closes": True, "event": {}},
    ]


def test_the_routes_of_trackers_are_archived_without_their_token(serve):
    routes = [
        {"path": "/batch", "events_at": "batch", "token_at": "writeKey"},
        {"path": "/pixel.gif", "method": "GET"},
    ]
    server = serve(archiving(tokens=[TOKEN, "web"], routes=routes))
    event = {"id": "a", "n": 1, "writeKey": TOKEN, "page": "/website?k=" + TOKEN}
    body = json.dumps({"writeKey": TOKEN, "batch": [event, {**event, "n": "x"}]})
    assert server.post(body, "/batch").outcome == (200, 1, 1)
    assert server.call("GET", "/pixel.gif?id=a&n=2&token=web&again=web").status == 200
    stars = "*" * len(TOKEN)
    assert [line["event"] for line in archived(server)] == [
        {"id": "a", "n": 1, "writeKey": stars, "page": "/website?k=" + stars},
        {"id": "a", "n": "2", "again": "***"},
    ]
    assert TOKEN not in json.dumps(rejected(server, 1))


def test_lines_are_archived(serve):
    server = serve(archiving(lines="127.0.0.1:0", skip={"bot": [1]}))
    for sent in (events("a", [1, 2]), [{"id": "a", "n": 3, "bot": 1}]):
        with socket.create_connection(("127.0.0.1", server.ports["lines_s"]), PATIENCE_S) as sender:
            sender.sendall(ndjson(sent))
            sender.shutdown(socket.SHUT_WR)
            assert sender.recv(1) == b""
    assert numbers(server) == [1, 2, 3]


def test_a_csv_row_has_its_header_and_dialect(server):
    body = 'id;n;note\r\na;1;"caf\xe9\nau lait"\r\nb;x;\r\n'.encode("latin1")
    assert server.post(body, headers={"Content-Type": "text/csv"}).outcome == (200, 1, 1)
    shared = {"format": "csv", "csv": {"delimiter": ";", "header": "id;n;note"}}
    assert [members(line) for line in archived(server)] == [
        {"key": "a", **shared, "raw": 'a;1;"caf\xe9\nau lait"'}
    ]
    (line,) = rejected(server, 1)
    assert line.items() >= {"key": "b", **shared, "line": 4, "raw": "b;x;"}.items()


def test_a_chunk_is_kept_as_its_bytes_and_a_batch_that_is_sent_again_is_not(server):
    chunks = [chunk("a", 2, n=[1, 2], new=[0.5, 1.5]), chunk("b", 1, n=["x"])]
    chunks.append(chunk("c", 1, {"bot": [1]}, n=[3]))
    for _ in range(2):
        with TcpClient(server) as client:
            assert client.call(batch(5, *chunks)).accepted == 2
    lines = [*archived(server), rejected(server, 2)[0]]
    sent = Request(batch={"chunks": chunks}).batch.chunks
    assert [(line["key"], line["index"]) for line in lines] == [("a", 0), ("c", 2), ("b", 1)]
    for line in lines:
        assert base64.b64decode(line["chunk"]) == sent[line["index"]].SerializeToString()
        assert line["id"] == f"{lines[0]['id'][:22]}-5-{line['index']}"


@pytest.mark.parametrize(
    ("encode", "content_type"),
    [
        (bytes, "application/octet-stream"),
        (wav_of, "audio/wav"),
        pytest.param(lambda pcm: flac(wav_of(pcm)), "audio/flac", marks=pytest.mark.systems),
    ],
    ids=["pcm", "wav", "flac"],
)
def test_audio_is_kept_as_it_came(serve, encode, content_type):
    server = serve(archiving(**AUDIO))
    body = encode(random.Random(1).randbytes(4000))
    path = "/v1/streams/s/sessions/a/audio?room=4&end=true&mic=a+b"
    assert server.post(body, path, {"Content-Type": content_type}).outcome == (200, 1, 0)
    (line,) = archived(server)
    assert members(line) == {
        "key": "a",
        "url_key": "a",
        "format": "audio",
        "content_type": content_type,
        "end": True,
        "query": "room=4&mic=a%20b",
        "audio": base64.b64encode(body).decode(),
    }


@pytest.mark.parametrize("size", [4000, 100_000])
def test_a_rejected_line_holds_no_audio(serve, size):
    server = serve(archiving(**AUDIO))
    pcm = random.Random(1).randbytes(size)
    assert server.post(pcm, "/v1/streams/s/sessions/a/audio?room=x").outcome == (400, 0, 1)
    with TcpClient(server) as client:
        assert client.call(batch(1, chunk("a", 0, {"room": ["x"]}, wave=pcm))).rejected
    for line in rejected(server, 2):
        assert (line["key"], line["omitted"]) == ("a", "audio")
        assert len(json.dumps(line)) < 1000
    assert archived(server) == []


def test_skipped_events_are_kept_even_in_a_request_of_nothing_else(server):
    sent = [{"id": "a", "bot": 1, "n": "x"}, {"bot": 1}]
    server.send(sent)
    server.kill()
    server.start()
    assert [members(line) for line in archived(server)] == [
        {"key": "a", "event": sent[0]},
        {"event": sent[1]},
    ]
    assert server.drain() == []


def test_duplicates_are_not_archived(serve):
    server = serve(archiving(dedupe_by="n", skip={"bot": [1]}))
    server.send(events("a", [1, 2, 1]))
    server.send(events("a", [2, 3]))
    for _ in range(2):
        reply = server.post([{"id": "a", "n": 4, "bot": 1}], headers={"Idempotency-Key": "k"})
        assert reply.outcome == (200, 1, 0)
    assert numbers(server) == [1, 2, 3, 4]


@pytest.mark.parametrize("headers", [{}, {"Idempotency-Key": "k"}], ids=["plain", "keyed"])
def test_archived_and_rejected_lines_keep_their_places_in_the_request(server, headers):
    assert server.post(events("a", ["x", 1, "y", 2]), headers=headers).outcome == (200, 2, 2)
    lines = [*archived(server), *rejected(server, 2)]
    assert [line["index"] for line in lines] == [1, 3, 0, 2]
    assert len({(line["order"], line["received_us"], line["key"]) for line in lines}) == 1
    ids = [f"{lines[0]['id'][:22]}-{line['index']}" if headers else None for line in lines]
    assert [line.get("id") for line in lines] == ids


def test_an_atomic_request_that_is_refused_leaves_nothing(server):
    sent = [{"id": "a", "bot": 1}, *events("a", [1, "x"])]
    assert server.post(sent, "/v1/streams/s/events?atomic=true").outcome == (400, 0, 1)
    assert archived(server) == []


def test_kills_lose_and_repeat_nothing_and_the_manifests_match(serve):
    server = serve(archiving(output={"rotate": {"records": 30}}))
    for first in range(0, 300, 20):
        server.send(events(f"k{first % 3}", range(first, first + 20)))
        if first % 100 == 40:
            server.flush()
        if first % 100 == 80:
            server.kill()
            server.start()
    assert numbers(server) == list(range(300))
    manifests = records.files(server.output_dir / "_meta/s/raw_manifest")
    listed = [json.loads(line) for path in manifests for line in path.read_text().splitlines()]
    assert sorted(
        (line["file"].split("/")[-1], line["events"], line["bytes"]) for line in listed
    ) == [
        (path.name, records.decompress(path).count(b"\n"), path.stat().st_size)
        for path in archive_files(server)
    ]


def test_a_reload_switches_the_archive(serve):
    server = serve()
    server.send(events("a", [1]))
    reload(server, archiving())
    assert "  archive  each event as it came" in seqd("check", "-c", server.config).stdout
    server.send(events("a", [2]))
    reload(server, stream())
    assert "archive  each" not in seqd("check", "-c", server.config).stdout
    server.send(events("a", [3]))
    assert numbers(server) == [2]
    assert [record["n"] for record in server.drain()] == [[1, 2, 3]]


def test_the_copy_counts_in_the_memory_limit(serve):
    """Both streams read the same few bytes of each body, and only one keeps the rest."""
    streams = {"s": archiving(), "plain": stream()}
    server = serve(streams=streams, limits={"memory": "64MiB", "body": "16MiB"})
    stored = []
    for mebibytes in range(1, 16):
        body = ndjson({"id": "a", "n": mebibytes, "x": "x" * 4000} for _ in range(256 * mebibytes))
        status = server.post(body).status
        if status != 200:
            break
        stored += [mebibytes] * 256 * mebibytes
    assert status == 413
    server.send(body, "plain")
    server.send(events("a", [0]))
    assert numbers(server) == [*stored, 0]


@pytest.mark.parametrize("filler", ["archive", "another program"])
def test_a_full_disk_refuses_events_and_loses_none(serve, tmp_path_factory, filler):
    noise = random.Random(1)
    with small_disk(tmp_path_factory.mktemp("disk"), "16m") as disk:
        server = serve(archiving(skip={"bot": [1]}), data_dir=str(disk / "data"))
        stored = []

        def post():
            event = {"id": "a", "n": len(stored), "bot": 1, "x": noise.randbytes(20_000).hex()}
            status = server.post(event).status
            assert status in (200, 503)
            if status == 200:
                stored.append(event["n"])
            return status == 200

        assert post()
        ballast = fill(disk) if filler == "another program" else None
        assert not all(post() for _ in range(2000))
        if ballast:
            ballast.unlink()
            wait_until(post, "events to be taken again")
        assert numbers(server) == stored
        server.stop()
