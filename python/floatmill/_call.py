"""One call of a command: its job, its progress, and the exception or the warnings that it ends in."""

from __future__ import annotations

import functools
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from types import FrameType
from typing import TYPE_CHECKING, TypeVar

from floatmill._arguments import Keywords, keywords
from floatmill._native import Job
from floatmill._progress import ProgressBar
from floatmill._report import Error, Problem, ReadWarning, Report

if TYPE_CHECKING:
    from floatmill._native import _Ending, _Tick

Input = TypeVar("Input")
Output = TypeVar("Output")

# An exception's message has a line for this many of the files that failed.
ERRORS_SHOWN = 5


@functools.lru_cache(maxsize=64)
def job_of(command: str, given: Keywords) -> Job:
    """Parsing the keywords takes longer than reading a small file, so a loop does it once."""
    try:
        return Job(command, given)
    except ValueError as error:
        raise Error(str(error)) from None


class Call:
    def __init__(self, command: str, options: Mapping[str, object]) -> None:
        self.job = job_of(command, keywords(options) if options else ())
        self.options = options
        self.is_quiet = bool(options.get("quiet"))
        self.skips_files = options.get("on_error") in ("skip-file", "skip-line")
        self.kinds_warned: set[tuple[str, str]] = set()

    def wait(self, method: Callable[[Input, _Tick], Output], paths: Input) -> Output:
        """Runs one of the job's methods, with a bar if that takes long."""
        bar = ProgressBar(not self.is_quiet)
        try:
            return method(paths, bar.update)
        finally:
            bar.clear()

    def finish(self, ending: _Ending) -> Report:
        """Raises if the job or a file has failed, and warns of the rest."""
        report = report_of(ending)
        if report.files_failed and not (self.skips_files and report.files_ok):
            raise Error(failed_files(report), "files", report)
        if report.problems:
            self.warn(report.problems)
        return report

    def warn(self, problems: Iterable[Problem]) -> None:
        """Issues one warning for each kind of problem, however many files have it."""
        kinds: dict[tuple[str, str], list[Problem]] = {}
        for problem in problems:
            kind = (problem.severity, problem.kind if problem.file else problem.message)
            if problem.severity != "note" and kind not in self.kinds_warned and not self.is_quiet:
                kinds.setdefault(kind, []).append(problem)
        self.kinds_warned.update(kinds)
        for first, *others in kinds.values():
            start = "skipped " if first.severity == "error" else ""
            end = f" (and {len(others)} more like it)" if others else ""
            warnings.warn(f"{start}{first}{end}", ReadWarning, stacklevel=levels_to_caller())


def report_of(ending: _Ending) -> Report:
    """Raises if the job itself has failed, but not for its files."""
    counts, devices, problems, failure, profile = ending
    report = Report._make((*counts, devices, [Problem._make(fields) for fields in problems]))
    if failure is not None:
        kind, message = failure
        # The errors of the files may be why the job failed, as when its only path is mistyped.
        causes = [] if kind == "files" else error_lines(report)
        raise Error("\n".join([*causes, message]), kind, report)
    if profile is not None:
        print(profile, end="", file=sys.stderr)
    return report


def error_lines(report: Report) -> list[str]:
    lines = [problem.text for problem in report.problems if problem.severity == "error"]
    if len(lines) > ERRORS_SHOWN:
        lines[ERRORS_SHOWN:] = [f"and {len(lines) - ERRORS_SHOWN} more, in this error's `problems`"]
    return lines


def failed_files(report: Report) -> str:
    lines = error_lines(report)
    if report.files_ok:
        share = f"{report.files_failed} of {report.files_ok + report.files_failed}"
        lines.append(f'{share} files failed; on_error="skip-file" goes on without them')
    return "\n".join(lines)


def levels_to_caller() -> int:
    """The `stacklevel` at which a warning points to the user's own line."""
    frame: FrameType | None = sys._getframe(1)
    level = 1
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    return level
