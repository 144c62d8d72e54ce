#!/usr/bin/env python3
"""Times floatmill's engines against each other, and `--io read` against `--io mmap`.

Runs are whole processes and take turns, so that a change in the machine's load hits all alike.
Every run must give the same bytes. The workload `io` is the comparison of read methods.
"""

import argparse
import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from harness import BenchmarkError, answers, native, workloads
from harness.bench import Bench, Floor, main, megabytes, parser, print_table, progress
from harness.workloads import Workload

NAMES = ("lines", "tiny", "wide", "mixed", "single", "large", "heavy", "io")
ENGINES = {
    "cpu": ("--engine", "cpu"),
    "opencl-host": ("--engine", "opencl", "--parse", "host"),
    "opencl-device": ("--engine", "opencl", "--parse", "device"),
    "auto": (),
}
HEADER = (
    "Workload",
    "Engine",
    "Seconds",
    "cpu / this",
    "This / best other",
    "Peak memory",
    "Rows on device",
    "Parsed on device",
    "After device start",
    "Of the floor's rate",
)

FILE_SIZES = [4096 * 4**step for step in range(8)]
BYTES_PER_SIZE = 512 << 20
MOST_FILES = 20_000


@dataclass(frozen=True, order=True)
class Run:
    seconds: float
    peak_bytes: int
    rows_on_device: int
    parsed_on_device: int
    after_device_start: float
    """Seconds from when the device was ready until the job was done."""


def run_once(bench: Bench, workload: Workload, directory: Path, engine: str) -> Run:
    path = bench.scratch / "report.json"
    flags = ("-e", workload.expression, *ENGINES[engine])
    timing = bench.time("stats", directory, *flags, "--report", path)
    report = json.loads(path.read_text())
    rows, seconds = report["rows"], report["seconds"]
    if rows["cpu"] + rows["opencl"] != workload.rows:
        raise BenchmarkError(f"{engine} computed {rows} of {workload.rows} rows")
    working = seconds["total"] - (seconds.get("device_start") or 0)
    return Run(timing.seconds, timing.peak_bytes, rows["opencl"], rows["parsed_on_device"], working)


def warm_up(bench: Bench, workload: Workload, engines: list[str]) -> None:
    """Fills the cache of OpenCL programs, from one file of each family."""
    sample = workloads.ensure(bench.data, workload.sample())
    for engine in engines:
        native.run([bench.floatmill, "stats", sample, "-e", workload.expression, *ENGINES[engine]])


def cells(engine: str, best: dict[str, Run], workload: Workload, floor: Floor) -> list[str]:
    run = best[engine]
    others = [best[other].seconds for other in best if other not in (engine, "auto")]
    working = run.after_device_start
    return [
        f"{run.seconds:.3f}",
        f"{best['cpu'].seconds / run.seconds:.2f}" if "cpu" in best else "-",
        f"{run.seconds / min(others):.2f}" if others else "-",
        megabytes(run.peak_bytes),
        f"{run.rows_on_device / workload.rows:.0%}",
        f"{run.parsed_on_device / workload.rows:.0%}",
        f"{floor.size / working / 1e9:.1f} GB/s" if engine.startswith("opencl") else "-",
        f"{floor.seconds / working:.0%}" if engine.startswith("opencl") else "-",
    ]


def compare_engines(bench: Bench, name: str, engines: list[str]) -> list[list[str]]:
    workload, directory = bench.prepare(name)
    warm_up(bench, workload, engines)
    floor = bench.floor(workload, directory)
    runs: dict[str, list[Run]] = {engine: [] for engine in engines}
    digests = []
    for engine in engines * bench.runs:
        runs[engine].append(run_once(bench, workload, directory, engine))
        digests.append((engine, answers.digest(bench.output)))
        progress(f"  {engine} {runs[engine][-1].seconds:.3f}")
    answers.require_identical(digests, name)
    figures = {engine: [asdict(run) for run in runs[engine]] for engine in engines}
    bench.record(name, {"floor": asdict(floor), **figures})

    best = {engine: min(runs[engine]) for engine in engines}
    rows = [[name, engine, *cells(engine, best, workload, floor)] for engine in engines]
    floor_row = [name, f"read floor ({floor.method})", f"{floor.seconds:.3f}"]
    return [*rows, floor_row + [""] * (len(HEADER) - len(floor_row))]


def compare_io(bench: Bench, size: int) -> list[str]:
    label = f"{size >> 20} MB" if size >> 20 else f"{size >> 10} KB"
    progress(f"io, {label}")
    files = min(MOST_FILES, BYTES_PER_SIZE // size)
    family = replace(workloads.LINES, files=files, rows=round(size / workloads.BYTES_PER_LINE))
    workload = Workload((family,)).scaled(bench.scale)
    directory = workloads.ensure(bench.data, workload)
    times: dict[str, list[float]] = {"read": [], "mmap": [], "auto": []}
    digests = []
    for method in list(times) * bench.runs:
        flags = ("-e", workload.expression, "--engine", "cpu", "--io", method)
        times[method].append(bench.time("stats", directory, *flags).seconds)
        digests.append((method, answers.digest(bench.output)))
    answers.require_identical(digests, f"files of {label}")
    bench.record(f"io {size}", times)
    read, mmap, auto = map(min, times.values())
    seconds = (f"{best:.3f}" for best in (read, mmap, auto))
    return [label, str(workload.files), *seconds, f"{mmap / read:.2f}"]


def compare(bench: Bench, args: argparse.Namespace) -> None:
    if names := [name for name in args.workloads if name != "io"]:
        engines = list(args.engines)
        print_table(HEADER, [row for n in names for row in compare_engines(bench, n, engines)])
    if "io" in args.workloads:
        header = ("File size", "Files", "read", "mmap", "auto", "mmap / read")
        print_table(header, [compare_io(bench, size) for size in FILE_SIZES])
    print("All runs of a workload gave the same bytes.")


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--workloads", nargs="+", choices=NAMES, default=NAMES)
    options.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    main(options.parse_args(), compare)
