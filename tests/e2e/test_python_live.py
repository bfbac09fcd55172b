"""seqd.Client's `read` and `snapshot`, and the readers on `_served`."""

import contextlib
import json
import shutil
import socket
import ssl
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import seqd
from harness import records
from harness.client import Reply
from harness.common import events
from harness.live import READ_TOKEN, live_stream, served
from harness.programs import free_port, manual_block, run
from harness.readers import REFUSALS, batch, plain, reader_of
from harness.relay import listening
from harness.reloading import reload

NEVER_S = 3600


def url_of(server):
    return f"http://127.0.0.1:{server.ports['http']}"


def client_of(server, **options):
    return seqd.Client(url_of(server), "s", **{"read_token": READ_TOKEN, **options})


def numbers(record):
    return records.parse(record)["n"]


@pytest.fixture
def server(serve):
    return serve(live_stream())


def test_a_read_has_what_the_client_had_queued_and_leaves_rejections_to_flush(serve):
    server = serve(live_stream(tokens=["sender-0123456789"]))
    with client_of(server, token="sender-0123456789", linger=NEVER_S) as client:
        assert client.read("a") is None
        assert client.snapshot("a", "r") is None
        for event in events("a", [1, 2, "three", 4]):
            client.send(event)
        assert numbers(client.read("a")) == [1, 2, 4]
        client.send({"id": "a", "n": 5})
        kept = client.snapshot("a", "é &+=/", last=2)
        with pytest.raises(seqd.Rejected):
            client.flush()
    assert (numbers(kept), records.parse(kept)["seqd_request"]) == ([4, 5], "é &+=/")
    server.flush()
    assert served(server) == [kept]
    with pytest.raises(RuntimeError, match="closed"):
        client.read("a")


def test_keys_and_wrong_arguments(server):
    with client_of(server) as client:
        for n, key in enumerate(["a/b?c#d %2F+é", "..", "events", 7, np.int64(8)]):
            client.send({"id": key, "n": n})
            assert numbers(client.read(key)) == numbers(client.read(str(key).encode())) == [n]
        for call, cause in [
            (lambda: client.read(None), "key"),
            (lambda: client.read(""), "key"),
            (lambda: client.read("k" * 1000), "key"),
            (lambda: client.read(7, last=0), "last: expected 1 to 5"),
            (lambda: client.read(7, last=6), "last: expected 1 to 5"),
            (lambda: client.snapshot(7, ""), "id: expected"),
            (lambda: client.snapshot(7, None), "id: expected"),
            (lambda: client_of(server, token=READ_TOKEN, read_token=None).read(7), "read_token"),
            (lambda: client_of(server, read_token="a b"), "read_token"),
        ]:
            with pytest.raises((TypeError, ValueError), match=cause):
                call()


def test_a_refusal_is_raised_at_once_and_is_not_taken_for_no_session(serve):
    plain_stream = {"session_key": "id", "steps": {"n": "int64"}}
    url = url_of(serve(streams={"s": live_stream(), "plain": plain_stream}))
    for address, name, token, cause in [
        (url, "s", "wrong", "401.*live.tokens"),
        (url, "plain", READ_TOKEN, "404.*has no `live`"),
        (url, "absent", READ_TOKEN, "404.*no stream"),
        (f"{url}/prefix", "s", READ_TOKEN, "404.*no route"),
    ]:
        client = seqd.Client(address, name, read_token=token, timeout=NEVER_S)
        with client, pytest.raises(seqd.Unavailable, match=cause):
            client.read("a")
    client = seqd.Client(f"http://127.0.0.1:{free_port()}", "s", read_token="t", timeout=0.2)
    with pytest.raises(seqd.Unavailable, match="cannot connect"):
        client.snapshot("a", "r")


@contextlib.contextmanager
def relayed(server, *script):
    """A client whose first requests get these replies. With None, the server's reply is lost."""
    script = list(script)

    def answer(method, path, body, headers):
        if script and script[0]:
            return script.pop(0)
        reply = server.call(method, path, body, headers)
        return script.pop(0) if script else reply

    with listening(answer) as port:
        yield seqd.Client(f"http://127.0.0.1:{port}", "s", read_token=READ_TOKEN)


def test_a_snapshot_is_tried_again_only_if_it_cannot_have_been_kept(server):
    server.send(events("a", [1]))
    busy = Reply(503, {}, json.dumps({"error": "busy"}).encode())
    of_proxy = Reply(503, {}, b"<html>")
    with relayed(server, None, of_proxy, busy) as client:
        assert numbers(client.read("a")) == [1]
    with relayed(server, busy, busy) as client:
        assert numbers(client.snapshot("a", "refused")) == [1]
    for reply in (None, of_proxy):
        with relayed(server, reply) as client, pytest.raises(seqd.Unavailable, match="been kept"):
            client.snapshot("a", "lost")
    page = Reply(200, {}, b"<html>")
    with relayed(server, page) as client, pytest.raises(seqd.Unavailable, match="not a record"):
        client.read("a")
    server.flush()
    assert [records.parse(each)["seqd_request"] for each in served(server)] == ["refused", "lost"]


def test_threads_share_a_few_connections_over_tls(serve, tmp_path, monkeypatch):
    cert, key = str(tmp_path / "cert"), str(tmp_path / "key")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=s"
    run(*command.split(), "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert)
    listen = {"http": f"127.0.0.1:{free_port()}", "admin": "127.0.0.1:0"}
    server = serve(live_stream(), tls={"cert": cert, "key": key}, listen=listen)
    url = url_of(server).replace("http", "https")
    with pytest.raises(seqd.Unavailable, match="certificate verify failed"):
        seqd.Client(url, "s", read_token=READ_TOKEN).read("a")

    opened, connect = [], socket.socket.connect
    monkeypatch.setattr(socket.socket, "connect", lambda *all: opened.append(connect(*all)))

    def visit(visitor):
        for n in range(25):
            client.send({"id": visitor, "n": 100 * visitor + n})
            assert numbers(client.read(visitor))[-1] == 100 * visitor + n

    trust = ssl.create_default_context(cafile=cert)
    with seqd.Client(url, "s", read_token=READ_TOKEN, ssl_context=trust) as client:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(visit, range(4)))
        assert 2 <= len(opened) <= 5
        server.stop()
        server.start()
        assert numbers(client.snapshot(1, "after a restart", last=1)) == [124]


FORKS = """
import os, sys, seqd
client = seqd.Client(sys.argv[1], "s", read_token=sys.argv[2])
expected = {key: client.read(key) for key in "ab"}
child = os.fork()
key = "a" if child else "b"
assert all(client.read(key) == expected[key] for _ in range(300))
assert not {"numpy", "pyarrow"} & sys.modules.keys()
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]) if child else 0)
"""


def test_a_forked_child_reads_on_its_own_connection_and_bytes_need_no_numpy(server):
    server.send(events("a", [1]) + events("b", [2]))
    run(sys.executable, "-c", FORKS, url_of(server), READ_TOKEN)


def test_the_manuals_example_runs_without_pytorch(serve, monkeypatch):
    clicks = live_stream(session_key="user", steps={"item": "int64"})
    server = serve(streams={"clicks": clicks})
    server.send([{"user": "first", "item": 1}], "clicks")
    server.flush(close_all=True)
    monkeypatch.setenv("READ_TOKEN", READ_TOKEN)
    code = manual_block("python-client.md", "import os")
    code = code.replace("http://localhost:8470", url_of(server))
    code = f"import sys; sys.modules['torch'] = None\n{code}"
    assert run(sys.executable, "-c", code, cwd=server.folder) == "[1] [[7]]\n"


def test_a_layout_needs_only_the_schemas_and_outlasts_a_new_version(serve, tmp_path):
    settings = live_stream(context={"label": "int64"})
    server = serve(settings)
    with pytest.raises(FileNotFoundError, match="no schemas"):
        seqd.Layout(tmp_path / "s")
    server.send(events("first", [1]))
    server.flush(close_all=True)
    shutil.copytree(server.output_dir / "_meta/s/schemas", tmp_path / "_meta/s/schemas")
    layout, labelled = seqd.Layout(tmp_path / "s"), seqd.Layout(tmp_path / "s", ["label"])
    steps = {"n": "int64", "added": {"type": "float", "default": 0}}
    reload(server, settings | {"version": 2, "steps": steps})
    with client_of(server) as client:
        assert client.read("a", layout=layout) is None
        client.send({"id": "a", "n": 3})
        context, steps = client.read("a", layout=layout)
        assert ("label" in context, plain(steps)) == (False, {"n": [[3]]})
        with pytest.raises(ValueError, match="'label': a record lacks it"):
            client.read("a", layout=labelled)
        client.send({"id": "a", "label": 1})
        assert plain(client.read("a", layout=labelled)) == [{"label": [1], "seqd_length": [1]}, {}]
    for wrong in ([], b"\n\x00", [b"\xff"]):
        with pytest.raises(ValueError, match=r"record|protobuf|message|Example"):
            layout.parse(wrong)


@pytest.mark.parametrize("record", ["sequence", "flat"])
def test_every_reader_reads_snapshots(serve, record, pytestconfig):
    if record == "flat" and not pytestconfig.getoption("long"):
        pytest.skip("needs --long")
    steps = {"n": "int64", "tags": {"type": "int64", "shape": [-1], "default": [9]}}
    output = {"record": record, "split": {"train": 50, "eval": 50}}
    context = {"label": "int64", "city": "string"}
    server = serve(live_stream(steps=steps, context=context, window={"steps": 2}, output=output))
    with client_of(server) as client:
        for count in range(8):
            for event in [{"id": count, "city": "Oslo"}, *events(count, range(count))]:
                client.send(event | ({"label": 1} if count == 4 else {}))
            last = client.snapshot(count, f"r{count}")
    server.flush(close_all=True)
    folder = server.output_dir / "_served/s"
    expected = {f"r{count}": list(range(count))[-5:] for count in range(8)}

    rows = seqd.read(folder).read_all().to_pylist()
    assert {row["seqd_request"]: row["n"] for row in rows} == expected
    assert {row["id"]: row["label"] for row in rows if row["label"] is not None} == {"4": 1}
    train = seqd.read(folder, "train").read_all()["seqd_request"].to_pylist()
    assert 0 < len(train) < 8
    assert "seqd_request" not in seqd.read(server.output_dir / "s").schema.names
    both = seqd.read([folder, server.output_dir / "s"]).read_all()
    assert sorted(both["seqd_request"].to_pylist()) == ["", "", *expected]

    for target in ("tf", "torch"):
        reader = reader_of(server, target)
        with pytest.raises(REFUSALS, match=r"label: .*`without`"):
            batch(reader, folder)
        with pytest.raises(ValueError, match=r"without: .*'label'"):
            reader.parse(last, without=["lable"])
        context, steps = plain(reader.parse(last, served=True, without=["label"]))
        assert (context["seqd_request"], steps["n"]) == (b"r7", expected["r7"])

        if target == "tf":
            (found,) = reader.dataset(folder, 8, without=["label"], others="skip")
            (alone,) = reader.dataset(folder, 8, split="train", without=["label"], buckets=[9])
            assert [each.decode() for each in plain(alone[0]["seqd_request"])] == train
        else:
            found = reader.pad(reader.read(reader.files(folder), without=["label"]))
        assert plain(found) == plain(seqd.Layout(folder).parse(served(server)))
        lengths = plain(found[0]["seqd_length"])
        assert [n[:length] for n, length in zip(plain(found[1]["n"]), lengths, strict=True)] == [
            row["n"] for row in rows
        ]
