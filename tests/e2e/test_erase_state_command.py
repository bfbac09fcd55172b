"""How `seqd erase` reaches a server's state: through the admin listener, or by itself."""

import os
import socket

import pytest

from harness.common import events, seqd
from harness.server import ANY_PORT, Server
from test_erase_state import KEY, NOTES, private, steps, traces

TOKEN = "0123456789abcdef"


def run_erase(server, *arguments, token="", config=None):
    arguments = arguments if "--keys" in arguments else ("--key", KEY, *arguments)
    return seqd(
        *("erase", "-c", config or server.config, "--stream", "s", *arguments),
        cwd=server.folder,
        env=os.environ | {"SEQD_ADMIN_TOKEN": token},
    )


def erase(server, *arguments, **options):
    result = run_erase(server, *arguments, **options)
    assert result.returncode == 0, result.stderr


def assert_refused(server, text, **options):
    before = traces(server)
    for flags in ([], ["--dry-run"]):
        result = run_erase(server, *flags, **options)
        assert (result.returncode != 0, text in result.stderr) == (True, True), result.stderr
    assert traces(server) == before != []


def other_config(server, **settings):
    """A config beside the server's, which finds the server's admin listener."""
    other = Server(server.folder)
    other.config = server.folder / "other.yaml"
    listen = ANY_PORT | {"admin": f"127.0.0.1:{server.ports['admin']}"}
    other.configure(NOTES, **{"listen": listen, **settings})
    return other.config


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("end", [None, "stop", "kill"])
def test_a_hundred_thousand_keys_leave_a_running_or_stopped_server(serve, end):
    server = serve(NOTES, limits={"body": "256KiB"})
    keys = [f"{KEY}-{number}" for number in range(100_000)]
    server.send([each for key in keys[::100] + keys[-1:] for each in private([1], key)])
    server.send(events("other", [1]))
    if end:
        getattr(server, end)()
    (server.folder / "keys").write_text("\n".join(keys))
    erase(server, "--keys", "keys")
    assert traces(server) == []
    if end:
        server.start()
    server.send(events("other", [2]))
    assert steps(server) == [("other", [1, 2])]


def test_a_stopped_server_keeps_its_settings_for_the_other_sessions(serve):
    server = serve(NOTES)
    server.send(private([1]) + events("other", [1]))
    server.stop()
    erase(server, config=other_config(server, streams={"s": NOTES | {"close": {"idle": "1ms"}}}))
    server.start()
    server.send(events("other", [2]))
    assert steps(server) == [("other", [1, 2])]


@pytest.mark.parametrize("end", [None, "kill"])
def test_a_dry_run_changes_nothing(serve, end):
    server = serve(NOTES)
    server.send(private([1]))
    if end:
        server.kill()
        before = contents(server.data_dir / "log")
    erase(server, "--dry-run")
    if end:
        assert contents(server.data_dir / "log") == before
        server.start()
    assert steps(server) == [(KEY, [1])]


def test_no_data_dir_is_made(tmp_path):
    server = Server(tmp_path)
    server.configure(NOTES, output_dir="out")
    server.output_dir.mkdir()
    erase(server)
    assert not server.data_dir.exists()


def test_the_token_comes_from_the_environment(serve):
    server = serve(NOTES, admin_tokens=[TOKEN])
    server.send(private([1]))
    assert_refused(server, "SEQD_ADMIN_TOKEN")
    assert_refused(server, "SEQD_ADMIN_TOKEN", token="wrong")
    erase(server, token=TOKEN)
    assert traces(server) == []


def test_a_wildcard_address_is_reached_by_loopback(serve):
    server = serve(NOTES, admin_tokens=[TOKEN])
    server.send(private([1]))
    listen = ANY_PORT | {"admin": f"0.0.0.0:{server.ports['admin']}"}
    erase(server, token=TOKEN, config=other_config(server, listen=listen, admin_tokens=[TOKEN]))
    assert traces(server) == []


def test_a_server_that_cannot_be_reached_is_not_passed_over(serve):
    server = serve(NOTES)
    server.send(private([1]))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        closed = f"127.0.0.1:{deaf.getsockname()[1]}"
        for admin, text in [(closed, "cannot connect"), ("off", "listen.admin is off")]:
            config = other_config(server, listen=ANY_PORT | {"admin": admin})
            assert_refused(server, text, config=config)


def test_a_listener_with_other_folders_or_streams_is_refused(serve):
    server, neighbour = serve(NOTES), serve(NOTES)
    for each in (server, neighbour):
        each.send(private([1]))
    listen = ANY_PORT | {"admin": f"127.0.0.1:{neighbour.ports['admin']}"}
    assert_refused(server, "another data_dir", config=other_config(server, listen=listen))
    (server.folder / "elsewhere").mkdir()
    config = other_config(server, output_dir="elsewhere")
    assert_refused(server, "another output_dir", config=config)
    assert steps(neighbour) == [(KEY, [1])]

    without = serve(streams={"t": NOTES})
    without.send(private([1]), "t")
    assert_refused(without, 'no stream "s"', config=other_config(without))


@pytest.mark.systems
def test_a_server_of_the_first_release_is_refused_until_it_is_stopped(serve, release, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("harness.server.SEQD", release)
        server = serve(NOTES)
        server.send(private([1]) + events("other", [1]))
        assert_refused(server, "0.1.0")
        assert_refused(server, "older seqd", config=other_config(server))
        server.stop()
        erase(server)
    assert traces(server) == []
    server.start()
    assert steps(server) == [("other", [1])]


@pytest.mark.systems
def test_with_kafka_it_needs_a_running_node(cluster):
    node = cluster.add(NOTES)
    node.send(private([1]) + events("other", [1]))
    erase(node)
    assert steps(node) == [("other", [1])]
    node.stop()
    result = run_erase(node)
    assert (result.returncode != 0, "needs this node to be running" in result.stderr) == (
        True,
        True,
    )
