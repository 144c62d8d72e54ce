#!/usr/bin/env python3
"""Times `floatmill spectrum` on each engine, and on files of many lengths.

engines  long recordings with --segment 4096 --step 256. All engines must give the same bytes
lengths  whole files that all differ in length, against as many rows in files of one length

Each checks its first spectrum against NumPy's transform.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from harness import BenchmarkError, answers, workloads
from harness.bench import Bench, Timing, main, megabytes, parser, print_table

SEGMENT, STEP = 4096, 256
FILES, ROWS = 1000, 20_480


def check(found: Path, first_file: Path, segment: int, step: int) -> None:
    values = np.loadtxt(first_file, delimiter=",", usecols=0)
    segments = np.lib.stride_tricks.sliding_window_view(values, segment)[::step]
    window = np.hanning(segment + 1)[:-1]
    bins = np.fft.rfft((segments - segments.mean(axis=1, keepdims=True)) * window)
    expected = (np.abs(bins) ** 2).mean(axis=0) / (window**2).sum()
    expected[1 : (segment + 1) // 2] *= 2
    if np.abs(np.load(found, mmap_mode="r")[0, :, 0] - expected).max() > 1e-11 * expected.max():
        raise BenchmarkError(f"the spectrum of {first_file} is not NumPy's")


def engines(bench: Bench, args: argparse.Namespace) -> None:
    workload, directory = bench.prepare("recordings")
    report = bench.scratch / "report.json"
    flags = (f"--segment={SEGMENT}", f"--step={STEP}", "--format=npy", f"--report={report}")
    sample = workloads.ensure(bench.data, workload.sample())
    runs: dict[str, list[tuple[Timing, int]]] = {engine: [] for engine in args.engines}
    digests = []
    for engine in runs:
        # This fills the cache of OpenCL programs.
        bench.time("spectrum", sample, *flags, f"--engine={engine}")
    for engine in args.engines * bench.runs:
        timing = bench.time("spectrum", directory, *flags, f"--engine={engine}")
        runs[engine].append((timing, json.loads(report.read_text())["rows"]["opencl"]))
        digests.append((engine, answers.digest(bench.output)))
    answers.require_identical(digests, "recordings")
    check(bench.output, min(directory.rglob("*.txt")), SEGMENT, STEP)

    best = {engine: min(found) for engine, found in runs.items()}
    first, rows = best[args.engines[0]][0].seconds, []
    for engine, (timing, on_device) in best.items():
        bench.record(engine, timing.seconds)
        figures = f"{timing.seconds:.2f}", f"{first / timing.seconds:.2f}"
        rows.append(
            [engine, *figures, megabytes(timing.peak_bytes), f"{on_device / workload.rows:.0%}"]
        )
    size = megabytes(sum(path.stat().st_size for path in directory.rglob("*.txt")))
    print_table(
        (size, "Seconds", f"{args.engines[0]} / this", "Peak memory", "Rows on device"), rows
    )


def lengths(bench: Bench, _: argparse.Namespace) -> None:
    files = max(2, round(FILES * bench.scale))
    family = replace(workloads.RECORDINGS, files=1, rows=ROWS + files)
    [source] = workloads.ensure(bench.data, workloads.Workload((family,))).iterdir()
    lines = source.read_text().splitlines(keepends=True)

    def folder(name: str, counts: list[int]) -> Path:
        def fill(directory: Path) -> None:
            for number, count in enumerate(counts):
                (directory / f"{number}.txt").write_text("".join(lines[:count]))

        return workloads.fill_once(bench.data / f"{name}-{files}", fill)

    one = folder("one-length", [ROWS] * files)
    many = folder("many-lengths", [ROWS - files // 2 + number for number in range(files)])
    bench.time("spectrum", many / "1.txt", "--format=npy")
    check(bench.output, many / "1.txt", ROWS - files // 2 + 1, 1)
    rows = []
    for command, *flags in (("spectrum", "--format=arrow"), ("stats", "--stats=peak_freq")):
        same, varied = (
            min(bench.time(command, directory, *flags) for _ in range(bench.runs)).seconds
            for directory in (one, many)
        )
        bench.record(command, {"one length": same, "many lengths": varied})
        rows.append(
            [f"{command} {flags[0]}", f"{same:.3f}", f"{varied:.3f}", f"{varied / same:.2f}"]
        )
    print_table(("Job", "One length", "Many lengths", "Ratio"), rows)


JOBS = {"engines": engines, "lengths": lengths}


def run_jobs(bench: Bench, args: argparse.Namespace) -> None:
    for job in args.jobs:
        JOBS[job](bench, args)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    options.add_argument("--engines", nargs="+", default=["cpu", "opencl", "auto"])
    main(options.parse_args(), run_jobs)
