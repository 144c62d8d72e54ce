#!/usr/bin/env python3
"""Times floatmill's other jobs, and checks their results.

map       `lines` to .npy, a file each and all in one, against numpy.loadtxt and numpy.save
features  rms, kurtosis, crest factor and peak frequency, against NumPy and SciPy
state     a first run with --state, and a rerun with 1% new files, against a run without
keys      groups by runs of keys and by scattered ones, against the same columns without keys
memory    the peak of `stats` on `lines`, and on ten times as many files
"""

import argparse
import csv
import json
import shutil
import time
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np

from harness import BenchmarkError, answers, pools, workloads
from harness.bench import Bench, Timing, main, megabytes, parser, print_table
from harness.peer import time_peer

POOL_HEADER = ("Job", "floatmill", "Peak memory", "Python pool", "Pool / floatmill")

# A state does not trust a file that changed just before it was read.
SETTLE_SECONDS = 2.5


def empty(directory: Path) -> None:
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()


def require_same_arrays(ours: Path, theirs: Path) -> None:
    found = {path.name: path for path in ours.rglob("*.npy")}
    expected = {path.name: path for path in theirs.iterdir()}
    if found.keys() != expected.keys():
        raise BenchmarkError("floatmill and NumPy wrote different sets of files")
    for name, path in found.items():
        if not np.array_equal(np.load(path), np.load(expected[name])):
            raise BenchmarkError(f"{name}: floatmill and NumPy wrote different values")


def against_pool(bench: Bench, job: str, seconds: float, peak: int, pool: float) -> list[str]:
    bench.record(job, {"seconds": seconds, "peak_bytes": peak, "pool_seconds": pool})
    return [job, f"{seconds:.3f}", megabytes(peak), f"{pool:.3f}", f"{pool / seconds:.1f}"]


def convert(bench: Bench) -> None:
    workload, directory = bench.prepare("lines")
    ours, theirs = bench.scratch / "ours", bench.scratch / "theirs"
    rows = []
    for job, output, save in (
        ("map, a file each", f"{ours}/", pools.save_each),
        ("map, one file", f"{ours}/all.npy", pools.save_all),
    ):
        runs = []
        for _ in range(bench.runs):
            empty(ours)
            runs.append(bench.time("map", directory, "-e", workload.expression, "-o", output))
        start = partial(save, workload, directory, theirs)
        pool, _ = time_peer(bench, directory, start, reset=partial(empty, theirs))
        require_same_arrays(ours, theirs)
        rows.append(against_pool(bench, job, min(runs).seconds, min(runs).peak_bytes, pool))
    print_table(POOL_HEADER, rows)


def features(bench: Bench) -> None:
    workload, directory = bench.prepare("features")
    flags = ("-s", ",".join(pools.FEATURES), "--rate", str(pools.RATE))
    best = min(bench.time("stats", directory, *flags) for _ in range(bench.runs))
    ours = answers.read(bench.output, directory, pools.FEATURES)
    pool, theirs = time_peer(bench, directory, partial(pools.features, workload, directory))
    peer = "NumPy and SciPy" if pools.HAS_SCIPY else "NumPy"
    answers.compare(ours, theirs, peer, pools.FEATURES)
    row = against_pool(bench, f"features, against {peer}", best.seconds, best.peak_bytes, pool)
    print_table(POOL_HEADER, [row])


def state(bench: Bench) -> None:
    workload, lines = bench.prepare("lines")
    growing, waiting = bench.scratch / "growing", bench.scratch / "new"
    workloads.link_copy(lines, growing)
    waiting.mkdir()
    new_files = replace(workload.scaled(0.01).families[0], seed=99)
    workloads.generate(bench.data, new_files, waiting)
    time.sleep(SETTLE_SECONDS)

    saved, report = bench.scratch / "job.state", bench.scratch / "report.json"
    times: dict[str, list[float]] = {}

    def run(label: str, *flags: str | Path) -> tuple[str, str]:
        timing = bench.time("stats", growing, "-e", workload.expression, *flags)
        times.setdefault(label, []).append(timing.seconds)
        return label, answers.digest(bench.output)

    for _ in range(bench.runs):
        saved.unlink(missing_ok=True)
        pair = run("without state"), run("first run with state", "--state", saved)
        answers.require_identical(pair, "lines")
        arrived = waiting.rename(growing / "new")
        rerun = run("rerun with 1% new files", "--state", saved, "--report", report)
        answers.require_identical([run("the same without state"), rerun], "lines")
        if (cached := json.loads(report.read_text())["files"]["cached"]) != workload.files:
            raise BenchmarkError(f"the rerun reused {cached} of {workload.files} files")
        arrived.rename(waiting)

    bench.record("state", times)
    plain = min(times["without state"])
    rows = [[label, f"{min(t):.3f}", f"{min(t) / plain:.2f}"] for label, t in times.items()]
    print_table(("lines", "Seconds", "This / without state"), rows)


def memory(bench: Bench) -> None:
    peaks = {}
    for name in ("lines", "heavy"):
        workload, directory = bench.prepare(name)
        flags = ("-e", workloads.TIMES_FACTOR, "--engine", "cpu")
        runs = [bench.time("stats", directory, *flags) for _ in range(bench.runs)]
        peaks[str(workload.files)] = max(run.peak_bytes for run in runs)
    bench.record("peak bytes by files", peaks)
    rows = [[files, megabytes(peak)] for files, peak in peaks.items()]
    print_table(("Files of lines", "Peak memory, CPU engine"), rows)


def keys(bench: Bench) -> None:
    rng, rows, copies = np.random.default_rng(5), 2_000_000, max(1, round(20 * bench.scale))
    columns = {
        "runs_of_10000": np.arange(rows) // 10_000,
        "runs_of_100": np.arange(rows) // 100,
        "scattered_100": rng.integers(0, 100, rows),
        "scattered_1000000": rng.permutation(rows) // 2,
        "v": rng.integers(0, 10**6, rows),
    }

    def fill(directory: Path) -> None:
        table = np.column_stack(list(columns.values()))
        np.savetxt(directory / "0.csv", table, "%d", ",", header=",".join(columns), comments="")
        for copy in range(1, copies):
            (directory / f"{copy}.csv").hardlink_to(directory / "0.csv")

    directory = workloads.fill_once(bench.data / f"keys-{copies}", fill)

    def best(*flags: str) -> Timing:
        return min(bench.time("stats", directory, "-s", "mean", *flags) for _ in range(bench.runs))

    table = []
    for name in list(columns)[:-1]:
        plain, keyed = best("--by", "all", "-c", f"{name},v"), best("--by", name, "-c", "v")
        with bench.output.open(newline="") as text:
            found = [float(row["mean"]) for row in csv.DictReader(text)]
        expected = np.bincount(columns[name], columns["v"]) / np.bincount(columns[name])
        if len(found) != len(expected) or not np.allclose(found, expected, 1e-12, 0):
            raise BenchmarkError(f"{name}: the means differ from NumPy's")
        bench.record(name, {"plain": asdict(plain), "keyed": asdict(keyed)})
        times = plain.seconds, keyed.seconds, keyed.seconds / plain.seconds
        table.append([name, *(f"{time:.3f}" for time in times), megabytes(keyed.peak_bytes)])
    print_table(("Key", "Without keys", "With", "Ratio", "Peak memory"), table)


TASKS = {"map": convert, "features": features, "state": state, "keys": keys, "memory": memory}


def run_tasks(bench: Bench, args: argparse.Namespace) -> None:
    for task in args.tasks:
        TASKS[task](bench)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    main(options.parse_args(), run_tasks)
