"""The states that the release wrote: making them, and running the current binary on them.

They are kept in one archive, which is unpacked among the inputs as `states/NAME/I.state`.
"""

import json
import os
import shlex
import shutil
import sqlite3
import struct
import tarfile
import time
import zlib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from commands import Sandbox
from inputs import MODIFIED_NS

STATISTICS = "count,missing,sum,mean,sd,min,max,skew,kurtosis,first,last,argmax,integral,slope,corr"
JOBS = {
    "file": f"stats messy edges long -s {STATISTICS}",
    "dir": f"stats messy long --by dir -s {STATISTICS}",
    "all": f"stats testdata/bearing --by all -s {STATISTICS}",
    "wide": "stats runs -e 'power = volts * amps' -e t --where 't > 5' --wide",
    "quantiles": "stats messy long -s count,median,p10,p99.9",
    "warnings": "stats messy --on-error skip-line",
    "hist": "hist messy long --range=-5,5 --bins 7",
    "hist-file": "hist messy --range=-5,5 --by file",
    "map": "map messy -e 'each * 2' -o states/{name}/out/",
}


@dataclass(frozen=True)
class StoredJob:
    """A job whose states are in the archive."""

    name: str
    job: str
    shards: int

    @property
    def states(self) -> list[str]:
        return [f"states/{self.name}/{shard}.state" for shard in range(self.shards)]

    @property
    def merge(self) -> str:
        return f"floatmill merge {' '.join(self.states)} --report report.json"

    def run_shards(self, sandbox: Sandbox) -> tuple[int, int]:
        """Runs every shard on its state. Returns how many files were good, and how many cached."""
        good = cached = 0
        report = sandbox.directory.with_suffix(".json")
        for shard, state in enumerate(self.states):
            share = ["--shard", f"{shard}/{self.shards}"] if self.shards > 1 else []
            job = shlex.split(self.job.format(name=self.name))
            report.unlink(missing_ok=True)
            done = sandbox.call(*job, *share, "--state", state, "--report", str(report))
            if done.returncode not in (0, 1):
                raise StateError(f"a run on {state} exits {done.returncode}: {done.stderr}")
            files = json.loads(report.read_text())["files"]
            good += files["ok"]
            cached += files["cached"]
        return good, cached


class StateError(Exception):
    """A run on one of the release's states went wrong."""


STORED_JOBS = [
    StoredJob(f"{name}-{shards}", job, shards) for name, job in JOBS.items() for shards in (1, 3)
]


def wait_until_trusted(directory: Path) -> None:
    """A state does not trust the stamps of a file that changed just before the run."""
    has_whole_seconds = directory.stat().st_ctime_ns % 10**9 == 0
    time.sleep(2.1 if has_whole_seconds else 0.1)


def write_archive(release: Sandbox, archive: Path) -> None:
    wait_until_trusted(release.directory)
    folder = release.directory / "states"
    for stored in STORED_JOBS:
        (folder / stored.name).mkdir(parents=True)
        stored.run_shards(release)
    with tarfile.open(archive, "w:xz", format=tarfile.USTAR_FORMAT) as tar:
        for path in sorted(filter(Path.is_file, folder.rglob("*"))):
            member = tarfile.TarInfo(str(path.relative_to(release.directory)))
            member.size = path.stat().st_size
            with path.open("rb") as content:
                tar.addfile(member, content)
    shutil.rmtree(folder)


def unpack(archive: Path, directory: Path) -> None:
    with tarfile.open(archive) as tar:
        for member in tar:
            content = tar.extractfile(member)
            assert content is not None, "the archive holds only files"
            path = directory / member.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.read())
            os.utime(path, ns=(MODIFIED_NS, MODIFIED_NS))


def restamp(state: Path, directory: Path) -> None:
    """Edits a state of format 1 so that it seems to have been written from these very files.

    The inputs are new copies, with new inodes. Without this they would be read again whatever the
    version, and the check that a new version reads them again could not fail.
    """
    with closing(sqlite3.connect(state)) as database, database:
        rows = database.execute(
            "SELECT id, root, depth, named, path, outcome, stamps, result FROM files"
            " WHERE length(stamps) > 0"
        )
        for key, root, depth, named, path, outcome, old, result in rows.fetchall():
            file = (directory / os.fsdecode(path)).stat()
            stamps = struct.pack(
                "<QqqQ", file.st_size, file.st_mtime_ns, file.st_ctime_ns, file.st_ino
            )
            if output_size := old[32:40]:
                stamps += output_size + struct.pack("<q", MODIFIED_NS)
            numbers = struct.pack("<III", root, depth, named)
            checksum = zlib.crc32(numbers + path + outcome.encode() + stamps + result)
            database.execute(
                "UPDATE files SET stamps = ?, checksum = ? WHERE id = ?", (stamps, checksum, key)
            )
        (seal,) = database.execute("SELECT total(checksum) FROM files WHERE live").fetchone()
        work, scope, *shard = database.execute(
            "SELECT work, scope, shard, shards FROM job"
        ).fetchone()
        checksum = zlib.crc32((work + scope).encode() + struct.pack("<IIq", *shard, int(seal)))
        database.execute("UPDATE job SET seal = ?, checksum = ?", (int(seal), checksum))


def rerun_faults(sandbox: Sandbox, *, is_release: bool) -> Iterator[str]:
    """Runs each job twice on the release's states, which this changes.

    Only the release itself may reuse their results, since later versions correct some.
    """
    wait_until_trusted(sandbox.directory)
    for stored in STORED_JOBS:
        for state in stored.states:
            restamp(sandbox.directory / state, sandbox.directory)
        try:
            good, first = stored.run_shards(sandbox)
            _, second = stored.run_shards(sandbox)
        except StateError as error:
            yield str(error)
            continue
        if good == 0 or (first, second) != (good if is_release else 0, good):
            yield (
                f"states/{stored.name}: of {good} good files, the first run took {first} "
                f"from the release's states, and the second found {second} cached"
            )
