#!/usr/bin/env python3
"""Times `floatmill stats` on files as instruments write them.

shapes  against the fastest of Polars, DuckDB and a NumPy pool, whose answers must agree
cliffs  awkward layouts, in time for a byte against plain decimals, on one thread

The first file of each is also checked against Python's own reading. Peers that are not installed
are left out.
"""

import argparse
import importlib.util
import math
from functools import partial
from pathlib import Path

from harness import BenchmarkError, answers, shape_peers, shapes
from harness.bench import Bench, main, parser, print_table, progress
from harness.peer import time_peer
from harness.shapes import Shape

SHAPE_BYTES = 400_000_000
CLIFF_BYTES = 100_000_000


def check_first_file(bench: Bench, shape: Shape, directory: Path) -> None:
    first = directory / "000000.txt"
    lines = first.read_bytes().decode().removeprefix(shape.head).split("\n")[:-1]
    rows = [shape.numbers(line) for line in lines]
    if "--flat" in shape.flags:
        rows = [[value] for row in rows for value in row]
    columns = [[it for it in column if not math.isnan(it)] for column in zip(*rows, strict=True)]
    expected = [figure(column) for column in columns for figure in (len, min, max)]
    bench.time("stats", first, *shape.flags, "--by=file")
    if answers.read(bench.output, directory, ("count", "min", "max")) != {first.name: expected}:
        raise BenchmarkError(f"{first} is not read as Python reads it")


def measure(
    bench: Bench, name: str, shape: Shape, size: int, *flags: str
) -> tuple[Path, float, int]:
    """The directory, floatmill's best time and the bytes. Its result stays in the output."""
    progress(name)
    directory = shapes.ensure(bench.data, name, shape, round(size * bench.scale))
    check_first_file(bench, shape, directory)
    best = min(bench.time("stats", directory, *shape.flags, *flags) for _ in range(bench.runs))
    return directory, best.seconds, sum(path.stat().st_size for path in directory.iterdir())


def against_peers(bench: Bench, args: argparse.Namespace) -> None:
    peers, rows = [peer for peer in args.peers if importlib.util.find_spec(peer)], []
    for name, shape in shapes.SHAPES.items():
        if args.only and name not in args.only:
            continue
        directory, seconds, size = measure(bench, name, shape, SHAPE_BYTES)
        ours, times = answers.read(bench.output, directory), {}
        for peer in filter(lambda peer: shape_peers.suits(peer, shapes.SHAPES[name]), peers):
            start = partial(shape_peers.start, peer, name, directory)
            times[peer], theirs = time_peer(bench, directory, start)
            answers.compare(ours, theirs, peer)
        bench.record(name, {"floatmill": seconds, **times})
        of_peers = [f"{times[peer]:.3f}" if peer in times else "-" for peer in peers]
        ratio = f"{min(times.values()) / seconds:.1f}" if times else "-"
        rows.append([name, f"{size / seconds / 1e9:.2f}", f"{seconds:.3f}", *of_peers, ratio])
    print_table(("Shape", "GB/s", "floatmill", *peers, "Fastest peer / floatmill"), rows)


def cliffs(bench: Bench, args: argparse.Namespace) -> None:
    paces = {}
    for name, shape in shapes.CLIFFS.items():
        if name == "plain" or not args.only or name in args.only:
            _, seconds, size = measure(bench, name, shape, CLIFF_BYTES, "--threads=1")
            paces[name] = seconds / size * 1e9
    bench.record("cliffs", paces)
    rows = [[name, f"{it:.2f}", f"{it / paces['plain']:.1f}"] for name, it in paces.items()]
    print_table(("Layout", "ns a byte", "Times plain"), rows)


JOBS = {"shapes": against_peers, "cliffs": cliffs}


def run_jobs(bench: Bench, args: argparse.Namespace) -> None:
    for job in args.jobs:
        JOBS[job](bench, args)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    options.add_argument("--peers", nargs="*", choices=shape_peers.PEERS, default=shape_peers.PEERS)
    options.add_argument("--only", nargs="+", metavar="NAME", help="just these shapes and layouts")
    main(options.parse_args(), run_jobs)
