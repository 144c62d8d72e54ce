"""The directory in which the compatibility check runs its commands.

It holds the release's test data and kernels, the folders that the release's pages name in their
examples, and awkward files for the flags that `testdata/` has no use for. The recorded answers
depend on every byte, so a change here needs a new recording.
"""

import gzip
import os
import random
import shutil
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa  # type: ignore[import-untyped]

# Every input gets this modification time, so that `--settle` finds it old enough.
MODIFIED_NS = 1_700_000_000 * 10**9

SMALL_FILES = {
    # A warning, a note, two failures, a file that is no data, and files with few or no values.
    "messy/a.csv": "t,v\n0,1.5\n1,2.5\n2,-4\n",
    "messy/b.csv": "Gain: 5\nt,v\n0,10\n1,\n2,30.25\n3,1e-3\n",
    "messy/picture.png": "\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
    "messy/sub/bad.csv": "t,v\n" + "1,2.5\n" * 12 + "2,oops\n3,4.5\n",
    "messy/sub/no_rows.csv": "t,v\n",
    "messy/sub/r10.csv": "t,v\n0,7.5\n",
    "messy/sub/r2.csv": "t,v\n0,0.125\n1,0.25\n2,0.5\n",
    "messy/other/doubtful.csv": "2,5\n3,25\n4,75\n",
    "messy/other/ragged.csv": "t,v\n" + "1,2.5\n" * 12 + "2,3.5,4.5\n3,4.5\n",
    "edges/constant.csv": "t,v\n0,2.5\n1,2.5\n2,2.5\n",
    "edges/extreme.csv": "t,v\n0,5e-324\n1,1e200\n2,-0.0\n3,0.1234567890123456789012\n",
    "edges/gaps.csv": "t,v\n0,NaN\n1,3.5\n2,NA\n3,-1.5\n",
    "edges/infinite.csv": "t,v\n0,1.5\n1,inf\n2,-2.5\n",
    'edges/odd, "µ".csv': "t,v\n0,1.5\n",
    "dialect/brackets.txt": "0.1 (1 2 3)\n0.2 (4 5 6)\n",
    "dialect/comment.txt": "1.5 2\n$ remark\n3.5 4\n",
    "dialect/crlf.tsv": "a\tb\r\n1.5\t2\r\n3.5\t4\r\n",
    "dialect/flat.txt": "1 2 3\n4 5\n6\n",
    "dialect/footer.csv": "a,b\n1.5,2\n3.5,4\n5,6\n",
    "dialect/fortran.txt": "1.5D+02 2.5-101\n-3.0d0 4.0E+00\n",
    "dialect/labels.csv": "day,site,v\n2024-01-05,north,1.5\n2024-01-06,south,2.5\n",
    "dialect/latin1.csv": "temp_\xb0C,b\n1.5,2\n3.5,4\n",
    "dialect/marks.csv": "a,b\n1.5,-999\n3.5,4\nMM,6\n",
    "dialect/names.csv": '=sum,"a, b",v,v\n1.5,2,3,4\n5.5,6,7,8\n',
    "dialect/numbers.csv": "450,500\n1.5,2.5\n3.5,4.5\n",
    "dialect/pipes.txt": "a|b\n1.5|2\n3.5|4\n",
    "dialect/semicolons.csv": "a;b\n1,5;2,25\n3,5;4\n",
    "dialect/thousands.tsv": "a\tb\n1,234\t2,500\n3,456\t4,000\n",
    "dialect/widths.txt": " 1.5-2.5\n13.514.5\n",
    "tree/.hidden.txt": "9.5\n",
    "tree/a.txt": "1.5\n2.5\n",
    "tree/old/b.csv": "3.5\n4.5\n",
    "list.txt": "tree/old/b.csv\ntree/a.txt\n",
    "list.nul": "tree/old/b.csv\0tree/a.txt\0",
    "broken.cl": "__kernel void broken(__global const float *a, __global float *b) { b[0] = c; }\n",
}


def table(seed: int, rows: int, header: str) -> bytes:
    """A CSV file whose first column counts and whose others are random."""
    # Python promises the same sequence from `random()` in every version.
    generator = random.Random(seed)
    lines = [header]
    for row in range(rows):
        values = (f"{generator.random() * 20 - 10:.4f}" for _ in range(header.count(",")))
        lines.append(",".join([str(row), *values]))
    return "\n".join([*lines, ""]).encode()


def generated_files() -> dict[str, bytes]:
    files = {name: text.encode("latin-1") for name, text in SMALL_FILES.items()}
    packed = table(1, 300, "t,v")
    files |= {
        "dialect/utf16.csv": "a,b\n1.5,2\n3.5,4\n".encode("utf-16"),
        "packed/a.csv.gz": gzip.compress(packed, mtime=0),
        "packed/b.csv.zst": pa.compress(packed, "zstd", asbytes=True),
        "cut.csv.gz": gzip.compress(packed, mtime=0)[:-100],
        # These have several blocks each, whose sums must be folded in the release's order.
        "long/a.csv": table(2, 30_000, "t,u,v"),
        "long/b.csv": table(3, 11_000, "t,u,v"),
    }
    for number in range(6):
        files[f"data/{number}.csv"] = table(10 + number, 20, "t,v") + b"-999,1.5\n"
        files[f"runs/{number}.csv"] = table(20 + number, 20, "t,volts,amps")
    return files


def build(directory: Path, checkout: Path, testdata: Iterable[str], kernels: Path) -> None:
    """Fills `directory`. Of the checkout, it takes only the files that `testdata` lists."""
    files = generated_files() | {name: (checkout / name).read_bytes() for name in testdata}
    files |= {f"examples/kernels/{path.name}": path.read_bytes() for path in kernels.iterdir()}
    for name, content in files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        os.utime(path, ns=(MODIFIED_NS, MODIFIED_NS))
    (directory / "tree/link.txt").symlink_to("a.txt")
    # The examples in `--help` use these names.
    shutil.copytree(directory / "testdata/spectra", directory / "spectra")
    shutil.copytree(directory / "data", directory / "pairs")
    shutil.copy2(kernels / "add.cl", directory)
