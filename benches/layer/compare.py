#!/usr/bin/env python3
"""Compares one vector multiplication through floatmill's library, bare opencl3 and PyOpenCL.

Each program reads two columns of text, multiplies them on the best OpenCL device and sums the
products. Runs are whole processes and take turns, after one each to fill the caches of programs.
Build the two in Rust with `cargo build --release --example layer_floatmill --example layer_opencl3`.
"""

import argparse
import importlib.util
import random
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from harness import BenchmarkError, native
from harness.bench import Timing, megabytes, positive, print_table, processor, progress

SOURCES = Path(__file__).resolve().parent
HEADER = ("Rows", "Through", "Seconds", "Range", "Peak memory", "Lines of code")
# Values are multiples of 1/64, so their products and every partial sum are exact in any order.
STEPS = 64
ROWS_A_PIECE = 100_000


@dataclass(frozen=True)
class Program:
    name: str
    command: native.Command
    source: str

    def lines_of_code(self) -> int:
        """With the kernel, without blank lines, comments and docstrings (each of one line)."""
        lines = map(str.strip, (SOURCES / self.source).read_text().splitlines())
        return sum(1 for line in lines if line and not line.startswith(("//", "# ", '"""')))


def generate(path: Path, rows: int) -> float:
    """Writes the file, a seeded piece over and over, and returns the sum of its products."""
    draw = random.Random(1).randint
    pairs = [(draw(-999, 999) / STEPS, draw(-999, 999) / STEPS) for _ in range(ROWS_A_PIECE)]
    lines = [f"{a:.6f} {b:.6f}\n" for a, b in pairs]
    pieces, rest = divmod(rows, ROWS_A_PIECE)
    with path.open("w") as file:
        file.writelines(["".join(lines)] * pieces + lines[:rest])
    products = [a * b for a, b in pairs]
    return pieces * sum(products) + sum(products[:rest])


def compare(programs: list[Program], rows: int, runs: int, scratch: Path) -> list[list[str]]:
    data, output = scratch / "pairs.txt", scratch / "stdout"
    expected = [rows, generate(data, rows)]

    def time(program: Program) -> Timing:
        measure = native.program(scratch, "measure")
        seconds, peak = native.run([measure, output, *program.command, data]).split()
        if (found := list(map(float, output.read_text().split()))) != expected:
            raise BenchmarkError(f"{program.name} gave {found} instead of {expected}")
        return Timing(float(seconds), int(peak))

    def cells(program: Program, timings: tuple[Timing, ...]) -> list[str]:
        seconds = [timing.seconds for timing in timings]
        return [
            f"{rows:,}",
            program.name,
            f"{statistics.median(seconds):.3f}",
            f"{min(seconds):.3f}-{max(seconds):.3f}",
            megabytes(max(timing.peak_bytes for timing in timings)),
            str(program.lines_of_code()),
        ]

    _warm_up, *rounds = ([time(program) for program in programs] for _ in range(1 + runs))
    return list(map(cells, programs, zip(*rounds, strict=True)))


def main(args: argparse.Namespace) -> None:
    programs = [
        Program("floatmill", [args.layer_floatmill.resolve()], "with_floatmill.rs"),
        Program("opencl3", [args.layer_opencl3.resolve()], "with_opencl3.rs"),
    ]
    if importlib.util.find_spec("pyopencl"):
        script = "with_pyopencl.py"
        programs.append(Program("PyOpenCL", [sys.executable, SOURCES / script], script))
    else:
        progress(f"PyOpenCL is left out: it is not installed for {sys.executable}")
    with tempfile.TemporaryDirectory() as scratch:
        tables = [compare(programs, rows, args.runs, Path(scratch)) for rows in args.rows]
    print(f"{processor()}, {native.cores()} cores; whole processes, median of {args.runs}\n")
    print_table(HEADER, [row for table in tables for row in table])
    print("Every run gave the exact count and sum.")


if __name__ == "__main__":
    options = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = options.add_argument
    add("layer_floatmill", type=Path, help="the built example of that name")
    add("layer_opencl3", type=Path, help="the built example of that name")
    add("--rows", type=positive, nargs="+", default=[1000, 10_000_000], help="a file of each")
    add("--runs", type=positive, default=5, metavar="N", help="the median of N counts (5)")
    try:
        main(options.parse_args())
    except BenchmarkError as error:
        sys.exit(f"error: {error}")
