"""Runs the binary that FLOATMILL_BIN names, in a scratch directory."""

import csv
import functools
import io
import os
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("FLOATMILL_BIN", ROOT / "target/debug/floatmill")).resolve()
ENGINES = {
    "cpu": "--engine cpu",
    "opencl": "--engine opencl --parse host",
    "opencl-parse": "--engine opencl --parse device",
}


class Mill:
    def __init__(self, folder, flags=""):
        self.folder = folder
        self.flags = flags

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def save(self, name, **columns):
        """Writes CSV that reads back to the same floats."""
        rows = np.column_stack(list(columns.values())).astype(float).tolist()
        lines = [",".join(columns), *(",".join(map(repr, row)) for row in rows)]
        self.write(name, "\n".join(lines) + "\n")

    def run(self, job):
        """The standard output of a job that must succeed with no message."""
        done = subprocess.run(
            [BINARY, *shlex.split(f"{job} {self.flags}")],
            cwd=self.folder,
            env={**os.environ, "FLOATMILL_CACHE_DIR": str(ROOT / "target/tmp/programs")},
            capture_output=True,
            timeout=600,
            check=False,
        )
        assert (done.returncode, done.stderr.decode()) == (0, "")
        return done.stdout

    def rows(self, job):
        return list(csv.DictReader(io.StringIO(self.run(job).decode())))

    def array(self, job):
        return np.load(io.BytesIO(self.run(f"{job} --format npy")))


@functools.cache
def has_device():
    return bool(Mill(ROOT).rows("devices --format csv"))


@pytest.fixture
def mill(tmp_path):
    return Mill(tmp_path)


@pytest.fixture(params=ENGINES)
def engine(request, tmp_path):
    """Like `mill`, once for each engine and parser."""
    if request.param != "cpu" and not has_device():
        assert "FLOATMILL_REQUIRE_OPENCL" not in os.environ, "no OpenCL device"
        pytest.skip("this test needs an OpenCL device")
    return Mill(tmp_path, ENGINES[request.param])
