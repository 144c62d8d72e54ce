"""Turns what a command wrote into text that is equal exactly when the results are compatible.

Text stays as it is. A binary format becomes its schema and values, since its bytes may change
with the crate that writes it. A report loses its times and the wording of its messages.
"""

import hashlib
import io
import json
import math
import re

import numpy as np
import pyarrow as pa  # type: ignore[import-untyped]
from pyarrow import ipc, parquet

FLOAT = re.compile(r"(-?\d+(?:\.\d+)?e[-+]?\d+|-?\d+\.\d+)")
OLD_SHARDS = "these shards were written by floatmill 0.1"


def describe(content: bytes) -> str:
    """Tells the format from the content, so that standard output is treated as a file is."""
    if content.startswith(b"PAR1"):
        return "Parquet\n" + describe_table(parquet.ParquetFile(io.BytesIO(content)).read())
    if content.startswith(b"ARROW1"):
        return "Arrow\n" + describe_table(ipc.open_file(content).read_all())
    if content.startswith(b"\x93NUMPY"):
        return describe_array(np.load(io.BytesIO(content)))
    if content.startswith(b"PK"):
        with np.load(io.BytesIO(content)) as archive:
            return "".join(f"{key}: {describe_array(archive[key])}" for key in archive.files)
    if content.startswith(b"SQLite"):
        return "a state\n"
    if b'"traceEvents"' in content:
        return "a trace\n" if json.loads(content)["traceEvents"] else "an empty trace\n"
    if b'"parsed_on_device"' in content:
        return describe_report(content)
    return content.decode(errors="backslashreplace")


def describe_table(table: pa.Table) -> str:
    lines = [f"{field.name!r} {field.type} nullable={field.nullable}" for field in table.schema]
    lines += map(repr, zip(*(column.to_pylist() for column in table.columns), strict=True))
    return "\n".join([*lines, ""])


def describe_array(array: np.ndarray) -> str:
    return "\n".join([f"{array.dtype.str} {array.shape}", *map(repr, array.tolist()), ""])


def describe_report(content: bytes) -> str:
    report = json.loads(content)
    report["seconds"] = list(report["seconds"])
    report["devices"] = len(report["devices"])
    report["error"] = report["error"] is not None
    # A merge of the release's shards warns of the release's faults, which it could not do itself.
    report["problems"] = [p for p in report["problems"] if OLD_SHARDS not in p["message"]]
    for problem in report["problems"]:
        problem["message"] = bool(problem["message"])
    return json.dumps(report, indent=1) + "\n"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def nearly_equal(found: str, expected: str, tolerance: float) -> bool:
    """Whether the texts differ only in their floats, and there by a relative `tolerance`."""
    ours, theirs = FLOAT.split(found), FLOAT.split(expected)
    return ours[::2] == theirs[::2] and all(
        math.isclose(float(our), float(their), rel_tol=tolerance, abs_tol=tolerance / 100)
        for our, their in zip(ours[1::2], theirs[1::2], strict=True)
    )
