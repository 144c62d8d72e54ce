"""Jobs for `numpy.loadtxt` in a pool with a process per core. The pool starts before the clock."""

import functools
import importlib
import importlib.util
import multiprocessing
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from harness import native
from harness.answers import Answers
from harness.databases import Job
from harness.workloads import FACTOR, Family, Workload

Result = TypeVar("Result")
Table = NDArray[np.float64]

FEATURES = ("rms", "kurtosis", "crest", "peak_freq")
RATE = 20_480
HAS_SCIPY = importlib.util.find_spec("scipy") is not None


def load(path: str, family: Family) -> Table:
    """A row per column, which NumPy reduces faster than the file's own layout."""
    table = np.loadtxt(
        path,
        dtype=np.int64 if family.integers else np.float64,
        delimiter=family.separator or None,
        skiprows=int(family.header),
        comments=None,
        ndmin=2,
    )
    return np.ascontiguousarray(table.T, dtype=np.float64)


def over_files(
    workload: Workload, directory: Path, work: Callable[[str, Family], Result]
) -> Callable[[], dict[str, Result]]:
    """Starts a pool, and returns a function that has it do `work` on every file."""
    pool = multiprocessing.get_context("fork").Pool(native.cores())
    pool.map(abs, range(native.cores()))

    def run() -> dict[str, Result]:
        listed = sorted(entry.name for entry in directory.iterdir())
        families = {f"{family.name}.txt": family for family in workload.families}
        tasks = [(f"{directory}/{name}", families[name.rpartition("-")[2]]) for name in listed]
        chunk = 1 + len(tasks) // (16 * native.cores())
        return dict(zip(listed, pool.starmap(work, tasks, chunk), strict=True))

    return run


def as_job(run: Callable[[], Answers]) -> Job:
    return lambda: run().copy


def statistics_of(path: str, family: Family) -> list[float]:
    columns = load(path, family) * FACTOR
    rows = ((c.size, c.mean(), c.std(ddof=1), c.min(), c.max()) for c in columns)
    return [float(value) for row in rows for value in row]


def statistics(workload: Workload, directory: Path) -> Job:
    return as_job(over_files(workload, directory, statistics_of))


@functools.cache
def kurtosis_and_rfft() -> tuple[Callable[..., Any], Callable[..., Any]]:
    if HAS_SCIPY:
        stats, fft = map(importlib.import_module, ("scipy.stats", "scipy.fft"))
        return stats.kurtosis, fft.rfft

    def kurtosis(table: Table, axis: int) -> Any:
        squares = np.square(table - table.mean(axis, keepdims=True))
        return np.square(squares).mean(axis) / np.square(squares.mean(axis)) - 3

    return kurtosis, np.fft.rfft


def features_of(path: str, family: Family) -> list[float]:
    kurtosis, rfft = kurtosis_and_rfft()
    table = load(path, family)
    rms = np.sqrt(np.square(table).mean(axis=1))
    crest = np.abs(table).max(axis=1) / rms
    peak = (1 + np.abs(rfft(table)[:, 1:]).argmax(axis=1)) * RATE / table.shape[1]
    return [float(v) for v in np.column_stack((rms, kurtosis(table, axis=1), crest, peak)).flat]


def features(workload: Workload, directory: Path) -> Job:
    kurtosis_and_rfft()  # Imports SciPy before the workers are forked and the clock starts.
    return as_job(over_files(workload, directory, features_of))


def scaled(path: str, family: Family) -> Table:
    return load(path, family).reshape(-1) * FACTOR


def save_scaled(output: Path, path: str, family: Family) -> list[float]:
    np.save(output / f"{Path(path).name}.npy", scaled(path, family))
    return []


def save_each(workload: Workload, directory: Path, output: Path) -> Job:
    """Writes a `.npy` per one-column file into the directory `output`."""
    return as_job(over_files(workload, directory, functools.partial(save_scaled, output)))


def save_all(workload: Workload, directory: Path, output: Path) -> Job:
    """Writes the values of all one-column files to `output/all.npy`."""
    run = over_files(workload, directory, scaled)

    def job() -> Callable[[], Answers]:
        np.save(output / "all.npy", np.concatenate(list(run().values())))
        return dict

    return job
