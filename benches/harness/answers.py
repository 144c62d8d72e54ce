"""Reads floatmill's results, and holds them against those of others."""

import csv
import hashlib
from collections.abc import Sequence
from pathlib import Path

from harness import BenchmarkError

Answers = dict[str, list[float]]
"""By file: every statistic of its first column, then of its second, and so on."""

STATISTICS = ("count", "mean", "sd", "min", "max")

# Peers sum in other orders, and some round their input less carefully.
TOLERANCE = 1e-10


def read(output: Path, directory: Path, statistics: Sequence[str] = STATISTICS) -> Answers:
    """The answers in the CSV of `floatmill stats DIRECTORY`."""
    answers: Answers = {}
    with output.open(newline="") as text:
        for row in csv.DictReader(text):
            values = answers.setdefault(row.get("file", "").removeprefix(f"{directory}/"), [])
            values.extend(float(row[name] or "nan") for name in statistics)
    return answers


def compare(
    ours: Answers, theirs: Answers, peer: str, statistics: Sequence[str] = STATISTICS
) -> None:
    """Fails unless both have the same files and columns, with the same results."""
    if odd := sorted(ours.keys() ^ theirs.keys()):
        raise BenchmarkError(f"only one of floatmill and {peer} has {odd[0]} ({len(odd)} files)")
    for file, values in ours.items():
        if len(values) != len(theirs[file]):
            raise BenchmarkError(f"{file}: floatmill and {peer} see different columns")
        for start in range(0, len(values), len(statistics)):
            our, their = (
                dict(zip(statistics, side[start : start + len(statistics)], strict=True))
                for side in (values, theirs[file])
            )
            if wrong := disagreement(our, their):
                raise BenchmarkError(
                    f"{file}, column {start // len(statistics) + 1}: {wrong} is {our[wrong]!r} "
                    f"for floatmill and {their[wrong]!r} for {peer}"
                )


def disagreement(ours: dict[str, float], theirs: dict[str, float]) -> str | None:
    """The first statistic of a column that differs. NaN differs from everything."""
    for name, expected in theirs.items():
        # A mean near 0 is only as exact as the values are large.
        scale = max(abs(expected), theirs["sd"] if name == "mean" else 1.0)
        if not abs(ours[name] - expected) <= (0 if name == "count" else TOLERANCE * scale):
            return name
    return None


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def require_identical(digests: Sequence[tuple[str, str]], what: str) -> None:
    """Fails unless all the labelled runs gave the same bytes."""
    first, expected = digests[0]
    for label, found in digests:
        if found != expected:
            raise BenchmarkError(f"{what}: the output of '{label}' differs from that of '{first}'")
