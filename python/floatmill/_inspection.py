"""What `inspect` returns."""

from typing import NamedTuple

from floatmill._report import Problem, Report


class FileGroup(NamedTuple):
    """Files with the same layout, the same columns and the same kinds of problem."""

    files: int
    examples: list[str]
    """The paths of the first few."""
    description: str
    rows: tuple[int, int] | None
    """The fewest and the most rows that a file has, if the files can be read."""
    names: list[str | None]
    """The name of each column, where it has one."""
    settings: list[tuple[str, str]]
    """What the first file says above its table, as `meta` finds it."""
    problems: list[Problem]
    """The problems of the first file."""


class Inspection(NamedTuple):
    """How a job's files are read. It prints as `floatmill inspect` does."""

    groups: list[FileGroup]
    """The largest group comes first."""
    report: Report
    text: str

    def __repr__(self) -> str:
        return self.text.rstrip("\n")
