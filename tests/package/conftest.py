"""Tests of the installed Python package. Each runs in a scratch directory that has `testdata/`."""

import os
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import floatmill

ROOT = Path(__file__).resolve().parents[2]
os.environ.setdefault("FLOATMILL_CACHE_DIR", str(ROOT / "target/tmp/programs"))


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    (tmp_path / "testdata").symlink_to(ROOT / "testdata")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write():
    def write(name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
        return name

    return write


@pytest.fixture
def python():
    """Runs a program in a new interpreter, which must succeed, and gives what it printed."""

    def python(program, *arguments):
        line = [sys.executable, "-c", textwrap.dedent(program), *arguments]
        done = subprocess.run(line, capture_output=True, text=True, timeout=120, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return python


@pytest.fixture
def command(python):
    """Runs the package's `floatmill` command."""
    return lambda line: python("from floatmill._script import main; main()", *shlex.split(line))


@pytest.fixture
def opencl():
    if len(floatmill.devices()) == 0:
        assert "FLOATMILL_REQUIRE_OPENCL" not in os.environ, "no OpenCL device"
        pytest.skip("this test needs an OpenCL device")
