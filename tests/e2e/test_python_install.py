"""The Python package installs in a fresh environment, from each form that it may come in."""

import os
import shutil
import sys

import pytest

from harness.common import ROOT, events, seqd, stream
from harness.imports import run_import
from harness.programs import run

pytestmark = pytest.mark.systems

WITHOUT_PYARROW = """
import importlib.metadata, importlib.resources, importlib.util, sys, seqd
assert not importlib.util.find_spec("pyarrow") and not importlib.util.find_spec("torch")
assert (importlib.resources.files(seqd) / "py.typed").is_file()
with seqd.Client(sys.argv[1], "s") as client:
    client.send({"id": "a", "n": 7})
print("seqd", importlib.metadata.version("seqd"))
"""


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The sources as they are now, committed in a repository of their own."""
    folder = tmp_path_factory.mktemp("repository")
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init"], ["add", "."], ["commit", "-m", "test"]):
        run(*git, *command)
    return folder


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """pkg-config knows only the two libraries that the manual asks for."""
    folder = tmp_path_factory.mktemp("pkgconfig")
    for name in ("libisal", "libzstd"):
        shutil.copy(f"{run('pkg-config', '--variable=pcfiledir', name).strip()}/{name}.pc", folder)
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return inherited | {"PKG_CONFIG_LIBDIR": str(folder), "PKG_CONFIG_PATH": ""}


@pytest.mark.parametrize("form", ["wheel", "sdist", "git"])
def test_pip_installs_it(form, repository, environment, server, tmp_path):
    options = {"cwd": tmp_path, "env": environment}
    target = f"git+file://{repository}#subdirectory=src/python"
    if form != "git":
        build = [sys.executable, "-m", "build", f"--{form}", "--outdir", tmp_path / "dist"]
        run(*build, repository / "src/python", **options)
        (target,) = (tmp_path / "dist").iterdir()
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "fresh")
    python = tmp_path / "fresh/bin/python"
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--no-compile"]
    run(*install, target, **options)

    url = f"http://127.0.0.1:{server.ports['http']}"
    assert run(python, "-c", WITHOUT_PYARROW, url, **options) == seqd("--version").stdout
    assert [record["n"] for record in server.drain()] == [[7]]

    (module,) = (tmp_path / "fresh").rglob("_records.*.so")
    linked = {
        line.split(".so")[0].strip() for line in run("ldd", module).splitlines() if "=>" in line
    }
    assert linked <= {"libc", "libm", "libisal", "libzstd"}

    run(*install, "pyarrow", **options)
    path = run_import(tmp_path, stream(output={"compression": "zstd"}), events("a", [1, 2]))
    code = "import seqd, sys; print(seqd.read(sys.argv[1]).read_all()['n'].to_pylist())"
    assert run(python, "-c", code, path, **options) == "[[1, 2]]\n"
