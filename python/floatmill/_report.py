"""What a job says about itself, and about what went wrong."""

from typing import NamedTuple


class Problem(NamedTuple):
    """Something to say about a file, or about the job. It prints as `file:line: message`."""

    severity: str
    """"note", "warning", or "error" if the file was left out."""
    kind: str
    """A short name by which like problems can be counted, such as "bad line"."""
    file: str | None
    line: int | None
    """It counts from 1."""
    message: str
    hints: list[tuple[str, str | None]]
    """The keywords that the message names and their values, the most helpful first."""
    text: str
    """The place and the message, with control characters escaped."""

    def __str__(self) -> str:
        return self.text


class Report(NamedTuple):
    """What a job read, and all of its problems in the order of the files.

    >>> report = floatmill.stats("testdata/bearing").report
    >>> report.files_ok, report.files_failed, report.problems
    (10, 0, [])
    """

    files_ok: int
    files_failed: int
    files_skipped: int
    """Files met in a directory that are not data, such as pictures."""
    files_cached: int
    """Those of `files_ok` whose results came from a state."""
    bytes: int
    rows_cpu: int
    rows_opencl: int
    devices: list[str]
    """The names of the devices that were started."""
    problems: list[Problem]


class Error(Exception):
    """A job could not run or finish, or some of its files failed.

    >>> try:
    ...     floatmill.stats(["testdata/bearing", "absent.csv"])
    ... except floatmill.Error as error:
    ...     error.kind, error.problems[0].file, error.report.files_ok
    ('files', 'absent.csv', 10)
    """

    kind: str
    """"files", "usage", "expression", "io", "device", "memory" or "state"."""
    report: Report
    """What the job had read by then."""

    def __init__(self, message: str, kind: str = "usage", report: Report | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.report = report or empty_report()

    @property
    def problems(self) -> list[Problem]:
        """The error of each file that failed."""
        return [problem for problem in self.report.problems if problem.severity == "error"]


class ReadWarning(UserWarning):
    """A result may not be what was meant, or a file was left out as `on_error` asked."""


def empty_report() -> Report:
    return Report(0, 0, 0, 0, 0, 0, 0, [], [])
