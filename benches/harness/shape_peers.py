"""The statistics of a shape's files in Polars, DuckDB and a NumPy pool, each told the layout.

Each function does its library's start-up and returns the job.
"""

import functools
import importlib
import multiprocessing
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from harness import native
from harness.answers import Answers
from harness.databases import Job, by_file, literal
from harness.pools import Table
from harness.shapes import SHAPES, Shape

POOLED = "--by=all"


def fields(shape: Shape) -> tuple[list[str], list[str]]:
    """The names of all fields, and of the numeric ones."""
    count = len(shape.numbers(shape.row(0, lambda: 1.0))) + len(shape.texts)
    names = [f"v{field}" for field in range(count)]
    return names, [name for field, name in enumerate(names) if field not in shape.texts]


def has_brackets(shape: Shape) -> bool:
    return "(" in shape.row(0, lambda: 1.0)


def scan(shape: Shape, directory: Path, **types: Any) -> Any:
    """A lazy frame of Polars with the fields and `file`. `types` are for the fields of text."""
    pl, (names, numeric) = importlib.import_module("polars"), fields(shape)
    read = functools.partial(
        pl.scan_csv,
        str(directory / "*"),
        has_header=False,
        skip_lines=shape.head.count("\n"),
        include_file_paths="file",
    )
    line = pl.col("line").str
    if shape.width:
        cells = [line.slice(at * shape.width, shape.width) for at in range(len(names))]
    elif has_brackets(shape):
        words = line.replace_many(["(", ")", "\t"], ["", "", " "]).str.split_exact(" ", len(names))
        cells = [words.struct[at] for at in range(len(names))]
    else:
        schema = {name: pl.Float64 if name in numeric else pl.String for name in names} | types
        return read(schema=schema, separator=shape.separator, decimal_comma=shape.decimal_comma)
    numbers = (cell.str.strip_chars_start().cast(pl.Float64) for cell in cells)
    return read(schema={"line": pl.String}).with_columns(**dict(zip(names, numbers, strict=True)))


def polars(shape: Shape, directory: Path) -> Job:
    pl = importlib.import_module("polars")
    statistics = [
        getattr(pl.col(name), statistic)().alias(f"{name} {statistic}")
        for name in fields(shape)[1]
        for statistic in ("count", "mean", "std", "min", "max")
    ]

    def job() -> Callable[[], Answers]:
        frame = scan(shape, directory).group_by("file").agg(statistics).collect(engine="streaming")
        return lambda: by_file(frame.rows())

    return job


def duckdb(shape: Shape, directory: Path) -> Job:
    connection = importlib.import_module("duckdb").connect()
    connection.execute("SET preserve_insertion_order = false; SET enable_progress_bar = false")
    names, numeric = fields(shape)
    schema = {name: "DOUBLE" if name in numeric else "VARCHAR" for name in names}
    values, separator = "*", shape.separator
    if shape.width or has_brackets(shape):
        words = r"string_split(replace(translate(line, '()', ''), chr(9), ' '), ' ')"
        cells = (
            f"substring(line, {at * shape.width + 1}, {shape.width})"
            if shape.width
            else f"{words}[{at + 1}]"
            for at in range(len(names))
        )
        values = "filename, " + ", ".join(f"{it}::DOUBLE AS v{at}" for at, it in enumerate(cells))
        schema, separator = {"line": "VARCHAR"}, ","
    skipped = shape.head.count("\n")
    source = (
        f"read_csv({literal(directory / '*')}, columns = {schema}, header = false, skip = {skipped}, "
        f"delim = {literal(separator)}, decimal_separator = '{',' if shape.decimal_comma else '.'}', "
        f"quote = '\"', auto_detect = false, hive_partitioning = false, filename = true)"
    )
    each = (f"count({v}), avg({v}), stddev_samp({v}), min({v}), max({v})" for v in numeric)
    query = f"SELECT filename, {', '.join(each)} FROM (SELECT {values} FROM {source}) GROUP BY 1"

    def job() -> Callable[[], Answers]:
        table = connection.execute(query).fetchnumpy()
        return lambda: by_file(zip(*table.values(), strict=True))

    return job


def summary(table: Table) -> list[float]:
    counts = np.full(table.shape[1], len(table))
    columns = counts, table.mean(0), table.std(0, ddof=1), table.min(0), table.max(0)
    return list(np.column_stack(columns).ravel())


def load(path: Path, options: dict[str, Any], brackets: bool) -> Table:
    lines = path.read_text().replace("(", "").replace(")", "").splitlines() if brackets else path
    return np.loadtxt(lines, comments=None, ndmin=2, **options)


def summarise(path: Path, options: dict[str, Any], brackets: bool) -> list[float]:
    return summary(load(path, options, brackets))


def numpy(shape: Shape, directory: Path) -> Job:
    pool = multiprocessing.get_context("fork").Pool(native.cores())
    pool.map(abs, range(native.cores()))
    options: dict[str, Any] = {
        "delimiter": shape.separator.strip(" ") or None,
        "skiprows": shape.head.count("\n"),
    }
    if shape.texts:
        options["usecols"] = [int(name[1:]) for name in fields(shape)[1]]
    work = load if POOLED in shape.flags else summarise
    work = functools.partial(work, options=options, brackets=has_brackets(shape))

    def job() -> Callable[[], Answers]:
        paths = sorted(directory.iterdir())
        found: list[Any] = pool.map(work, paths, 1 + len(paths) // (16 * native.cores()))
        if POOLED in shape.flags:
            return {"": summary(np.vstack(found))}.copy
        return {path.name: values for path, values in zip(paths, found, strict=True)}.copy

    return job


PEERS = {"polars": polars, "duckdb": duckdb, "numpy": numpy}


def start(peer: str, shape: str, directory: Path) -> Job:
    """It takes names, since a shape cannot be sent to another process."""
    return PEERS[peer](SHAPES[shape], directory)


def suits(peer: str, shape: Shape) -> bool:
    """`loadtxt` reads no gaps or decimal commas, and the others crawl over thousands of columns."""
    if peer == "numpy":
        return not shape.decimal_comma and ",," not in shape.row(0, lambda: 99.0)
    return POOLED not in shape.flags
