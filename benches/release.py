#!/usr/bin/env python3
"""Times floatmill against an earlier release, on each engine, and requires equal bytes.

The two binaries run in pairs, and take turns to go first, so that a change in the machine's load
hits both alike. The ratio is the median over the pairs, and its spread is their middle half. Short
jobs are noisy, so pairs are added until --seconds are spent on each row. The exit status is 1 if a
ratio is over the target. Without a GPU, opencl is left out unless --engines names it.
"""

import argparse
import csv
import os
import statistics
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from harness import BenchmarkError, answers, native, workloads
from harness.bench import Bench, Timing, main, megabytes, parser, print_table, progress

NAMES = ("lines", "tiny", "wide", "heavy")
ENGINES = ("cpu", "opencl", "auto")
TARGET = 1.05
MOST_PAIRS = 40
HEADER = (
    "Workload",
    "Engine",
    "Pairs",
    "Release",
    "Current",
    "Current / release",
    "Spread",
    "Release's peak",
    "Current peak",
    f"Within {TARGET}",
)


@dataclass
class Pairs:
    """The runs of one workload on one engine."""

    release: list[Timing] = field(default_factory=list)
    current: list[Timing] = field(default_factory=list)

    def ratio_quartiles(self) -> list[float]:
        pairs = zip(self.release, self.current, strict=True)
        ratios = [current.seconds / release.seconds for release, current in pairs]
        return statistics.quantiles(ratios, method="inclusive")

    def verdict(self) -> str:
        low, median, _ = self.ratio_quartiles()
        if median <= TARGET:
            return "yes"
        return "NO, though within the spread" if low <= TARGET else "NO"

    def cells(self) -> list[str]:
        low, median, high = self.ratio_quartiles()
        sides = self.release, self.current
        return [
            str(len(self.current)),
            *(f"{statistics.median(run.seconds for run in side):.3f}" for side in sides),
            f"{median:.3f}",
            f"{low:.3f} to {high:.3f}",
            *(megabytes(max(run.peak_bytes for run in side)) for side in sides),
            self.verdict(),
        ]


def best_gpu(floatmill: Path) -> str | None:
    listing = native.run([floatmill, "devices", "--format", "csv"]).splitlines()
    return next((row["name"] for row in csv.DictReader(listing) if row["type"] == "gpu"), None)


def time_workload(
    bench: Bench, args: argparse.Namespace, name: str, engines: list[str]
) -> dict[str, Pairs]:
    workload, directory = bench.prepare(name)
    binaries = {"release": args.release.resolve(), "current": bench.floatmill}
    job = ("-e", workload.expression, "--engine")

    # Neither binary should pay for building its OpenCL programs, or for a cold page cache.
    sample = workloads.ensure(bench.data, workload.sample())
    if "opencl" in engines:
        for binary in binaries.values():
            for parse in ("host", "device"):
                native.run([binary, "stats", sample, *job, "opencl", "--parse", parse])
    native.run([native.program(bench.data, "floor"), "read", directory])

    results = {engine: Pairs() for engine in engines}
    digests = []
    for engine, pairs in results.items():
        turns = [("release", pairs.release), ("current", pairs.current)]
        deadline = time.monotonic() + args.seconds
        for done in range(max(MOST_PAIRS, bench.runs)):
            if done >= bench.runs and time.monotonic() > deadline:
                break
            for side, runs in turns:
                command = [binaries[side], "stats", directory, *job, engine]
                runs.append(bench.time_process(command, directory))
                digests.append((f"{side} on {engine}", answers.digest(bench.output)))
            turns.reverse()
        answers.require_identical(digests, name)
        if (files := len(answers.read(bench.output, directory))) != workload.files:
            raise BenchmarkError(f"{name}: the output has {files} of {workload.files} files")
        bench.record(f"{name} {engine}", asdict(pairs))
        progress(f"  {engine}: " + ", ".join(pairs.cells()))
    return results


def compare(bench: Bench, args: argparse.Namespace) -> None:
    os.environ.setdefault("FLOATMILL_CACHE_DIR", str(bench.data / "opencl-programs"))
    gpu = best_gpu(bench.floatmill)
    if gpu != best_gpu(args.release.resolve()):
        raise BenchmarkError("the two binaries do not find the same GPU")
    print(f"GPU: {gpu or 'none'}\n", flush=True)
    engines = args.engines or [engine for engine in ENGINES if gpu or engine != "opencl"]
    rows = [
        [name, engine, *pairs.cells()]
        for name in args.workloads
        for engine, pairs in time_workload(bench, args, name, engines).items()
    ]
    print_table(HEADER, rows)
    print("All runs of a workload gave the same bytes, from both binaries and on every engine.")
    if slower := [f"{row[0]} on {row[1]}" for row in rows if row[-1] != "yes"]:
        raise BenchmarkError(f"over {TARGET} times the release's time: {', '.join(slower)}")


if __name__ == "__main__":
    options = parser(__doc__, runs="the fewest pairs of a row, at least 2")
    add = options.add_argument
    add("--release", type=Path, required=True, metavar="BIN", help="the build to compare with")
    add("--seconds", type=float, default=6.0, metavar="S", help="the time for each row (6)")
    add("--workloads", nargs="+", choices=NAMES, default=NAMES)
    add("--engines", nargs="+", choices=ENGINES)
    options.set_defaults(runs=2)
    arguments = options.parse_args()
    if arguments.runs < 2:
        options.error("a spread needs --runs of 2 or more")
    if not arguments.release.is_file():
        options.error(f"{arguments.release} is missing")
    main(arguments, compare, "medians of paired runs")
