#!/usr/bin/env python3
"""Runs jobs that could grow badly at one and at ten times a size, and checks their answers.

A case passes if ten times the size takes at most 15 times as long, and the peak memory at both
sizes is within the allowance: --memory, plus the peak of plain `stats` on the same files with as
many threads. Some cases have a condition of their own. The exit status is 1 if any fails.
"""

import argparse
import csv
import gzip
import os
import shutil
import signal
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from harness import BenchmarkError, answers, native, watch, workloads
from harness.bench import Bench, main, megabytes, parser, print_table, progress
from harness.growth import MEBIBYTE, Figures, Job, Trial
from harness.workloads import Family, Workload

SIZES = (1, 10)
MOST_TIME_RATIO = 15
MOST_SECONDS_TO_STOP = 0.25
MOST_MESSAGE_LINES = 100
HEADER = ("Case", "Seconds", "At 10 times", "Ratio", "Peak", "Allowed", "At 10 times", "Allowed")


def generated(trial: Trial, *families: Family, copies: int = 0) -> Path:
    return workloads.ensure(trial.bench.data, Workload(families, copies=copies))


def one_file(trial: Trial, rows: int, columns: int = 1, form: str = "%.3f") -> Path:
    """A directory that holds one file."""
    return generated(trial, Family("growth", 21, 1, rows, columns, form))


def result_column(trial: Trial, name: str) -> list[str]:
    with trial.bench.output.open(newline="") as text:
        return [row[name] for row in csv.DictReader(text)]


def require_column(trial: Trial, name: str, expected: ArrayLike) -> None:
    """Holds a field of the last result to NumPy's values."""
    found = np.array(result_column(trial, name), dtype=float)
    if found.shape != np.shape(expected) or not np.allclose(found, expected, 1e-10, 1e-9):
        raise BenchmarkError(f"{name} differs from NumPy's")


def against_ample_memory(trial: Trial, job: Job) -> Figures:
    figures = trial.measure(job)
    trial.require_same_with_ample_memory(job)
    return figures


def median_of_columns(trial: Trial) -> Figures:
    directory = one_file(trial, trial.scaled(20_000), columns=100)
    return against_ample_memory(trial, Job("stats", directory, ["-s", "median"], 8, threads=16))


def whole_files(expression: str, trial: Trial) -> Figures:
    """At the larger size any one file's values fit the memory limit, and those of 16 do not."""
    rows = trial.scaled(100_000)
    directory = generated(trial, Family("growth", 22, 2, rows, 4, "%.1f"), copies=8)
    flags = ["-e", expression.format(window=rows // 2)]
    return against_ample_memory(trial, Job("stats", directory, flags, 128, threads=16))


def by_row(statistic: str, trial: Trial) -> Figures:
    long = Family("long", 23, 1, trial.scaled(30_000))
    short = Family("short", 24, trial.scaled(1_000), 10)
    directory = generated(trial, long, short)
    figures = trial.measure(Job("stats", directory, ["--by", "row", "-s", statistic], 256))
    expected = np.loadtxt(next(directory.glob(long.pattern)))
    heads = [np.array(path.read_text().split(), float) for path in directory.glob(short.pattern)]
    expected[: short.rows] = getattr(np, statistic)([expected[: short.rows], *heads], axis=0)
    require_column(trial, statistic, expected)
    return figures


def own_names(command: str, by: str, trial: Trial) -> Figures:
    """Each file has a folder of its own, and a column name that no other has."""
    values = np.random.default_rng(25).integers(0, 1000, (trial.scaled(1_000), 20))

    def fill(directory: Path) -> None:
        for number, column in enumerate(values):
            (directory / str(number)).mkdir()
            text = "\n".join([f"sensor{number}", *map(str, column), ""])
            (directory / str(number) / "values.txt").write_text(text)

    directory = workloads.fill_once(trial.bench.data / f"own-names-{len(values)}", fill)
    figures = trial.measure(Job(command, directory, ["--by", by], 64))
    if command == "hist":
        require_column(trial, "count", np.ravel([np.histogram(column)[0] for column in values]))
    else:
        require_column(trial, "mean", values.mean(axis=1))
    names = list(dict.fromkeys(result_column(trial, "column")))
    if names != [f"sensor{number}" for number in range(len(values))]:
        raise BenchmarkError("the result does not have each file's own column")
    return figures


def scattered_keys(by: str, trial: Trial) -> Figures:
    """Each key comes twice, at any distance. At the larger size there are a million."""
    keys = np.random.default_rng(26).permutation(trial.scaled(200_000)) // 2
    values = np.arange(len(keys)) % 1000

    def fill(directory: Path) -> None:
        np.savetxt(directory / "keys.txt", np.column_stack([keys, values]), "%d")

    directory = workloads.fill_once(trial.bench.data / f"scattered-{len(keys)}", fill)
    figures = trial.measure(Job("stats", directory, ["--by", by, "-s", "mean"], 384))
    require_column(trial, "mean", np.bincount(keys, values) / 2)
    return figures


def many_bins(trial: Trial) -> Figures:
    directory = one_file(trial, 2_000, columns=trial.scaled(100))
    flags = ["--bins", "10000", "--range=-1000,1000", "--format", "arrow"]
    return against_ample_memory(trial, Job("hist", directory, flags, 64))


def many_expressions(command: str, rows: int, trial: Trial) -> Figures:
    directory = one_file(trial, rows, form="%.0f")
    factors = range(2, 2 + trial.scaled(50))
    flags = [f"--expr=x * {factor}" for factor in factors]
    values = np.loadtxt(next(directory.iterdir()))
    if command == "stats":
        figures = trial.measure(Job(command, directory, flags, 64))
        require_column(trial, "mean", values.mean() * np.array(factors))
        return figures
    output = trial.bench.scratch / "out.npy"
    figures = trial.measure(Job(command, directory, [*flags, "-o", output], 64))
    found = np.load(output, mmap_mode="r").reshape(rows, -1)
    if not np.array_equal(found, np.outer(values, factors)):
        raise BenchmarkError("the values differ from NumPy's")
    return figures


def gzip_files(trial: Trial) -> Figures:
    """Four files on several cores should take much less time than on one thread."""
    plain = one_file(trial, trial.scaled(600_000))

    def fill(directory: Path) -> None:
        (directory / "0.gz").write_bytes(gzip.compress(next(plain.iterdir()).read_bytes(), 1))
        for number in (1, 2, 3):
            os.link(directory / "0.gz", directory / f"{number}.gz")

    # With small batches these files are as large, in batches, as files of a gigabyte by default.
    flags = ["--batch-size", "256K"]
    job = Job("stats", workloads.fill_once(Path(f"{plain}-gzip"), fill), flags, 64)
    figures = trial.measure(job)
    found = list(answers.read(trial.bench.output, job.directory).values())
    trial.run(replace(job, directory=plain))
    if found != 4 * list(answers.read(trial.bench.output, plain).values()):
        raise BenchmarkError("the results differ from those of the same text uncompressed")
    speedup = trial.measure(replace(job, threads=1)).seconds / figures.seconds
    figures.note = f"{speedup:.1f} times as fast as -j 1"
    if trial.size > 1 and speedup < 0.7 * min(native.cores(), 4):
        figures.faults.append("the files are not read at once")
    return figures


def map_to_a_file(extension: str, trial: Trial) -> Figures:
    output = trial.bench.scratch / f"out.{extension}"
    job = Job("map", one_file(trial, trial.scaled(250_000), columns=8), ["-o", output], 8)
    sizes = [0]

    def look(pid: int, _: float) -> None:
        sizes.append(watch.open_bytes(pid, watch.temporary_directory(trial.bench)))

    figures = trial.measure(job, look)
    trial.require_same_with_ample_memory(job, output)
    figures.note = f"{megabytes(max(sizes))} in TMPDIR"
    if max(sizes) > MEBIBYTE:
        figures.faults.append("needs room in TMPDIR")
    return figures


def truncated_mapping(trial: Trial) -> Figures:
    """The file must fail, at no more cost than reading it, and the file after it must be read."""
    source = next(one_file(trial, trial.scaled(1_400_000), form="%.6f").iterdir())
    directory = trial.bench.scratch / "truncated"
    directory.mkdir()
    victim = Path(shutil.copy(source, directory / "a.txt"))
    (directory / "b.txt").write_text("0\n0\n")
    # The arithmetic keeps the file mapped for long enough to be caught.
    flags = ["-e", "tanh(x) + exp(x / 1000) + cos(x)", "--io", "mmap", f"--report={trial.report}"]
    job = Job("stats", directory, flags, 64)
    whole = trial.measure(job)

    def truncate_after(delay: float) -> watch.Finished:
        def truncate(pid: int, elapsed: float) -> None:
            if elapsed >= delay and watch.has_mapped(pid, victim):
                os.truncate(victim, source.stat().st_size // 8)

        shutil.copy(source, victim)
        done = trial.run(replace(job, status=1), truncate)
        trial.require_files(ok=1, failed=1)
        require_column(trial, "mean", [2.0])
        return done

    # The cost depends on what each worker is doing at that moment, so the worst of several counts.
    done = max(truncate_after(share * whole.seconds) for share in (0, 0.05, 0.1, 0.15, 0.2))
    figures = Figures(done.seconds, done.peak_bytes, whole.allowed_bytes)
    figures.note = f"{whole.seconds:.2f} s if left whole"
    if done.seconds > 2 * whole.seconds + 0.1:
        figures.faults.append("truncation costs more than reading")
    return figures


def sigterm(trial: Trial) -> Figures:
    """Stops the job at several points, since nothing shows when the quantiles' passes begin."""
    directory = generated(
        trial, Family("growth", 22, 2, trial.scaled(100_000), 4, "%.1f"), copies=4
    )
    job = Job("stats", directory, ["--by", "all", "-s", "p1,p10,p25,median,p75,p90,p99"], 8)
    figures = against_ample_memory(trial, job)

    def seconds_to_stop(delay: float) -> float | None:
        sent: list[float] = []

        def terminate(pid: int, elapsed: float) -> None:
            if elapsed >= delay and not sent:
                os.kill(pid, signal.SIGTERM)
                sent.append(elapsed)

        done = trial.start(job, terminate)
        if done.status not in (0, 128 + signal.SIGTERM):
            raise BenchmarkError(f"exit {done.status} after SIGTERM")
        return max(0.0, done.seconds - sent[0]) if sent else None

    stops = [seconds_to_stop(share * figures.seconds) for share in (0.3, 0.5, 0.7)]
    waits = [wait for wait in stops if wait is not None]
    if not waits:
        raise BenchmarkError("the job ended before it could be stopped; raise --scale")
    figures.note = f"{max(waits):.3f} s to stop"
    if max(waits) > MOST_SECONDS_TO_STOP:
        figures.faults.append("slow to stop")
    return figures


def bad_files(trial: Trial) -> Figures:
    """Each file has a word of its own among its numbers, and so a message of its own."""
    count = trial.scaled(10_000)

    def fill(directory: Path) -> None:
        (directory / "good.txt").write_text("1\n3\n")
        for number in range(count):
            (directory / f"{number}.txt").write_text("1.5\n" * 12 + f"word{number}\n2.5\n")

    directory = workloads.fill_once(trial.bench.data / f"bad-files-{count}", fill)
    job = Job("stats", directory, [], 64, status=1)
    figures = trial.measure(job)
    lines = trial.run(replace(job, flags=["--report", trial.report])).messages.count("\n")
    trial.require_files(ok=1, failed=count)
    require_column(trial, "mean", [2.0])
    figures.note = f"{lines} lines printed"
    if not 0 < lines <= MOST_MESSAGE_LINES:
        figures.faults.append(f"not 1 to {MOST_MESSAGE_LINES} lines")
    return figures


CASES: dict[str, Callable[[Trial], Figures]] = {
    "median": median_of_columns,
    "term-mean": partial(whole_files, "each - mean(each)"),
    "term-median": partial(whole_files, "each - median(each)"),
    "window": partial(whole_files, "rolling_mean(each, {window})"),
    "row-mean": partial(by_row, "mean"),
    "row-median": partial(by_row, "median"),
    "names-hist-file": partial(own_names, "hist", "file"),
    "names-hist-dir": partial(own_names, "hist", "dir"),
    "names-stats-dir": partial(own_names, "stats", "dir"),
    "keys-pooled": partial(scattered_keys, "x"),
    "keys-by-file": partial(scattered_keys, "file,x"),
    "bins": many_bins,
    "expressions-stats": partial(many_expressions, "stats", 1_000_000),
    "expressions-map": partial(many_expressions, "map", 150_000),
    "gzip": gzip_files,
    "map-npy": partial(map_to_a_file, "npy"),
    "map-csv": partial(map_to_a_file, "csv"),
    "truncate": truncated_mapping,
    "sigterm": sigterm,
    "bad-files": bad_files,
}


def run_case(bench: Bench, name: str, limit: float) -> tuple[list[str], bool]:
    """The case's row of the table, and whether it passed."""
    measured: list[Figures] = []
    faults: list[str] = []
    for size in SIZES:
        scratch = bench.scratch / name
        scratch.mkdir()
        try:
            measured.append(CASES[name](Trial(replace(bench, scratch=scratch), size, limit)))
        except BenchmarkError as error:
            faults.append(f"size {size}: {' '.join(str(error).split())}")
            break
        finally:
            shutil.rmtree(scratch)

    times = [f"{figures.seconds:.3f}" for figures in measured]
    if len(measured) == len(SIZES):
        ratio = measured[1].seconds / measured[0].seconds
        times.append(f"{ratio:.1f}")
        if ratio > MOST_TIME_RATIO:
            faults.append("not linear")
    memory = [megabytes(size) for f in measured for size in (f.peak_bytes, f.allowed_bytes)]
    if any(figures.peak_bytes > figures.allowed_bytes for figures in measured):
        faults.append("over its memory")
    faults += dict.fromkeys(fault for figures in measured for fault in figures.faults)
    bench.record(name, {"sizes": [asdict(figures) for figures in measured], "faults": faults})

    note = measured[-1].note if measured else ""
    verdict = f"FAILED: {'; '.join(faults)}" if faults else "ok"
    return [name, *(times + ["-"] * 3)[:3], *(memory + ["-"] * 4)[:4], note, verdict], not faults


def run_cases(bench: Bench, args: argparse.Namespace) -> None:
    rows, failed = [], []
    for name in filter(lambda name: name.startswith(tuple(args.cases)), CASES):
        row, passed = run_case(bench, name, args.timeout)
        progress(", ".join(filter(None, row)))
        rows.append(row)
        if not passed:
            failed.append(name)
    print_table((*HEADER, "At 10 times, also", "Verdict"), rows)
    if failed:
        raise BenchmarkError(f"these cases failed: {', '.join(failed)}")


def case_prefix(text: str) -> str:
    if not any(name.startswith(text) for name in CASES):
        raise argparse.ArgumentTypeError(f"no case starts with '{text}'")
    return text


if __name__ == "__main__":
    options = parser(__doc__, runs="the best of N counts, for runs of under a second")
    options.epilog = f"Cases: {' '.join(CASES)}"
    add = options.add_argument
    add("--cases", nargs="+", type=case_prefix, default=[""], metavar="PREFIX", help="only these")
    add("--timeout", type=float, default=30.0, metavar="S", help="the limit for each run (30)")
    arguments = options.parse_args()
    main(arguments, run_cases, f"best of {arguments.runs}, or one run of a second or more")
