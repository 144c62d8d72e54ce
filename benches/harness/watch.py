"""Runs floatmill under a time limit, while a callback looks at the process or disturbs it."""

import os
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness import BenchmarkError, native
from harness.bench import Bench

POLL_SECONDS = 0.002

Watcher = Callable[[int, float], None]
"""Called again and again while the process runs, with its id and the seconds since it started."""


@dataclass(frozen=True, order=True)
class Finished:
    """A process that ended by itself. The least is the fastest."""

    seconds: float
    peak_bytes: int
    status: int
    messages: str


def temporary_directory(bench: Bench) -> Path:
    """The TMPDIR of watched processes, which holds nothing else."""
    return bench.scratch / "tmp"


def run(bench: Bench, command: native.Command, limit: float, watcher: Watcher | None) -> Finished:
    """Runs the command with its standard output in `bench.output`, for at most `limit` seconds."""
    temporary_directory(bench).mkdir(exist_ok=True)
    messages = bench.scratch / "stderr"
    # The shell tells its process id on the pipe that `measure` prints to, then becomes the command.
    shell = ["sh", "-c", 'echo $$ >"/proc/$PPID/fd/1"; exec "$@"', "sh"]
    with (
        messages.open("wb") as stderr,
        subprocess.Popen(
            [native.program(bench.data, "measure"), bench.output, *shell, *command],
            env={**os.environ, "TMPDIR": str(temporary_directory(bench))},
            stdout=subprocess.PIPE,
            stderr=stderr,
        ) as measure,
    ):
        assert measure.stdout is not None
        pid = int(measure.stdout.readline())
        start = time.monotonic()
        try:
            while measure.poll() is None:
                elapsed = time.monotonic() - start
                if elapsed > limit:
                    raise BenchmarkError(f"not finished after {limit:g} s")
                if watcher:
                    # The process may end, or close a file, while the watcher looks at it.
                    with suppress(FileNotFoundError, ProcessLookupError, PermissionError):
                        watcher(pid, elapsed)
                time.sleep(POLL_SECONDS if watcher else 10 * POLL_SECONDS)
        finally:
            if measure.poll() is None:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        seconds, peak = measure.stdout.read().split()
    return Finished(float(seconds), int(peak), measure.returncode, messages.read_text())


def open_bytes(pid: int, directory: Path) -> int:
    """The size of the files that the process has open in `directory`, nameless ones included."""
    sizes = {}
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            if descriptor.readlink().is_relative_to(directory):
                status = descriptor.stat()
                sizes[status.st_ino] = status.st_size
    return sum(sizes.values())


def has_mapped(pid: int, path: Path) -> bool:
    return str(path) in Path(f"/proc/{pid}/maps").read_text()


def running_threads(pid: int) -> int:
    count = 0
    for thread in os.listdir(f"/proc/{pid}/task"):
        with suppress(FileNotFoundError, ProcessLookupError):
            status = Path(f"/proc/{pid}/task/{thread}/stat").read_bytes()
            count += status.rpartition(b") ")[2].startswith(b"R")
    return count
