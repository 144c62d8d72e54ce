#!/usr/bin/env python3
"""Times floatmill beside its peers and the read floor, and checks that the answers agree.

The job is count, mean, sd, min and max per file of every column times 2000. floatmill is timed as
a whole process with default flags. Peers are told the schema, and their start-up is left out.
"""

import argparse
import importlib.metadata
import importlib.util
from dataclasses import asdict, dataclass
from functools import partial

from harness import BenchmarkError, answers, databases, pools
from harness.bench import Bench, Floor, Timing, main, megabytes, parser, print_table, progress
from harness.peer import time_peer

NAMES = ("lines", "tiny", "wide", "mixed", "single")
PEERS = {
    "polars": databases.polars,
    "duckdb": databases.duckdb,
    "chdb": databases.clickhouse,
    "numpy": pools.statistics,
}


@dataclass
class Outcome:
    floatmill: Timing
    floor: Floor
    peers: dict[str, float]

    def cells(self) -> list[str]:
        seconds = self.floatmill.seconds
        fastest = min(self.peers.values(), default=None)
        return [
            megabytes(self.floor.size),
            f"{seconds:.3f}",
            megabytes(self.floatmill.peak_bytes),
            *(f"{peer:.3f}" for peer in self.peers.values()),
            f"{self.floor.seconds:.3f} ({self.floor.method})",
            f"{fastest / seconds:.1f}" if fastest else "-",
            f"{seconds / self.floor.seconds:.2f}",
        ]


def measure(bench: Bench, name: str, peers: list[str]) -> Outcome:
    workload, directory = bench.prepare(name)
    floor = bench.floor(workload, directory)
    runs = [bench.time("stats", directory, "-e", workload.expression) for _ in range(bench.runs)]
    ours = answers.read(bench.output, directory)
    counted = sum(sum(values[:: len(answers.STATISTICS)]) for values in ours.values())
    if counted != workload.values:
        raise BenchmarkError(f"{name}: floatmill counted {counted:.0f} of {workload.values} values")
    timing = Timing(min(runs).seconds, max(run.peak_bytes for run in runs))
    progress(f"  floor {floor.seconds:.3f}\n  floatmill {timing.seconds:.3f}")

    outcome = Outcome(timing, floor, {})
    for peer in peers:
        seconds, theirs = time_peer(bench, directory, partial(PEERS[peer], workload, directory))
        progress(f"  {peer} {seconds:.3f}")
        answers.compare(ours, theirs, peer)
        outcome.peers[peer] = seconds
    bench.record(name, asdict(outcome))
    return outcome


def print_notes(outcomes: dict[str, Outcome], peers: list[str], absent: list[str]) -> None:
    if peers:
        print(f"Every file's answers agree with those of {', '.join(peers)}.")
    else:
        print("No peer ran, so only the number of values was checked.")
    if absent:
        print(f"Not installed: {', '.join(absent)}.")
    if "mixed" in outcomes and (cutters := [peer for peer in peers if peer != "numpy"]):
        print(f"On mixed, blank-aligned lines are cut at known widths for {', '.join(cutters)}.")
    if "single" in outcomes and "numpy" in peers:
        print("On single, numpy has one file and so one process.")
    if {"single", "lines"} <= outcomes.keys():
        ratio = outcomes["single"].floatmill.seconds / outcomes["lines"].floatmill.seconds
        print(f"floatmill takes {ratio:.2f} times as long on single as on lines.")


def compare(bench: Bench, args: argparse.Namespace) -> None:
    peers = [peer for peer in args.peers if importlib.util.find_spec(peer)]
    labels = [f"{peer} {importlib.metadata.version(peer)}" for peer in peers]
    bench.record("peers", labels)
    outcomes = {name: measure(bench, name, peers) for name in args.workloads}
    header = ["Workload", "Size", "floatmill", "Peak memory", *labels, "Read floor"]
    print_table(
        [*header, "Fastest peer / floatmill", "floatmill / floor"],
        [[name, *outcome.cells()] for name, outcome in outcomes.items()],
    )
    print_notes(outcomes, peers, [peer for peer in args.peers if peer not in peers])


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--workloads", nargs="+", choices=NAMES, default=NAMES)
    options.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    main(options.parse_args(), compare)
