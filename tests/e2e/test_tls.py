"""TLS on the http and tcp listeners, and reloading its certificate."""

import resource
import shutil
import socket
import ssl
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from harness.client import EVENTS, RawClient, request
from harness.common import PATIENCE_S, events, is_sanitized, ndjson, seqd, stream, wait_until
from harness.disks import FailingDisk
from harness.reloading import hang_up, reload

MIB = 1 << 20


def run(*command, **options):
    return subprocess.run(command, capture_output=True, timeout=PATIENCE_S, **options)


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    """A root, and the chains `first` (EC) and `second` (RSA), which need their intermediate."""
    folder = tmp_path_factory.mktemp("pki")

    def openssl(arguments):
        run("openssl", *arguments.split(), cwd=folder, check=True)

    def issue(name, issuer=None, key="ec -pkeyopt ec_paramgen_curve:P-256"):
        signer = f"-CA {issuer}.crt -CAkey {issuer}.key" if issuer else ""
        openssl(
            f"req -x509 -newkey {key} -noenc -subj /CN={name} -keyout {name}.key -out {name}.crt "
            f"-addext subjectAltName=IP:127.0.0.1 -addext keyUsage=keyCertSign,digitalSignature "
            + signer
        )

    issue("root")
    issue("middle", "root")
    issue("first", "middle")
    issue("second", "middle", "rsa:2048")
    for name in ("first", "second"):
        with (folder / f"{name}.crt").open("a") as chain:
            chain.write((folder / "middle.crt").read_text())
    openssl("pkey -in first.key -aes256 -passout pass:secret -out encrypted.key")
    (folder / "cut.crt").write_text((folder / "first.crt").read_text()[:-100])
    (folder / "empty").touch()
    return folder


def pair(pki, cert="first.crt", key="first.key"):
    return {"cert": str(pki / cert), "key": str(pki / key)}


@pytest.fixture
def server(serve, pki):
    return serve(tls=pair(pki))


class TlsClient(RawClient):
    """An end without close_notify is an error to it."""

    def __init__(self, server, pki, listener="http"):
        context = ssl.create_default_context(cafile=pki / "root.crt")
        context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
        plain = socket.create_connection(("127.0.0.1", server.ports[listener]), PATIENCE_S)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket = context.wrap_socket(
            plain, server_hostname="127.0.0.1", suppress_ragged_eofs=False
        )
        self._input = self.socket.makefile("rb")

    def post(self, objects, *headers):
        self.send(request(ndjson(objects), *headers))
        return self.reply().status

    def server_name(self):
        return self.socket.getpeercert()["subject"][0][0][1]


def s_client(server, pki, listener, data, *flags):
    address = f"127.0.0.1:{server.ports[listener]}"
    checks = ["-CAfile", pki / "root.crt", "-verify_return_error"]
    return run("openssl", "s_client", "-connect", address, "-quiet", *checks, *flags, input=data)


def client_hello():
    output = ssl.MemoryBIO()
    client = ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), output, server_hostname="seqd")
    with suppress(ssl.SSLWantReadError):
        client.do_handshake()
    return output.read()


def numbers(server):
    return [n for record in server.drain() for n in record["n"]]


def test_curl_posts_a_large_body(server, pki):
    body = ndjson({"id": "a", "n": n, "pad": "x" * 1000} for n in range(8000))
    url = f"https://127.0.0.1:{server.ports['http']}{EVENTS}"
    trust = ["--noproxy", "*", "--cacert", pki / "root.crt"]
    result = run("curl", "-sS", *trust, "--data-binary", "@-", url, input=body)
    assert b'"accepted": 8000' in result.stdout, result.stderr
    assert numbers(server) == list(range(8000))


@pytest.mark.parametrize("version", ["-tls1_2", "-tls1_3"])
def test_s_client_speaks_http(server, pki, version):
    data = request(ndjson(events("a", [1])), "Connection: close")
    result = s_client(server, pki, "http", data, version)
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith(b"HTTP/1.1 200")


def field(number, content):
    return bytes([number << 3 | 2, len(content)]) + content


def frame(message):
    return struct.pack(">I", len(message)) + message


@pytest.mark.parametrize("version", ["-tls1_2", "-tls1_3"])
def test_s_client_speaks_the_tcp_protocol(server, pki, version):
    hello = frame(field(1, field(1, b"s")))
    chunk = field(1, b"a") + b"\x10\x02" + field(3, field(1, b"n") + field(2, b"\x07\x08"))
    batch = frame(field(2, b"\x08\x01" + field(2, chunk)))
    # The frame that is too large has the server end the connection.
    result = s_client(server, pki, "tcp", hello + batch + b"\x7f\xff\xff\xff", version)
    assert result.returncode == 0, result.stderr
    assert frame(b"\x08\x01\x10\x01") in result.stdout
    assert numbers(server) == [7, 8]


def test_old_versions_are_refused(server, pki):
    result = s_client(server, pki, "http", b"", "-tls1_1", "-cipher", "ALL:@SECLEVEL=0")
    assert b"alert protocol version" in result.stderr
    wait_until(lambda: "a handshake failed: unsupported protocol" in server.log(), "the report")


@pytest.mark.threaded
def test_pipelines_go_on_while_the_certificate_is_reloaded(serve, pki):
    server = serve(tls=pair(pki), threads=3)

    def pipeline(key):
        for first in range(0, 200, 50):
            with TlsClient(server, pki) as client:
                bodies = [ndjson(events(key, [n])) + b" " * 9000 for n in range(first, first + 50)]
                client.send(b"".join(map(request, bodies)))
                assert [client.reply().status for _ in bodies] == [200] * 50

    with ThreadPoolExecutor(6) as pool:
        senders = [pool.submit(pipeline, key) for key in "abcdef"]
        while not all(sender.done() for sender in senders):
            assert hang_up(server).startswith("reloaded")
        for sender in senders:
            sender.result()
    assert [record["n"] for record in server.drain()] == [list(range(200))] * 6


def test_close_notify_is_sent_however_a_connection_ends(server, pki):
    with TlsClient(server, pki) as client:
        assert client.post(events("a", [1]), "Connection: close") == 200
        assert client.socket.recv(1) == b""
    with TlsClient(server, pki) as client:
        client.socket.unwrap().close()
    with TlsClient(server, pki) as client, server.connect_raw():
        assert client.post(events("a", [2])) == 200
        server.stop()
        assert client.socket.recv(1) == b""


def test_a_damaged_record_ends_only_its_connection(server, pki):
    with TlsClient(server, pki) as client, TlsClient(server, pki) as other:
        socket.socket.sendall(client.socket, b"\x17\x03\x03\x00\x40" + bytes(64))
        with pytest.raises(ssl.SSLError, match="BAD_RECORD_MAC"):
            client.socket.recv(1)
        assert other.post(events("a", [1])) == 200


def test_plain_http_gets_a_hint_and_one_report(server):
    for listener in ["http", "tcp"] * 3:
        reply = server.call("POST", EVENTS, events("a", [1]), listener=listener)
        assert (reply.status, reply.json["error"]) == (
            400,
            "this port takes only TLS; use https://",
        )
    assert server.log().count("a handshake failed") == 1
    assert numbers(server) == []


def test_admin_and_lines_stay_plain(serve, pki):
    server = serve(stream(lines="127.0.0.1:0"), tls=pair(pki))
    with server.connect_raw("lines_s") as client:
        client.send(ndjson(events("a", [1])))
        server.wait_for_metric("seqd_events_accepted_total", 1)


@pytest.mark.parametrize("listener", ["http", "tcp"])
def test_a_handshake_must_end_within_request_time(serve, pki, listener):
    server = serve(tls=pair(pki), limits={"request_time": "200ms"})
    for sent in (b"", client_hello()[:20], client_hello()):
        with server.connect_raw(listener) as client:
            client.send(sent)
            while client.socket.recv(MIB):
                pass
    wait_until(lambda: server.metrics()["seqd_connections_open"] == 0, "the connections to go")


def test_a_sender_that_is_turned_away_is_told_over_tls(serve, pki):
    server = serve(tls=pair(pki), limits={"connections": 1})
    with TlsClient(server, pki):
        with TlsClient(server, pki) as client:
            assert client.reply().status == 503
        assert b"too many connections" in s_client(server, pki, "tcp", b"").stdout


HALF_DONE = {
    "a whole hello": client_hello(),
    "the largest hello announced": b"\x16\x03\x01\x00\x08\x01\x02\x00\x00\x03\x03\x00\x00",
}


@pytest.mark.parametrize("sent", HALF_DONE)
def test_half_done_handshakes_stay_within_the_budget(serve, pki, sent):
    server = serve(tls=pair(pki), limits={"memory": "64MiB", "request_time": "5m"}, threads=2)
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with TlsClient(server, pki) as established, ExitStack() as clients:
        for _ in range(min(3000, most // 2)):
            client = clients.enter_context(server.connect_raw())
            with suppress(ConnectionError):  # it was turned away
                client.send(HALF_DONE[sent])
        assert client.was_closed()
        assert established.post(events("a", range(1000))) == 200
    print(f"peak resident size: {server.memory_bytes() / MIB:.1f} MiB")
    assert is_sanitized() or server.memory_bytes() < 96 * MIB


def test_sighup_reads_the_same_files_again(serve, pki, tmp_path):
    def install(cert, key):
        shutil.copy(pki / cert, tmp_path / "cert")
        shutil.copy(pki / key, tmp_path / "key")

    def server_names():
        with TlsClient(server, pki) as http, TlsClient(server, pki, "tcp") as tcp:
            return {http.server_name(), tcp.server_name()}

    install("first.crt", "first.key")
    server = serve(tls=pair(tmp_path, "cert", "key"))
    with TlsClient(server, pki) as old:
        install("second.crt", "first.key")
        assert hang_up(server).startswith("reload refused")
        assert server_names() == {"first"}
        install("second.crt", "second.key")
        assert hang_up(server).endswith("and its certificate")
        assert server_names() == {"second"}
        assert old.post(events("a", [1])) == 200


def test_certificates_and_tokens_are_reloaded_while_the_disk_fails(serve, pki, tmp_path):
    failing = FailingDisk(tmp_path)
    old, new = "old-token-0123456789", "new-token-0123456789"
    server = serve(stream(tokens=[old]), failing.environment, tls=pair(pki))

    def post(token):
        with TlsClient(server, pki) as client:
            return client.server_name(), client.post(
                events("a", [1]), f"Authorization: Bearer {token}"
            )

    with failing.fault("write", server.data_dir / "log"):
        assert post(old) == ("first", 503)
        reload(server, stream(tokens=[new]), tls=pair(pki, "second.crt", "second.key"))
        assert post(old) == ("second", 401)
    wait_until(server.is_accepting, "the recovery")
    assert post(new) == ("second", 200)
    assert numbers(server) == [1]


BAD_PAIRS = [
    ("cert", "absent", "No such file"),
    ("cert", ".", "is not a regular file"),
    ("cert", "empty", "holds no certificate"),
    ("cert", "first.key", "holds no certificate"),
    ("cert", "cut.crt", "certificate 2 is damaged"),
    ("key", "absent", "No such file"),
    ("key", "first.crt", "holds no private key"),
    ("key", "encrypted.key", "is encrypted"),
    ("key", "root.key", "is not the key of the first certificate"),
    ("key", "second.key", "is not the key of the first certificate"),
]


def test_a_bad_file_is_named_by_check_serve_and_sighup(server, pki, tmp_path):
    for key, name, cause in BAD_PAIRS:
        server.configure(stream(), tls=pair(pki, **{key: name}))
        results = [
            seqd(command, "-c", server.config, cwd=tmp_path) for command in ("check", "serve")
        ]
        assert [result.returncode for result in results] == [2, 2]
        for message in (hang_up(server), *(result.stderr for result in results)):
            assert f"tls.{key}: " in message
            assert str(pki / name) in message
            assert cause in message
    assert not list(tmp_path.iterdir())


def test_check_lists_the_ways_in_but_no_token(server, pki):
    token = "a-token-0123456789"
    routes = [{"path": "/v1/batch", "events_at": "batch"}]
    streams = {
        "s": stream(tokens=[token], routes=routes, origins=["https://shop.example"]),
        "t": stream(lines="127.0.0.1:5170"),
    }
    server.configure(streams=streams, tls=pair(pki))
    summary = seqd("check", "-c", server.config, cwd=server.folder).stdout
    assert token not in summary
    assert "  senders  need a token (1 listed)\n  routes   /v1/batch, events at batch\n" in summary
    assert "  origins  https://shop.example\n" in summary
    assert "  senders  need no token\n  lines    127.0.0.1:5170\n" in summary
    assert "tcp 127.0.0.1:0 with TLS, admin 127.0.0.1:0," in summary
