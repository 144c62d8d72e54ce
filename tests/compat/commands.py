"""Finds the commands of the compatibility check, and runs them.

They come from three places: the release's pages and help, `commands.txt`, and a probe for each
flag in the release's help.
"""

import itertools
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import outputs

JOBS = ("stats", "map", "hist", "inspect", "merge")
SUBCOMMANDS = (*JOBS, "devices", "bench", "submit", "completions", "man")
CHOICES = re.compile(r"\{([^{}]*\|[^{}]*)\}")
NEEDS_DEVICE = re.compile(r"opencl|--kernel|--parse device|--device")

# A valid value for each kind of placeholder in the help. Any other takes "1".
SAMPLE_VALUES = {
    "C|tab|blank": "tab",
    "DURATION": "30s",
    "FORMAT": "csv",
    "I/N": "0/2",
    "LOW,HIGH": "0,1",
    "NAME": "latin1",
    "NAME=VALUE": "a=1",
    "LIST": "mean",
    "BYTES": "8M",
}

# The function logs the status of every call, also inside a loop or a pipeline.
PRELUDE = 'floatmill() { "$FLOATMILL" "$@"; echo -n " $?" >>"$STATUSES"; }\n'


@dataclass(frozen=True)
class Sandbox:
    """A binary, and the directory of inputs in which it runs."""

    floatmill: Path
    directory: Path

    def entries(self) -> set[Path]:
        return {
            Path(parent, name)
            for parent, folders, files in os.walk(self.directory)
            for name in folders + files
        }

    def run(self, command: str) -> str:
        """Describes a shell command's exit codes, output and new files, then removes the files."""
        before = self.entries()
        statuses = self.directory.with_suffix(".statuses")
        statuses.write_text("")
        done = subprocess.run(
            ["bash", "-c", PRELUDE + command],
            cwd=self.directory,
            env={**os.environ, "FLOATMILL": str(self.floatmill), "STATUSES": str(statuses)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=300,
            check=False,
        )
        parts = [f"exit{statuses.read_text()}\n", outputs.describe(done.stdout)]
        created = sorted(self.entries() - before)
        for path in filter(Path.is_file, created):
            name = path.relative_to(self.directory)
            parts += [f"==> {name}\n", outputs.describe(path.read_bytes())]
        for path in reversed(created):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
        return "".join(parts)

    def call(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        """Runs the binary without a shell, and leaves what it writes."""
        return subprocess.run(
            [self.floatmill, *arguments],
            cwd=self.directory,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )

    def accepts(self, probe: str) -> bool:
        """The parser refuses an unknown flag or value before it reaches a later `--help`."""
        return self.call(*probe.split(), "--help").returncode == 0

    def has_device(self) -> bool:
        return len(self.call("devices", "--format", "csv").stdout.splitlines()) > 1


def tolerance(command: str) -> float | None:
    """How far a command's floats may differ between machines, if the manual lets them."""
    if re.search(r"tanh_loop\.cl|score\.cl|opencl.*(--fast-math|f32)", command):
        return 1e-4
    if re.search(r"peak_freq|centroid|band:", command):
        return 1e-9
    return None


def listed() -> list[str]:
    """The commands in `commands.txt`, with every combination of their `{a|b}` choices."""
    text = Path(__file__).with_name("commands.txt").read_text()
    commands = []
    for line in re.sub(r" *\\\n *", " ", text).splitlines():
        if line and not line.startswith("#"):
            pieces = CHOICES.split(line)
            options = [p.split("|") if index % 2 else [p] for index, p in enumerate(pieces)]
            commands += ["".join(choice).strip() for choice in itertools.product(*options)]
    return commands


def documented(release: Sandbox, source: Path) -> list[str]:
    """The jobs in the release's pages and help. `bench` and `submit` have no repeatable answer."""
    pages = [source / "README.md", *sorted(source.glob("docs/*.md"))]
    blocks = [
        b for page in pages for b in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    ]
    blocks += [release.call(job, "--help").stdout.partition("\nExample")[2] for job in JOBS]
    commands = []
    for block in blocks:
        text = re.sub(r" *\\\n *", " ", block).replace("cargo run --release --", "floatmill")
        text = text.replace("--shard I/2 --state I.state", "--shard 0/2 --state 0.state")
        lines = [re.sub(r" +# .*", "", line).strip() for line in text.splitlines()]
        jobs = [line for line in lines if re.search(rf"floatmill ({'|'.join(JOBS)}) ", line)]
        # A merge needs the states that the lines before it wrote.
        commands += ["; ".join(jobs)] if "floatmill merge" in text else jobs
    return commands


def flags_in_help(release: Sandbox, subcommand: str) -> Iterator[tuple[list[str], list[str]]]:
    """Each flag's spellings, and the values to try it with."""
    for entry in re.split(r"\n(?= {2,6}-)", release.call(subcommand, "--help").stdout)[1:]:
        found = re.match(r" +(?:(-\w), )?(--[\w-]+)(?: <([^>]+)>)?", entry)
        if not found or found[2] == "--help":
            continue
        short, long, placeholder = found.groups()
        if possible := re.search(r"\[possible values:([^]]+)]", entry):
            values = possible[1].replace(",", " ").split()
        else:
            values = [SAMPLE_VALUES.get(placeholder, "1") if placeholder else ""]
        yield [long, short] if short else [long], values


def probes(release: Sandbox, subcommand: str) -> list[str]:
    """Every spelling of every flag, with each of its possible values."""
    return [
        f"{flag} {value}".strip()
        for spellings, values in flags_in_help(release, subcommand)
        for flag, value in itertools.product(spellings, values)
    ]


def unused_flags(release: Sandbox, commands: list[str]) -> Iterator[str]:
    """The flags of the release's jobs that none of `commands` uses."""
    calls = [call.split() for command in commands for call in command.split("floatmill ")[1:]]
    for job in JOBS:
        used = {word.partition("=")[0] for call in calls if call[0] == job for word in call}
        for spellings, _ in flags_in_help(release, job):
            if used.isdisjoint(spellings):
                yield f"{job} {spellings[0]}"
