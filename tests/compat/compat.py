#!/usr/bin/env python3
"""Holds floatmill to the answers of release 0.1.0 (commit f52d511).

The release's answers are recorded in tests/fixtures/release-0.1.0, mostly as hashes, so the check
needs neither its binary nor the repository's history. Its Rust programs are copied there too,
and main.rs compiles them.

    compat.py check FLOATMILL [TEXT]     everything, or only the commands that hold TEXT
    compat.py show FLOATMILL COMMAND     the text behind a hash, to diff between two binaries
    compat.py record FLOATMILL SOURCE    records anew, from the release's binary and source tree
"""

import argparse
import json
import os
import re
import shutil
import sys
import tempfile
import textwrap
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import commands
import inputs
import outputs
import states
from commands import Sandbox

VERSION = "floatmill 0.1.0"
CHECKOUT = Path(__file__).resolve().parents[2]
FIXTURE = CHECKOUT / "tests/fixtures/release-0.1.0"
ANSWERS = FIXTURE / "answers.json"
STATES = FIXTURE / "states.tar.xz"


@contextmanager
def sandbox_for(floatmill: Path, testdata: Iterable[str]) -> Iterator[Sandbox]:
    with tempfile.TemporaryDirectory(prefix="floatmill-compat-") as scratch:
        directory = Path(scratch, "inputs")
        inputs.build(directory, CHECKOUT, testdata, FIXTURE / "kernels")
        yield Sandbox(floatmill.resolve(), directory)


def testdata_digest(root: Path, name: str) -> str:
    return outputs.digest((root / name).read_text())


def answer_of(sandbox: Sandbox, command: str) -> str:
    """The exit codes and a hash of the results, or all of them if they cannot be hashed."""
    text = sandbox.run(command)
    statuses, _, results = text.partition("\n")
    if commands.tolerance(command):
        return text
    if command.startswith("floatmill inspect"):
        # The list of settings is an addition, which leaves the other lines as they were.
        results = re.sub(r"(?m)^  meta\(.*\n", "", results)
    return f"{statuses}, {outputs.digest(results)}" if results else statuses


def corrections() -> dict[str, str]:
    """Commands that the release answered wrongly, each with its right answer."""
    text = Path(__file__).with_name("corrections.toml").read_text()
    return {case["command"]: case["answer"] for case in tomllib.loads(text).values()}


def copy_programs(source: Path) -> None:
    """Copies the release's kernels and Rust programs, and makes programs of its snippets."""
    shutil.copytree(source / "examples/kernels", FIXTURE / "kernels")
    programs = FIXTURE / "programs"
    programs.mkdir()
    for path in [*source.glob("examples/*.rs"), source / "benches/layer/with_floatmill.rs"]:
        shutil.copy(path, programs)
    (readme,) = re.findall(r"```rust\n(.*?)```", (source / "README.md").read_text(), re.DOTALL)
    crate_docs = re.sub(r"(?m)^//! ?(# )?", "", (source / "src/lib.rs").read_text())
    (crate,) = re.findall(r"```\n(.*?)```", crate_docs, re.DOTALL)
    for name, body in {"readme": readme + "Ok(())\n", "crate_docs": crate}.items():
        opening = "fn main() -> Result<(), Box<dyn std::error::Error>> {\n"
        (programs / f"{name}.rs").write_text(opening + textwrap.indent(body, "    ") + "}\n")


def record(floatmill: Path, source: Path) -> Iterator[str]:
    """Writes the fixture, and yields whatever would make it a weak one."""
    if Sandbox(floatmill.resolve(), source).call("--version").stdout.strip() != VERSION:
        sys.exit(f"error: {floatmill} is not {VERSION}")
    shutil.rmtree(FIXTURE, ignore_errors=True)
    copy_programs(source)
    paths = sorted(filter(Path.is_file, source.glob("testdata/**/*")))
    names = [str(path.relative_to(source)) for path in paths]
    with sandbox_for(floatmill, names) as release:
        if not release.has_device():
            sys.exit("error: recording needs an OpenCL device")
        states.write_archive(release, STATES)
        states.unpack(STATES, release.directory)
        documented = commands.documented(release, source)
        merges = [stored.merge for stored in states.STORED_JOBS]
        answers = {c: answer_of(release, c) for c in [*documented, *commands.listed(), *merges]}
        flags = {name: ", ".join(commands.probes(release, name)) for name in commands.SUBCOMMANDS}
        testdata = {name: testdata_digest(source, name) for name in names}
        recording = {"testdata": testdata, "flags": flags, "answers": answers}
        ANSWERS.write_text(json.dumps(recording, indent=0, ensure_ascii=False) + "\n")

        for command in documented:
            if not re.match(r"exit( 0)+(,|\n|$)", answers[command]):
                yield f"a documented command fails on these inputs: {command}"
        for flag in commands.unused_flags(release, list(answers)):
            yield f"no command uses {flag}"
        for command, corrected in corrections().items():
            if release.run(command) == corrected:
                yield f"the release needs no correction for: {command}"
        yield from flag_faults(release, flags)
        yield from answer_faults(release, answers)
        yield from states.rerun_faults(release, is_release=True)


def flag_faults(sandbox: Sandbox, flags: dict[str, str]) -> Iterator[str]:
    for subcommand, probes in flags.items():
        if sandbox.accepts(f"{subcommand} --no-such-flag"):
            yield f"{subcommand} accepts any flag before --help, so its flags cannot be probed"
        for probe in probes.split(", "):
            if not sandbox.accepts(f"{subcommand} {probe}"):
                yield f"no longer accepted: {subcommand} {probe}"


def answer_faults(sandbox: Sandbox, answers: dict[str, str]) -> Iterator[str]:
    for command, expected in answers.items():
        found = answer_of(sandbox, command)
        tolerance = commands.tolerance(command)
        if not (
            outputs.nearly_equal(found, expected, tolerance) if tolerance else found == expected
        ):
            yield f"{command}\n  release: {expected}\n  now:     {found}"


def correction_faults(sandbox: Sandbox) -> Iterator[str]:
    for command, expected in corrections().items():
        found = sandbox.run(command)
        if not outputs.nearly_equal(found, expected, commands.tolerance(command) or 0):
            yield f"{command}\n  corrected: {expected!r}\n  now:       {found!r}"


def check(floatmill: Path, only: str) -> Iterator[str]:
    recording = json.loads(ANSWERS.read_text())
    for name, digest in recording["testdata"].items():
        if testdata_digest(CHECKOUT, name) != digest:
            sys.exit(f"error: {name} is not the file that the release's answers are for")
    merges = [stored.merge for stored in states.STORED_JOBS]
    for command in commands.listed() + merges:
        if command not in recording["answers"]:
            yield f"no answer is recorded for: {command}"

    with sandbox_for(floatmill, recording["testdata"]) as sandbox:
        states.unpack(STATES, sandbox.directory)
        answers = {c: answer for c, answer in recording["answers"].items() if only in c}
        if not sandbox.has_device():
            if "FLOATMILL_REQUIRE_OPENCL" in os.environ:
                sys.exit("error: no OpenCL device")
            print("skipped: the commands that need an OpenCL device")
            answers = {c: a for c, a in answers.items() if not commands.NEEDS_DEVICE.search(c)}
        if not answers:
            sys.exit(f"error: no command holds '{only}'")
        print(f"{len(answers)} commands", flush=True)
        yield from answer_faults(sandbox, answers)
        if only:
            return
        print("the corrections, and the flags in the release's help", flush=True)
        yield from correction_faults(sandbox)
        yield from flag_faults(sandbox, recording["flags"])
        print(f"{len(merges)} jobs on the release's states, and their merges after", flush=True)
        yield from states.rerun_faults(sandbox, is_release=False)
        yield from answer_faults(sandbox, {merge: answers[merge] for merge in merges})


def show(floatmill: Path, command: str) -> None:
    with sandbox_for(floatmill, json.loads(ANSWERS.read_text())["testdata"]) as sandbox:
        states.unpack(STATES, sandbox.directory)
        print(sandbox.run(command), end="")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("action", choices=("check", "show", "record"))
    parser.add_argument("floatmill", type=Path)
    parser.add_argument("argument", nargs="?", default="", metavar="TEXT|COMMAND|SOURCE")
    args = parser.parse_args()
    if args.action != "check" and not args.argument:
        parser.error(f"{args.action} needs one more argument")
    if args.action == "show":
        show(args.floatmill, args.argument)
        return
    if args.action == "record":
        faults = record(args.floatmill, Path(args.argument))
    else:
        faults = check(args.floatmill, args.argument)
    count = 0
    for fault in faults:
        print(f"FAILED: {fault}", flush=True)
        count += 1
    if count:
        sys.exit(f"{count} failed; `{sys.argv[0]} show FLOATMILL COMMAND` prints a result in full")
    print("passed")


if __name__ == "__main__":
    main()
