#!/usr/bin/env python3
"""Times `floatmill fit` on each engine, and against a pool of SciPy's `curve_fit`.

The curves are two peaks on a line, with 1,000 points and eight parameters. A job of more fits than
there are curves names their folder several times. Engines take turns as whole processes, and must
give the same bytes. Fits must find the true parameters, and SciPy's must agree with them.

It needs only Python. The pool is left out without SciPy, and the device without a GPU.
"""

import argparse
import csv
import hashlib
import importlib
import importlib.util
import json
import math
import os
import random
import sys
import tempfile
import time
from dataclasses import dataclass
from multiprocessing import Pool
from pathlib import Path
from typing import Any

from harness import BenchmarkError, native
from harness.bench import positive, print_table, processor, progress

POINTS = 1000
NOISE = 0.05
CURVES_A_PACK = 100
MODEL = "y ~ a * exp(-((x - m) / s)^2 / 2) + b * exp(-((x - n) / t)^2 / 2) + c + d * x"
START = {"a": 3.0, "m": 35.0, "s": 5.0, "b": 2.0, "n": 60.0, "t": 6.0, "c": 1.0, "d": 0.01}
# How far each true value may lie from its start.
SPREAD = {"a": 1.0, "m": 3.0, "s": 1.5, "b": 0.7, "n": 3.0, "t": 2.0, "c": 0.5, "d": 0.01}
PEAKS = [f"--model={MODEL}", *(f"--start={name}={value}" for name, value in START.items())]

UNITS = 10
NETWORK_STEPS = 20


@dataclass(frozen=True, order=True)
class Run:
    seconds: float
    cpu_seconds: float
    rows_on_device: int = 0


def truth(number: int) -> list[float]:
    rng = random.Random(number)
    return [START[name] + rng.uniform(-1, 1) * SPREAD[name] for name in START]


def peaks(x: Any, values: list[float], exp: Any) -> Any:
    a, m, s, b, n, t, c, d = values
    return a * exp(-(((x - m) / s) ** 2) / 2) + b * exp(-(((x - n) / t) ** 2) / 2) + c + d * x


def write_pack(data: Path, pack: int) -> None:
    """Writes some curves, each in a file of its own and all together in another."""
    texts = []
    for number in range(pack * CURVES_A_PACK, (pack + 1) * CURVES_A_PACK):
        values, rng = truth(number), random.Random(-1 - number)
        xs = [point / 10 for point in range(POINTS)]
        rows = (f"{x:.1f} {peaks(x, values, math.exp) + rng.gauss(0, NOISE):.5f}\n" for x in xs)
        texts.append("".join(rows))
        (data / "files" / f"{number}.txt").write_text(texts[-1])
    (data / "packs" / f"{pack}.txt").write_text("".join(texts))


def network() -> list[str]:
    """A layer of tanh units, which is fitted to all curves at once."""
    units = " + ".join(f"v{k} * tanh(w{k} * (x - u{k}))" for k in range(UNITS))
    starts = ["c=1"]
    for k in range(UNITS):
        starts += [f"v{k}=0.1", f"w{k}=0.3", f"u{k}={100 * (k + 0.5) / UNITS}"]
    flags = [f"--model=y ~ c + {units}", "--by=all", f"--max-iterations={NETWORK_STEPS}", "-q"]
    return flags + [f"--start={start}" for start in starts]


def run_floatmill(command: list[str | Path], data: Path) -> Run:
    before, began = os.times(), time.perf_counter()
    native.run([*command, "--output=fits.csv", "--report=report.json"], data)
    seconds, after = time.perf_counter() - began, os.times()
    rows = json.loads((data / "report.json").read_text())["rows"]
    return Run(seconds, sum(after[2:4]) - sum(before[2:4]), rows["opencl"])


def compare_engines(
    command: list[str | Path], data: Path, engines: list[str], runs: int
) -> dict[str, Run]:
    """The best run of each engine. The last result stays in fits.csv."""
    timings: dict[str, list[Run]] = {engine: [] for engine in engines}
    digests = set()
    for engine in engines * runs:
        timings[engine].append(run_floatmill([*command, f"--engine={engine}"], data))
        digests.add(hashlib.sha256((data / "fits.csv").read_bytes()).digest())
    if len(digests) > 1:
        raise BenchmarkError("the engines gave different bytes")
    return {engine: min(runs) for engine, runs in timings.items()}


def read_fits(data: Path, count: int) -> list[dict[str, str]]:
    """The first rows of the result. Any others repeat their curves."""
    with (data / "fits.csv").open() as text:
        return [fit for _, fit in zip(range(count), csv.DictReader(text), strict=False)]


def check_peaks(data: Path, curves: int, count: int) -> None:
    """The misses from the truth, in standard errors, must be those of a standard normal."""
    fits = read_fits(data, curves)
    if (data / "fits.csv").read_bytes().count(b",1\n") != count:
        raise BenchmarkError("some fits are missing or did not converge")
    misses = [
        (float(fit[name]) - value) / float(fit[f"{name}_se"])
        for number, fit in enumerate(fits)
        for name, value in zip(START, truth(number), strict=True)
    ]
    spread = math.sqrt(sum(miss * miss for miss in misses) / len(misses))
    if not 0.85 < spread < 1.15 or max(map(abs, misses)) > 7:
        raise BenchmarkError(f"fits miss the truth by {spread:.2f} standard errors")


def check_network(data: Path) -> None:
    [fit] = read_fits(data, 2)
    # The curves differ, so no one function explains much more than two thirds.
    if not float(fit["r2"]) > 0.6:
        raise BenchmarkError(f"the network explains only {fit['r2']} of the variance")


def fit_with_scipy(path: Path) -> tuple[list[float], float]:
    """The parameters, and the processor time that they took."""
    began = time.process_time()
    numpy, optimize = sys.modules["numpy"], sys.modules["scipy.optimize"]
    x, y = numpy.loadtxt(path, unpack=True)

    def model(x: Any, *values: float) -> Any:
        return peaks(x, list(values), numpy.exp)

    found, _ = optimize.curve_fit(model, x, y, p0=list(START.values()))
    return found.tolist(), time.process_time() - began


def run_scipy(data: Path, curves: int, runs: int) -> Run:
    """The best run of a pool that has started, whose answers must be those in fits.csv."""
    paths, timings = [data / "files" / f"{number}.txt" for number in range(curves)], []
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with Pool(native.cores(), importlib.import_module, ["scipy.optimize"]) as pool:
        pool.map(fit_with_scipy, paths[: 8 * native.cores()], chunksize=1)
        for _ in range(runs):
            began = time.perf_counter()
            found = pool.map(fit_with_scipy, paths)
            timings.append(Run(time.perf_counter() - began, sum(seconds for _, seconds in found)))
    for fit, (values, _) in zip(read_fits(data, curves), found, strict=True):
        for name, value in zip(START, values, strict=True):
            if abs(float(fit[name]) - value) > 0.01 * float(fit[f"{name}_se"]):
                raise BenchmarkError(f"SciPy finds {name} = {value} in {fit['file']}")
    return min(timings)


def measure(args: argparse.Namespace, data: Path) -> None:
    floatmill, packs = args.floatmill.resolve(), math.ceil(args.curves / CURVES_A_PACK)
    curves = packs * CURVES_A_PACK
    progress(f"writing {curves} curves")
    for folder in ["files", "packs"]:
        (data / folder).mkdir()
    with Pool(native.cores()) as pool:
        pool.starmap(write_pack, [(data, pack) for pack in range(packs)])

    devices = csv.DictReader(native.run([floatmill, "devices", "--format=csv"]).splitlines())
    has_gpu = any(device["type"].lower() == "gpu" for device in devices)
    engines = ["cpu", "opencl", "auto"] if has_gpu or args.any_device else ["cpu"]
    repeats = math.ceil((args.fits or (400_000 if has_gpu else curves)) / curves)
    rows: list[list[str]] = []

    def record(job: str, timings: dict[str, Run]) -> None:
        for engine, run in timings.items():
            figures = [run.seconds, run.cpu_seconds, timings["cpu"].seconds / run.seconds]
            rows.append([job, engine, *(f"{it:.3g}" for it in figures), str(run.rows_on_device)])
            progress("  ".join(rows[-1]))

    if importlib.util.find_spec("scipy"):
        timings = compare_engines([floatmill, "fit", "files", *PEAKS], data, ["cpu"], args.runs)
        check_peaks(data, curves, curves)
        record(f"{curves} files", {**timings, "SciPy pool": run_scipy(data, curves, args.runs)})
    for job, flags in [
        (f"{curves * repeats} files", ["files"] * repeats),
        (f"{curves * repeats} segments", ["packs"] * repeats + [f"--segment={POINTS}"]),
    ]:
        record(job, compare_engines([floatmill, "fit", *flags, *PEAKS], data, engines, args.runs))
        check_peaks(data, curves, curves * repeats)
    folders = ["packs"] * min(repeats, 4)
    job = f"1 network, {len(folders) * curves * POINTS} rows"
    record(job, compare_engines([floatmill, "fit", *folders, *network()], data, engines, args.runs))
    check_network(data)

    print(f"{processor()}, {native.cores()} cores, warm page cache; best of {args.runs}\n")
    print_table(["Job", "Engine", "Seconds", "CPU seconds", "cpu / this", "Rows on device"], rows)


def main() -> None:
    options = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = options.add_argument
    add("--floatmill", type=Path, required=True, metavar="BIN", help="a release build")
    add("--curves", type=positive, default=4000, metavar="N", help="how many to write (4000)")
    add("--fits", type=positive, metavar="N", help="in a job (400000 with a GPU, else the curves)")
    add("--runs", type=positive, default=2, metavar="N", help="the best of N counts (2)")
    add("--any-device", action="store_true", help="time OpenCL even if its device is no GPU")
    args = options.parse_args()
    with tempfile.TemporaryDirectory(prefix="floatmill-fits-") as data:
        try:
            measure(args, Path(data))
        except BenchmarkError as error:
            sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
