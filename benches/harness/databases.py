"""The main job in Polars, DuckDB and ClickHouse.

Each function does its library's start-up and returns the job. Only the job is timed: it lists and
reads the files and leaves its results in the library's own form, which it says how to convert.
All are told the schema, and run a query per family of files. None of them reads columns that are
aligned with blanks, so there they read whole lines and cut them at the known widths.
"""

import importlib
import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from harness.answers import Answers
from harness.workloads import FACTOR, Family, Workload

Job = Callable[[], Callable[[], Answers]]


def by_file(rows: Iterable[Sequence[Any]]) -> Answers:
    return {Path(file).name: [float(value) for value in values] for file, *values in rows}


def polars(workload: Workload, directory: Path) -> Job:
    pl = importlib.import_module("polars")

    def query(family: Family) -> Any:
        number = pl.Int64 if family.integers else pl.Float64
        names = family.column_names
        frame = pl.scan_csv(
            str(directory / family.pattern),
            schema={"line": pl.String} if family.width else dict.fromkeys(names, number),
            has_header=family.header,
            separator=family.separator or ",",
            quote_char=None,
            include_file_paths=None if workload.joined else "file",
        )
        columns = [pl.col(name) for name in names]
        if family.width:
            cut = (
                pl.col("line").str.slice(i * family.width, family.width) for i in range(len(names))
            )
            columns = [text.str.strip_chars_start().cast(number) for text in cut]
        frame = frame.with_columns(**{n: c * FACTOR for n, c in zip(names, columns, strict=True)})
        statistics = [
            getattr(pl.col(name), statistic)().alias(f"{name} {statistic}")
            for name in names
            for statistic in ("count", "mean", "std", "min", "max")
        ]
        if workload.joined:
            return frame.select(pl.lit(f"{family.name}.txt"), *statistics)
        return frame.group_by("file").agg(statistics)

    def job() -> Callable[[], Answers]:
        frames = pl.collect_all([query(f) for f in workload.families], engine="streaming")
        return lambda: by_file(row for frame in frames for row in frame.rows())

    return job


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def select(workload: Workload, family: Family, file: str, fields: list[str], source: str) -> str:
    """The query, in the SQL that DuckDB and ClickHouse share."""
    key = literal(f"{family.name}.txt") if workload.joined else file
    values = ", ".join(f"{field} * {FACTOR} AS x{i}" for i, field in enumerate(fields))
    statistics = ", ".join(
        f"count(x{i}), avg(x{i}), stddev_samp(x{i}), min(x{i}), max(x{i})"
        for i in range(len(fields))
    )
    rows = f"SELECT {key} AS origin, {values} FROM {source}"
    if workload.joined:
        return f"SELECT {key}, {statistics} FROM ({rows})"
    return f"SELECT origin, {statistics} FROM ({rows}) GROUP BY origin"


def cut_line(family: Family) -> list[str]:
    starts = range(1, family.columns * family.width, family.width)
    return [f"substring(line, {start}, {family.width})" for start in starts]


def duckdb(workload: Workload, directory: Path) -> Job:
    connection = importlib.import_module("duckdb").connect()
    connection.execute("SET preserve_insertion_order = false; SET enable_progress_bar = false")

    def query(family: Family) -> str:
        fields = family.column_names
        schema = dict.fromkeys(fields, "BIGINT" if family.integers else "DOUBLE")
        if family.width:
            schema, fields = {"line": "VARCHAR"}, [f"{text}::DOUBLE" for text in cut_line(family)]
        source = (
            f"read_csv({literal(directory / family.pattern)}, columns = {schema}, "
            f"header = {family.header}, delim = {literal(family.separator or ',')}, quote = '', "
            f"escape = '', auto_detect = false, hive_partitioning = false, "
            f"filename = {not workload.joined})"
        )
        return select(workload, family, "filename", fields, source)

    def job() -> Callable[[], Answers]:
        results = [connection.execute(query(f)).fetchnumpy() for f in workload.families]
        return lambda: by_file(
            row for table in results for row in zip(*table.values(), strict=True)
        )

    return job


def clickhouse(workload: Workload, directory: Path) -> Job:
    connection = importlib.import_module("chdb").connect(":memory:")
    connection.query("SELECT 1")

    def query(family: Family) -> str:
        fields = family.column_names
        schema = ", ".join(f"{name} {'Int64' if family.integers else 'Float64'}" for name in fields)
        layout = "CSVWithNames" if family.header else "CSV"
        settings = "input_format_csv_detect_header = 0, input_format_tsv_detect_header = 0"
        if family.width:
            layout, schema = "LineAsString", "line String"
            fields = [f"toFloat64(trimLeft({text}))" for text in cut_line(family)]
        elif family.separator == "\t":
            layout = "TSV"
        elif family.separator == " ":
            settings += ", format_csv_delimiter = ' '"
            settings += ", input_format_csv_allow_whitespace_or_tab_as_delimiter = 1"
        source = f"file({literal(directory / family.pattern)}, {layout}, {literal(schema)})"
        return f"{select(workload, family, '_file', fields, source)} SETTINGS {settings}"

    def job() -> Callable[[], Answers]:
        results = [connection.query(query(f), "JSONCompactEachRow") for f in workload.families]
        lines = (line for result in results for line in result.bytes().splitlines())
        return lambda: by_file(map(json.loads, lines))

    return job
