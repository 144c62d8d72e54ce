"""What the growth cases share: measuring a job against its memory allowance, and judging it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness import BenchmarkError, answers, native, watch
from harness.bench import Bench
from harness.watch import Finished, Watcher

MEBIBYTE = 1 << 20

# A job that has run this long is timed well enough by one run.
LONG_SECONDS = 1.0


@dataclass(frozen=True)
class Job:
    """A command of floatmill over one directory, with its resources."""

    command: str
    directory: Path
    flags: Sequence[str | Path]
    memory_mib: int
    threads: int = field(default_factory=native.cores)
    status: int = 0
    """The exit status that is right."""


@dataclass
class Figures:
    """One case at one size."""

    seconds: float
    peak_bytes: int
    allowed_bytes: int
    note: str = ""
    """The figure that is particular to the case."""
    faults: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Trial:
    """Runs the jobs of one case at one size."""

    bench: Bench
    size: int
    limit: float

    def scaled(self, count: int) -> int:
        """`count`, which is given for the smaller size at scale 1, for this trial."""
        return max(1, round(count * self.bench.scale)) * self.size

    def start(self, job: Job, watcher: Watcher | None = None) -> Finished:
        """Runs the job once, whatever its exit status."""
        resources = ["--engine", "cpu", "-j", str(job.threads), "--memory", f"{job.memory_mib}M"]
        command = [self.bench.floatmill, job.command, job.directory, *job.flags, *resources]
        return watch.run(self.bench, command, self.limit, watcher)

    def run(self, job: Job, watcher: Watcher | None = None) -> Finished:
        """Runs the job once, and fails unless it exits as it should."""
        done = self.start(job, watcher)
        if done.status != job.status:
            raise BenchmarkError(f"exit {done.status}: {done.messages.strip()[-200:]}")
        return done

    def allowance(self, job: Job) -> int:
        """The job's memory limit, plus the peak of plain `stats` on as many threads."""
        plain = Job("stats", job.directory, [], job.memory_mib, job.threads, job.status)
        return job.memory_mib * MEBIBYTE + self.run(plain).peak_bytes

    def measure(self, job: Job, watcher: Watcher | None = None) -> Figures:
        """The best time and the worst peak. The job's output is left in `bench.output`."""
        # This comes first, as it also brings the files into the page cache.
        allowed = self.allowance(job)
        runs = [self.run(job, watcher)]
        while len(runs) < self.bench.runs and min(runs).seconds < LONG_SECONDS:
            runs.append(self.run(job, watcher))
        return Figures(min(runs).seconds, max(run.peak_bytes for run in runs), allowed)

    def require_same_with_ample_memory(self, job: Job, output: Path | None = None) -> None:
        """Holds the output of the last run to that of a run that need not spool or share."""
        output = output or self.bench.output
        digests = [(f"--memory {job.memory_mib}M", answers.digest(output))]
        output.unlink()
        self.run(Job(job.command, job.directory, job.flags, memory_mib=16 << 10, threads=2))
        answers.require_identical([*digests, ("ample memory", answers.digest(output))], job.command)

    @property
    def report(self) -> Path:
        return self.bench.scratch / "report.json"

    def require_files(self, *, ok: int, failed: int) -> None:
        """Fails unless the last `--report` has these counts."""
        files = json.loads(self.report.read_text())["files"]
        if (files["ok"], files["failed"]) != (ok, failed):
            raise BenchmarkError(f"the report has {files}, not {ok} good and {failed} failed")
