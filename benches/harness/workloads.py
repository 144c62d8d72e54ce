"""The workloads: what their files look like, and how they are generated."""

import hashlib
import os
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from harness import native

FACTOR = 2000
TIMES_FACTOR = f"each * {FACTOR}"
SUM_OF_TANH = " + ".join(f"tanh(x * {k} / 1000)" for k in range(1, 65))


@dataclass(frozen=True)
class Family:
    """Files of one layout. This is also the schema that the peers are told."""

    name: str
    seed: int
    files: int
    rows: int
    columns: int = 1
    format: str = "%.6f"
    separator: str = ","
    line_end: str = "\n"
    header: bool = False
    values: str = "uniform"
    width: int = 0
    """The width of a field, where blanks align the columns instead of a separator."""

    @property
    def integers(self) -> bool:
        return self.format == "%.0f"

    @property
    def column_names(self) -> list[str]:
        return [f"v{column + 1}" for column in range(self.columns)]

    @property
    def pattern(self) -> str:
        """Matches the names of the family's files."""
        return f"*{self.name}.txt"


@dataclass(frozen=True)
class Workload:
    """A directory of files, and the expression to compute over it."""

    families: tuple[Family, ...]
    joined: bool = False
    """Whether the text of all files goes into one."""
    copies: int = 0
    """If not 0, how many subdirectories hold hard links to the files."""
    expression: str = TIMES_FACTOR

    def scaled(self, scale: float) -> "Workload":
        """The same with `scale` times as many files in each family."""
        families = (replace(f, files=max(1, round(f.files * scale))) for f in self.families)
        return replace(self, families=tuple(families))

    def sample(self) -> "Workload":
        """One file of each family, which is enough to have the job's OpenCL programs built."""
        return replace(self.scaled(0), copies=0)

    @property
    def files(self) -> int:
        return 1 if self.joined else sum(f.files for f in self.families) * max(1, self.copies)

    @property
    def rows(self) -> int:
        return sum(f.files * f.rows for f in self.families) * max(1, self.copies)

    @property
    def values(self) -> int:
        return sum(f.files * f.rows * f.columns for f in self.families) * max(1, self.copies)


LINES = Family("lines", seed=1, files=10_000, rows=10_000)
BYTES_PER_LINE = 11.39

# Every file holds about 500 KB.
MIXED = (
    Family("integers", 11, 286, 19_000, 6, "%.0f"),
    Family("general", 12, 286, 20_000, 3, "%g", separator=" "),
    Family("shortest", 13, 286, 6_700, 4, "shortest"),
    Family("aligned", 14, 286, 8_200, 5, "%12.4f", separator="", width=12),
    Family("tabs", 15, 286, 11_000, 4, "%.6f", separator="\t"),
    Family("crlf", 16, 285, 28_000, 2, "%.3f", line_end="\r\n"),
    Family("headers", 17, 285, 9_600, 5, "%.5f", header=True),
)

RECORDINGS = Family("recordings", 5, 32, 1_000_000, 4, "%.2f", values="sines")

WORKLOADS = {
    "lines": Workload((LINES,)),
    "tiny": Workload((Family("tiny", 2, 100_000, 100),)),
    "wide": Workload((Family("wide", 3, 1_000, 5_000, 8, "%.18e"),)),
    "mixed": Workload(MIXED),
    "single": Workload((LINES,), joined=True),
    "large": Workload((LINES,), copies=40),
    "heavy": Workload((LINES,), copies=10, expression=SUM_OF_TANH),
    "features": Workload((Family("features", 4, 1_000, 20_480, 4, "%.3f", "\t", values="sines"),)),
    "recordings": Workload((RECORDINGS,), copies=20),
}


def ensure(data: Path, workload: Workload) -> Path:
    """The workload's directory, generated unless it is there already."""
    recipe = (workload.families, workload.joined, workload.copies, native.source_digest("generate"))
    digest = hashlib.sha256(repr(recipe).encode()).hexdigest()[:8]
    name = workload.families[0].name if len(workload.families) == 1 else "mixed"
    shape = f"-x{workload.copies}" if workload.copies else "-joined" if workload.joined else ""

    def fill(directory: Path) -> None:
        if workload.copies:
            source = ensure(data, replace(workload, copies=0))
            targets = [directory / f"{copy:02}" for copy in range(workload.copies)]
            with ThreadPoolExecutor(native.cores()) as pool:
                list(pool.map(link_copy, [source] * len(targets), targets))
        else:
            for family in workload.families:
                generate(data, family, directory, joined=workload.joined)

    return fill_once(data / f"{name}{shape}-{digest}", fill)


def fill_once(directory: Path, fill: Callable[[Path], None]) -> Path:
    """Has `fill` write the directory's files, unless an earlier run finished them."""
    if directory.exists():
        return directory
    partial = directory.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    fill(partial)
    partial.rename(directory)
    # Otherwise the kernel writes these files out in the middle of a measurement.
    os.sync()
    return directory


def link_copy(source: Path, target: Path) -> None:
    """Makes `target` a directory of hard links to the files of `source`."""
    native.run(["cp", "-al", source, target])


def generate(data: Path, family: Family, directory: Path, *, joined: bool = False) -> None:
    """Writes the family's files into `directory`."""
    header = family.separator.join(family.column_names) + family.line_end if family.header else ""
    target = ["joined" if joined else "files", f"{family.name}.txt"]
    counts = map(str, (family.seed, family.files, family.rows, family.columns))
    layout = [family.values, family.format, family.separator, family.line_end, header]
    native.run([native.program(data, "generate"), *target, *counts, *layout], directory)
