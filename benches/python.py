#!/usr/bin/env python3
"""Times the Python package against the command, NumPy and Polars.

Run it with an interpreter that has an optimised build of the package, and Polars. Each figure is
taken in a new process, and leaves out that process's imports. The rivals must give the same answers.

stats    `floatmill.stats` of `lines`, against the whole process of the command
loadtxt  one call after another, on files of `lines` and on files of 100 numbers
arrays   every file of `lines` as an array, against `numpy.loadtxt` in a pool that is running
read     `logger` as a Polars frame with its times parsed, and the peak memory of `read`
import   `import floatmill`, after NumPy
"""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from harness import BenchmarkError, workloads
from harness.bench import Bench, main, megabytes, parser, print_table
from harness.shapes import SHAPES, ensure

LOGGER_BYTES = 500_000_000
# A row of the result has a view of its file's name, a time and four numbers.
LOGGER_ROW_BYTES = 16 + 5 * 8
FILES_IN_A_LOOP = 2000

# It times `job`, and then takes `answer` from its result.
PROGRAM = """
import json, os, sys, time
directory = sys.argv[1]
paths = sorted(f"{{directory}}/{{name}}" for name in os.listdir(directory))
{setup}
start = time.perf_counter()
result = {job}
seconds = time.perf_counter() - start
print(json.dumps([seconds, {answer}]))
"""

POOL = """
import multiprocessing, numpy
pool = multiprocessing.get_context("fork").Pool(len(os.sched_getaffinity(0)))
pool.map(abs, range(64))
"""


class Contender(NamedTuple):
    setup: str
    job: str
    answer: str = "result"


class Measured(NamedTuple):
    seconds: float
    peak_bytes: int
    answer: Any


Row = tuple[str, str, str, str]


def measure(bench: Bench, directory: Path, contender: Contender) -> Measured:
    program = PROGRAM.format(**contender._asdict())
    process = bench.time_process([sys.executable, "-c", program, directory], directory)
    seconds, answer = json.loads(bench.output.read_text())
    return Measured(seconds, process.peak_bytes, answer)


def race(bench: Bench, directory: Path, ours: Contender, theirs: Contender) -> tuple[float, float]:
    """The best time of each, from runs that take turns."""
    runs = [[measure(bench, directory, it) for it in (ours, theirs)] for _ in range(bench.runs)]
    if any(our.answer != their.answer for our, their in runs):
        raise BenchmarkError(f"{ours.job} and {theirs.job} disagree")
    return min(run[0].seconds for run in runs), min(run[1].seconds for run in runs)


def faster(name: str, times: tuple[float, float], unit: str = "s") -> Row:
    ours, theirs = times
    return name, f"{ours:.3g} {unit}", f"{theirs:.3g} {unit}", f"{theirs / ours:.2f} times as fast"


def stats(bench: Bench) -> list[Row]:
    workload, directory = bench.prepare("lines")
    job = f"floatmill.stats(directory, expr={workload.expression!r})"
    written = bench.scratch / "python.csv"
    ours = Contender("import floatmill", job, f"result.write({str(written)!r})")
    calls, commands = [], []
    for _ in range(3 * bench.runs):
        calls.append(measure(bench, directory, ours).seconds)
        commands.append(bench.time("stats", directory, "-e", workload.expression).seconds)
    if written.read_bytes() != bench.output.read_bytes():
        raise BenchmarkError("the package and the command disagree")
    return [faster("stats, against the command", (min(calls), min(commands)))]


def loadtxt(bench: Bench) -> list[Row]:
    rows = []
    for name in ("lines", "tiny"):
        workload = workloads.WORKLOADS[name]
        workload = workload.scaled(bench.scale * FILES_IN_A_LOOP / workload.files)
        job = "[{}.loadtxt(path)[-1] for path in paths]"
        ours = Contender("import floatmill, numpy", job.format("floatmill"))
        theirs = Contender("import numpy", job.format("numpy"))
        our, their = race(bench, workloads.ensure(bench.data, workload), ours, theirs)
        each = 1e6 / workload.files
        rows.append(faster(f"loadtxt, a file of {name}", (our * each, their * each), "µs"))
    return rows


def arrays(bench: Bench) -> list[Row]:
    _, directory = bench.prepare("lines")
    job = "[array[-1, 0] for _, array in floatmill.arrays(directory)]"
    ours = Contender("import floatmill, numpy", job, "sorted(result)")
    job = "[array[-1] for array in pool.imap(numpy.loadtxt, paths, 16)]"
    theirs = Contender(POOL, job, "sorted(result)")
    return [faster("arrays, against a pool", race(bench, directory, ours, theirs))]


def read(bench: Bench) -> list[Row]:
    size = round(LOGGER_BYTES * bench.scale)
    directory = ensure(bench.data, "logger", SHAPES["logger"], size)
    answer = 'str(result.select("time", "a", "b", "c", "d").gather_every(9973).rows())'
    ours = Contender("import floatmill, polars", "floatmill.read(directory).to_polars()", answer)
    schema = '{"time": polars.Datetime("ns")} | dict.fromkeys("abcd", polars.Float64)'
    job = f"polars.scan_csv(paths, schema={schema}).collect()"
    theirs = Contender("import polars", job, answer)
    speed = faster("read, against Polars", race(bench, directory, ours, theirs))

    setup = "import floatmill"
    idle = measure(bench, directory, Contender(setup, "0"))
    busy = measure(bench, directory, Contender(setup, "floatmill.read(directory)", "len(result)"))
    peak, held = busy.peak_bytes - idle.peak_bytes, busy.answer * LOGGER_ROW_BYTES
    ratio = f"{peak / held:.2f} times as much"
    return [speed, ("read's peak, against its result", megabytes(peak), megabytes(held), ratio)]


def import_time(bench: Bench) -> list[Row]:
    ours = Contender("import numpy", '__import__("floatmill")', "0")
    seconds = min(measure(bench, bench.scratch, ours).seconds for _ in range(3 * bench.runs))
    return [("import, after NumPy", f"{seconds * 1e3:.1f} ms", "", "")]


CASES: dict[str, Callable[[Bench], list[Row]]] = {
    "stats": stats,
    "loadtxt": loadtxt,
    "arrays": arrays,
    "read": read,
    "import": import_time,
}


def run(bench: Bench, args: argparse.Namespace) -> None:
    rows = []
    for name in args.cases:
        found = CASES[name](bench)
        bench.record(name, found)
        rows += found
    print_table(("Case", "floatmill", "The other", "Ratio"), rows)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    arguments = options.parse_args()
    main(arguments, run, f"best of {arguments.runs}")
