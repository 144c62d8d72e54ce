#!/usr/bin/env python3
"""Times whole jobs against Polars, whose results must agree.

It also gives the share of floatmill's time in which at most one thread was at work. Outputs go to
`--outputs`, which should be a RAM disk, and Parquet has the same codec on both sides.
"""

import argparse
import importlib
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from harness import BenchmarkError, answers, native, shape_peers, shapes, watch
from harness.bench import Bench, main, parser, print_table, progress
from harness.databases import Job
from harness.peer import time_peer

pl = importlib.import_module("polars")

VIBRATIONS = shapes.Shape(shapes.plain(4, "{:.2f}"), 20_480)
INPUTS = {
    "logger": (shapes.SHAPES["logger"], 400_000_000),
    "labels": (shapes.SHAPES["labels"], 400_000_000),
    "vib": (VIBRATIONS, 262_000_000),
}
LOOKS = 200


@dataclass(frozen=True)
class WholeJob:
    input: str
    command: tuple[str, ...]
    query: Callable[[Path], Any]
    """The same result in Polars, as a lazy frame with its columns in floatmill's order."""
    extension: str = "csv"


def each(names: range, *statistics: str) -> list[Any]:
    return [
        getattr(pl.col(f"v{name}"), statistic)().alias(f"{name} {statistic}")
        for name in names
        for statistic in statistics
    ]


def scan(name: str, directory: Path, **types: Any) -> Any:
    return shape_peers.scan(INPUTS[name][0], directory, **types)


def by_hour(directory: Path) -> Any:
    hours = scan("logger", directory, v0=pl.Datetime).group_by(pl.col("v0").dt.truncate("1h"))
    return hours.agg(each(range(1, 5), "mean", "std")).sort("v0")


def by_label(directory: Path) -> Any:
    keys = ("file", "v0", "v1")
    return scan("labels", directory).group_by(keys).agg(each(range(2, 6), "mean", "std")).sort(keys)


def by_row(directory: Path) -> Any:
    # The files are equally long, and using that is Polars' quickest way.
    rows = scan("vib", directory).with_row_index().group_by(pl.col("index") % VIBRATIONS.rows)
    return rows.agg(each(range(4), "mean", "std")).sort("index")


def medians(directory: Path) -> Any:
    return scan("vib", directory).select(each(range(4), "median"))


def values(directory: Path) -> Any:
    return scan("vib", directory).select("file", pl.exclude("file"))


SPREAD = ("--stats=mean,sd", "--wide")
JOBS = {
    "by-hour": WholeJob("logger", ("stats", "--by=hour = floor(time, 1h)", *SPREAD), by_hour),
    "by-label": WholeJob("labels", ("stats", "--by=file,cycle,state", *SPREAD), by_label),
    "by-row": WholeJob("vib", ("stats", "--by=row", *SPREAD), by_row),
    "median": WholeJob("vib", ("stats", "--by=all", "--stats=median", "--wide"), medians),
    "parquet": WholeJob("vib", ("map", "--compression=snappy"), values, "parquet"),
    "csv": WholeJob("vib", ("map",), values),
}


def start_polars(name: str, directory: Path, output: Path) -> Job:
    def job() -> Callable[[], answers.Answers]:
        frame = JOBS[name].query(directory)
        if output.suffix == ".parquet":
            frame.sink_parquet(output, compression="snappy")
        else:
            frame.sink_csv(output)
        return dict

    return job


def require_same(ours: Path, theirs: Path) -> None:
    read = partial(pl.read_csv, try_parse_dates=True) if ours.suffix == ".csv" else pl.read_parquet
    found, expected = read(ours), read(theirs)
    if found.shape != expected.shape:
        raise BenchmarkError(f"floatmill gives {found.shape} cells, and Polars {expected.shape}")
    for our, their in zip(found, expected, strict=True):
        tolerance = answers.TOLERANCE
        is_float = our.dtype.is_float()
        if not (np.allclose(our, their, tolerance, tolerance) if is_float else our.equals(their)):
            raise BenchmarkError(f"floatmill's {our.name} differs from Polars'")


def serial_share(bench: Bench, command: native.Command, reset: Callable[[], None]) -> float:
    """The share of the moments, over several runs, at which at most one thread was running."""
    running: list[int] = []

    def look(pid: int, _: float) -> None:
        running.append(watch.running_threads(pid))

    while len(running) < LOOKS:
        reset()
        watch.run(bench, command, 600, look)
    return sum(threads <= 1 for threads in running) / len(running)


def measure(bench: Bench, name: str, outputs: Path) -> list[str]:
    progress(name)
    job, (shape, size) = JOBS[name], INPUTS[JOBS[name].input]
    directory = shapes.ensure(bench.data, job.input, shape, round(size * bench.scale))
    ours, theirs = outputs / f"ours.{job.extension}", outputs / f"theirs.{job.extension}"

    verb, *flags = job.command
    command: native.Command = [bench.floatmill, verb, directory, *flags, "-o", ours]

    def run() -> float:
        ours.unlink(missing_ok=True)
        return bench.time_process(command, directory).seconds

    seconds = min(run() for _ in range(bench.runs))
    serial = serial_share(bench, command, partial(ours.unlink, missing_ok=True))
    start = partial(start_polars, name, directory, theirs)
    peer, _ = time_peer(bench, directory, start, partial(theirs.unlink, missing_ok=True))
    require_same(ours, theirs)
    bench.record(name, {"floatmill": seconds, "polars": peer, "serial share": serial})
    return [name, f"{seconds:.3f}", f"{peer:.3f}", f"{peer / seconds:.1f}", f"{serial:.0%}"]


def run_jobs(bench: Bench, args: argparse.Namespace) -> None:
    rows = []
    for name in args.jobs:
        with tempfile.TemporaryDirectory(dir=args.outputs) as outputs:
            rows.append(measure(bench, name, Path(outputs)))
    print_table(("Job", "floatmill", "Polars", "Polars / floatmill", "One thread at most"), rows)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    options.add_argument("--outputs", type=Path, default="/dev/shm", metavar="DIR")
    main(options.parse_args(), run_jobs)
