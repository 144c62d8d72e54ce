"""Times a peer in a process of its own, so that no library's threads or memory touch another's."""

import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from harness import native
from harness.answers import Answers
from harness.bench import Bench
from harness.databases import Job


def time_peer(
    bench: Bench,
    directory: Path,
    start: Callable[[], Job],
    reset: Callable[[], None] | None = None,
) -> tuple[float, Answers]:
    """The best time of the job that `start` returns, and its answers. `reset` precedes each run."""
    # A process per core leaves no room for NumPy's own threads.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(repeat, bench, directory, start, reset).result()


def repeat(
    bench: Bench, directory: Path, start: Callable[[], Job], reset: Callable[[], None] | None
) -> tuple[float, Answers]:
    job = start()
    times = []
    for _ in range(bench.peer_runs):
        if reset:
            reset()
        if bench.cold:
            native.evict(bench.data, directory)
        begin = time.perf_counter()
        answers = job()
        times.append(time.perf_counter() - begin)
    return min(times), answers()
