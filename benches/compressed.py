#!/usr/bin/env python3
"""Times `floatmill stats` on a logger's compressed files.

folder  many small gzip files, against Polars on the same files if it is installed
single  one large file in each form, on one thread and on all

Every result must have the bytes of the plain text's. "Decoding" is the time on one thread less
that of the plain text. Without the `zstd` command its forms are left out.
"""

import argparse
import bz2
import gzip
import importlib
import importlib.util
import lzma
import shutil
import struct
import subprocess
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import answers, native, shapes, workloads
from harness.bench import Bench, main, megabytes, parser, print_table, progress
from harness.peer import time_peer

LOGGER = shapes.SHAPES["logger"]
FOLDER_BYTES = 400_000_000
# A large file repeats the shape's distinct rows, which are longer than any window used here.
REPEATS = 48
REPEATS_OF_SLOW_FORMS = 4
BGZF_BLOCK_BYTES = 0xFF00
ZSTD_FRAME_BYTES = 1 << 20

Packer = Callable[[bytes, int], bytes]
"""Stores a text that is repeated so many times."""


def one_gzip_stream(text: bytes, repeats: int) -> bytes:
    """After a full flush nothing refers back, so the text need only be deflated once."""
    deflater, checksum = zlib.compressobj(wbits=-15), 0
    piece = deflater.compress(text) + deflater.flush(zlib.Z_FULL_FLUSH)
    for _ in range(repeats):
        checksum = zlib.crc32(text, checksum)
    trailer = struct.pack("<II", checksum, len(text) * repeats % 2**32)
    return gzip.compress(b"")[:10] + piece * repeats + deflater.flush() + trailer


def bgzf_block(text: bytes) -> bytes:
    body = gzip.compress(text, 6)[10:]
    return (
        b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + struct.pack("<H", len(body) + 17) + body
    )


def zstd(text: bytes) -> bytes:
    return subprocess.run(["zstd", "-T0"], input=text, capture_output=True, check=True).stdout


def in_streams(compress: Callable[[bytes], bytes], size: int) -> Packer:
    def pack(text: bytes, repeats: int) -> bytes:
        return (
            b"".join(compress(text[at : at + size]) for at in range(0, len(text), size)) * repeats
        )

    return pack


FORMS: dict[str, tuple[Packer, int]] = {
    "gzip": (one_gzip_stream, REPEATS),
    "BGZF": (in_streams(bgzf_block, BGZF_BLOCK_BYTES), REPEATS),
    "zstd": (lambda text, repeats: zstd(text * repeats), REPEATS),
    "zstd frames": (in_streams(zstd, ZSTD_FRAME_BYTES), REPEATS),
    "xz": (lambda text, repeats: lzma.compress(text, preset=1) * repeats, REPEATS_OF_SLOW_FORMS),
    "bzip2": (lambda text, repeats: bz2.compress(text) * repeats, REPEATS_OF_SLOW_FORMS),
}


def best(bench: Bench, directory: Path, *flags: str) -> tuple[float, str]:
    """The best time, and the result without the name of the directory."""
    timing = min(bench.time("stats", directory, "--engine=cpu", *flags) for _ in range(bench.runs))
    return timing.seconds, bench.output.read_text().replace(str(directory), "")


def folder(bench: Bench, _: argparse.Namespace) -> None:
    progress("folder")
    size = round(FOLDER_BYTES * bench.scale)
    plain = shapes.ensure(bench.data, "logger", LOGGER, size)

    def fill(directory: Path) -> None:
        packed: dict[bytes, bytes] = {}
        for path in plain.iterdir():
            if (text := path.read_bytes()) not in packed:
                packed[text] = gzip.compress(text, 6)
            (directory / path.name).write_bytes(packed[text])

    packed = workloads.fill_once(bench.data / f"compressed-folder-{size}", fill)
    times = {}
    times["plain"], expected = best(bench, plain)
    times["gzip"], found = best(bench, packed)
    answers.require_identical([("plain", expected), ("gzip", found)], "folder")
    row = [megabytes(size), f"{times['plain']:.3f}", f"{times['gzip']:.3f}", "-", "-"]
    if importlib.util.find_spec("polars"):
        ours, peers = (
            answers.read(bench.output, packed),
            importlib.import_module("harness.shape_peers"),
        )
        start = partial(peers.start, "polars", "logger", packed)
        times["polars"], theirs = time_peer(bench, packed, start)
        answers.compare(ours, theirs, "polars")
        row[3:] = f"{times['polars']:.3f}", f"{times['polars'] / times['gzip']:.1f}"
    bench.record("folder", times)
    print_table(("Text", "Plain", "Gzipped", "Polars, gzipped", "Polars / floatmill"), [row])


def single(bench: Bench, _: argparse.Namespace) -> None:
    text, rows = "".join(shapes.texts(LOGGER)).encode(), []

    def stored(name: str, pack: Packer, repeats: int) -> Path:
        def fill(directory: Path) -> None:
            (directory / "log").write_bytes(pack(text, repeats))

        return workloads.fill_once(
            bench.data / f"compressed-{name.replace(' ', '_')}-{repeats}", fill
        )

    for name, (pack, unscaled) in FORMS.items():
        if name.startswith("zstd") and not shutil.which("zstd"):
            continue
        progress(name)
        repeats = max(1, round(unscaled * bench.scale))
        plain, expected = best(bench, stored("plain", bytes.__mul__, repeats), "--threads=1")
        directory = stored(name, pack, repeats)
        (one, of_one), (every, of_every) = (
            best(bench, directory, "--threads=1"),
            best(bench, directory),
        )
        results = [("plain", expected), ("one thread", of_one), ("all threads", of_every)]
        answers.require_identical(results, name)
        bench.record(name, {"plain, one thread": plain, "one thread": one, "all threads": every})
        seconds = (f"{it:.3f}" for it in (one, one - plain, every))
        ratios = f"{one / every:.1f}", f"{every / (one - plain):.2f}"
        rows.append([name, megabytes(len(text) * repeats), *seconds, *ratios])
    threads = f"{native.cores()} threads"
    header = ("Form", "Text", "1 thread", "Decoding", threads, "Speed-up", f"{threads} / decoding")
    print_table(header, rows)


JOBS = {"folder": folder, "single": single}


def run_jobs(bench: Bench, args: argparse.Namespace) -> None:
    for job in args.jobs:
        JOBS[job](bench, args)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    main(options.parse_args(), run_jobs)
