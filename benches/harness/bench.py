"""One run of a benchmark script: its options, its measurements and what it prints."""

import argparse
import json
import platform
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness import BenchmarkError, native, workloads
from harness.workloads import Workload


@dataclass(frozen=True, order=True)
class Timing:
    """A whole process. The least is the fastest."""

    seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Floor:
    """The time to visit a workload's bytes, by the faster of `read` and `mmap`."""

    seconds: float
    method: str
    size: int


@dataclass
class Bench:
    """The common options, a scratch directory beside the data, and the figures so far."""

    floatmill: Path
    data: Path
    scratch: Path
    scale: float
    runs: int
    peer_runs: int
    cold: bool
    json_path: Path | None
    figures: dict[str, Any] = field(default_factory=dict)

    @property
    def output(self) -> Path:
        """The standard output of the last process that was timed."""
        return self.scratch / "stdout"

    def prepare(self, name: str) -> tuple[Workload, Path]:
        """The named workload at this scale, and its directory."""
        progress(name)
        workload = workloads.WORKLOADS[name].scaled(self.scale)
        return workload, workloads.ensure(self.data, workload)

    def time_process(self, command: native.Command, directory: Path) -> Timing:
        """Times a command that reads `directory`."""
        if self.cold:
            native.evict(self.data, directory)
        measure = native.program(self.data, "measure")
        seconds, peak = native.run([measure, self.output, *command]).split()
        return Timing(float(seconds), int(peak))

    def time(self, command: str, directory: Path, *flags: str | Path) -> Timing:
        """Times one run of floatmill."""
        return self.time_process([self.floatmill, command, directory, *flags], directory)

    def floor(self, workload: Workload, directory: Path) -> Floor:
        """Measures the read floor, which also brings the files into the page cache."""
        program = native.program(self.data, "floor")
        visits = set()

        def visit(method: str) -> tuple[float, str]:
            timing = self.time_process([program, method, directory], directory)
            visits.add(tuple(map(int, self.output.read_text().split())))
            return timing.seconds, method

        # A method that loses clearly is not repeated. `read` comes again, as it warmed the cache.
        trials = [visit("read"), visit("mmap"), visit("read")]
        close = {method for seconds, method in trials if seconds < 1.5 * min(trials)[0]}
        trials += [visit(method) for _ in range(self.runs - 1) for method in sorted(close)]
        files, size, _ = visits.pop()
        if visits or files != workload.files:
            raise BenchmarkError(f"{directory} has changed; remove it to generate it again")
        return Floor(*min(trials), size)

    def record(self, name: str, figures: object) -> None:
        """Adds to the JSON file at once, so that a run that is cut short keeps what it measured."""
        self.figures[name] = figures
        if self.json_path:
            self.json_path.write_text(json.dumps(self.figures, indent=1) + "\n")


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Prints a Markdown table that is also aligned as plain text."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, ["-" * width for width in widths], *rows):
        print("| " + " | ".join(map(str.ljust, row, widths)) + " |")
    print(flush=True)


def megabytes(size: int) -> str:
    return f"{size / 1e6:.0f} MB"


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parser(description: str | None, runs: str = "the best of N counts") -> argparse.ArgumentParser:
    """A parser of the options that all scripts have. `runs` is the help of `--runs`."""
    options = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = options.add_argument
    add("--floatmill", type=Path, required=True, metavar="BIN", help="a release build")
    add("--data", type=Path, required=True, metavar="DIR", help="where workloads are generated")
    add("--scale", type=float, default=1.0, metavar="F", help="multiplies the number of files")
    add("--runs", type=positive, default=3, metavar="N", help=f"{runs} (%(default)s)")
    add("--peer-runs", type=positive, default=2, metavar="N", help="the same for peers (2)")
    add("--cold", action="store_true", help="drop the data from the page cache before each run")
    add("--json", type=Path, metavar="FILE", help="also write the figures here")
    return options


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(models, platform.machine())


def main(
    args: argparse.Namespace,
    body: Callable[[Bench, argparse.Namespace], None],
    method: str | None = None,
) -> None:
    """Runs `body`, and exits with an error if anything failed or disagreed.

    `method` says how the figures are taken, for a script that has no peers.
    """
    method = method or f"best of {args.runs} (peers: {args.peer_runs})"
    if not args.floatmill.is_file():
        sys.exit(f"error: {args.floatmill} is missing; build it with `cargo build --release`")
    data = args.data.resolve()
    data.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=data) as scratch:
        paths = args.floatmill.resolve(), data, Path(scratch)
        bench = Bench(*paths, args.scale, args.runs, args.peer_runs, args.cold, args.json)
        setting = (
            f"{processor()}, {native.cores()} cores, {'cold' if args.cold else 'warm'} page cache, "
            f"scale {args.scale:g}; seconds, {method}"
        )
        print(setting, end="\n\n", flush=True)
        bench.record("setting", setting)
        try:
            body(bench, args)
        except BenchmarkError as error:
            sys.exit(f"error: {error}")
