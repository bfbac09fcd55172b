import subprocess

import pytest

pytest.register_assert_rewrite("harness")

from harness.common import ROOT, SEQD, stream  # noqa: E402
from harness.kafka import Broker, Cluster  # noqa: E402
from harness.server import Server  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--brokers", type=int, default=1, help="how many Kafka brokers the tests use")
    parser.addoption("--long", action="store_true", help="also run tests that take over a minute")


def pytest_sessionstart():
    if not SEQD.is_file():
        pytest.exit(f"{SEQD} does not exist: use tests/run, or set SEQD", returncode=2)


@pytest.fixture
def serve(tmp_path_factory):
    """Starts servers (see Server.configure). Those left running must then exit cleanly."""
    servers = []

    def start(settings=None, environment=None, **top_level):
        server = Server(tmp_path_factory.mktemp("seqd"))
        server.configure(settings or stream(), **top_level)
        server.environment = environment or {}
        servers.append(server)
        server.start()
        return server

    yield start
    try:
        for server in servers:
            if server.process:
                server.stop()
    finally:
        for server in servers:
            if server.process:
                server.process.kill()
            print(server.log_path.read_text(errors="replace"))


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture(scope="session")
def broker(tmp_path_factory, pytestconfig):
    with Broker(tmp_path_factory.mktemp("broker"), pytestconfig.getoption("brokers")) as broker:
        yield broker


@pytest.fixture
def cluster(broker, serve, tmp_path):
    return Cluster(broker, serve, tmp_path / "out")


@pytest.fixture(scope="session")
def release():
    """The binary of 0.1.0."""
    result = subprocess.run([ROOT / "tests/release"], capture_output=True, text=True)
    if result.returncode == 3:
        pytest.skip(result.stderr)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()
