"""Opens every output format with another program, and compares the values."""

import io
import json
from xml.etree import ElementTree

import datafusion
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import csv, ipc, parquet


def read_jsonl(path):
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    return pa.Table.from_pylist(rows)


TABLES = {
    "csv": csv.read_csv,
    "tsv": lambda path: csv.read_csv(path, parse_options=csv.ParseOptions(delimiter="\t")),
    "jsonl": read_jsonl,
    "parquet": parquet.read_table,
    "arrow": lambda path: ipc.open_file(path).read_all(),
}


# Readers that share no code with pyarrow, in the old versions that `.ci/requirements.txt` pins.
OTHER_READERS = {
    "polars-parquet": lambda path: pl.read_parquet(path).to_dicts(),
    "polars-arrow": lambda path: pl.read_ipc(path).to_dicts(),
    "datafusion-parquet": lambda path: (
        datafusion.SessionContext().read_parquet(str(path)).to_pylist()
    ),
}


def save_files(mill, lengths):
    rng, files = np.random.default_rng(5), {}
    for name, rows in zip(["d/a.txt", 'd/b, "µ".txt', "d/sub/c"], lengths, strict=True):
        values = rng.normal(size=(rows, 2)) * 10.0 ** rng.integers(-20, 20, (rows, 2))
        values[1::7, 1] = np.nan
        files[name] = values
        mill.save(name, u=values[:, 0], v=values[:, 1])
    return files


def assert_same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


def values_of(table):
    assert table["v"].null_count > 0, "missing values are nulls"
    return np.column_stack([table["u"].to_numpy(), table["v"].to_numpy()])


@pytest.mark.parametrize("extension", TABLES)
def test_map_to_a_table(mill, extension):
    files = save_files(mill, [10_000, 1, 30])
    mill.run(f"map d -o out.{extension}")
    table = TABLES[extension](mill.folder / f"out.{extension}")
    assert table.column_names == ["file", "u", "v"]
    assert table["file"].to_pylist() == [name for name, rows in files.items() for _ in rows]
    assert_same(values_of(table), np.concatenate(list(files.values())))


@pytest.mark.parametrize("extension", ["parquet", "arrow"])
def test_map_to_more_than_one_record_batch(mill, extension):
    mill.write("long", "".join(f"{row}\n" for row in range(300_000)))
    mill.run(f"map long -o out.{extension}")
    table = TABLES[extension](mill.folder / f"out.{extension}")
    assert_same(table["c1"].to_numpy(), np.arange(300_000.0))


@pytest.mark.parametrize("extension", TABLES)
def test_stats_and_hist_to_a_table(mill, extension):
    files = save_files(mill, [100, 0, 30])
    path = mill.folder / f"out.{extension}"
    mill.run(f"stats d -c u -s count,max -o {path.name}")
    table = TABLES[extension](path)
    assert pa.types.is_integer(table["count"].type)
    assert table.to_pylist() == [
        {"file": name, "column": "u", "count": len(rows), "max": max(rows[:, 0], default=None)}
        for name, rows in files.items()
    ]
    mill.run(f"hist d -c u -o {path.name}")
    counts, edges = np.histogram(np.concatenate(list(files.values()))[:, 0])
    table = TABLES[extension](path)
    assert table["count"].to_pylist() == counts.tolist()
    assert table["high"].to_pylist() == edges[1:].tolist()


def read_with(reader, mill, job):
    path = mill.folder / f"out.{reader.partition('-')[2]}"
    mill.run(f"{job} -o {path.name}")
    return OTHER_READERS[reader](path)


@pytest.mark.parametrize("reader", OTHER_READERS)
def test_other_readers_open_stats(mill, reader):
    files = save_files(mill, [100, 0, 30])
    assert read_with(reader, mill, "stats d -c u -s count,max") == [
        {"file": name, "column": "u", "count": len(rows), "max": max(rows[:, 0], default=None)}
        for name, rows in files.items()
    ]


@pytest.mark.parametrize("reader", OTHER_READERS)
def test_other_readers_open_hist(mill, reader):
    files = save_files(mill, [100, 0, 30])
    counts, edges = np.histogram(np.concatenate(list(files.values()))[:, 0])
    assert read_with(reader, mill, "hist d -c u") == [
        {"column": "u", "low": low, "high": high, "count": count}
        for low, high, count in zip(edges[:-1], edges[1:], counts, strict=True)
    ]


@pytest.mark.parametrize("reader", OTHER_READERS)
@pytest.mark.parametrize(("precision", "dtype"), [("f64", np.float64), ("f32", np.float32)])
def test_other_readers_open_map(mill, reader, precision, dtype):
    files = save_files(mill, [10_000, 1, 30])
    assert read_with(reader, mill, f"map d --precision {precision}") == [
        {"file": name, "u": u, "v": None if np.isnan(v) else v}
        for name, rows in files.items()
        for u, v in rows.astype(dtype).tolist()
    ]


def test_polars_filters_parquet_by_its_statistics(mill):
    """A lazy scan skips row groups by their stored extremes, so wrong ones would lose rows."""
    mill.write("long", "".join(f"{row}\n" for row in range(300_000)))
    mill.run("map long -o out.parquet")
    scan = pl.scan_parquet(mill.folder / "out.parquet")
    ends = scan.filter((pl.col("c1") < 1) | (pl.col("c1") > 299_998)).collect()
    assert ends["c1"].to_list() == [0.0, 299_999.0]


@pytest.mark.parametrize(
    ("flag", "codec"),
    [("", "SNAPPY"), ("--compression none", "UNCOMPRESSED"), ("--compression zstd", "ZSTD")],
)
def test_parquet_has_its_codec_and_the_same_bytes_on_any_threads(mill, flag, codec):
    values = np.random.default_rng(1).normal(size=300_000)
    mill.save("long", repeating=values.round(1), distinct=values)
    mill.run(f"map long -o out.parquet -j 4 {flag}")
    path = mill.folder / "out.parquet"
    assert path.read_bytes() == mill.run(f"map long --format parquet -j 1 {flag}")
    assert parquet.read_metadata(path).row_group(1).column(2).compression == codec
    for table in (parquet.read_table(path), pl.read_parquet(path)):
        assert_same(table["distinct"].to_numpy(), values)
        assert_same(table["repeating"].to_numpy(), values.round(1))


def test_npy(engine):
    rows = np.concatenate(list(save_files(engine, [10_000, 0, 30]).values()))
    engine.run("map d -o out.npy")
    assert_same(np.load(engine.folder / "out.npy"), rows)
    assert_same(engine.array("map d -c v"), rows[:, 1])
    assert_same(engine.array("map d --precision f32"), rows.astype(np.float32))


def test_npy_with_no_rows(mill):
    save_files(mill, [3, 3, 3])
    assert_same(mill.array("map d --where 'row > 5'"), np.empty((0, 2)))


def test_stack(mill):
    stack = np.stack(list(save_files(mill, [5000] * 3).values()))
    assert_same(mill.array("map d --stack"), stack)
    assert_same(mill.array("map d --stack -c u"), stack[:, :, 0])


def test_npz(mill):
    files = save_files(mill, [10_000, 0, 30])
    mill.run("map d -o out.npz")
    for source in [mill.folder / "out.npz", io.BytesIO(mill.run("map d --format npz"))]:
        with np.load(source) as archive:
            assert archive.files == list(files)
            for name, rows in files.items():
                assert_same(archive[name], rows)


@pytest.mark.parametrize("extension", ["npy", *TABLES])
def test_a_directory_mirrors_the_input(mill, extension):
    files = save_files(mill, [10_000, 2, 30])
    mill.run(f"map d -o out/ --format {extension}")
    for name, rows in files.items():
        path = mill.folder / f"out/{name.removeprefix('d/')}.{extension}"
        found = np.load(path) if extension == "npy" else values_of(TABLES[extension](path))
        assert_same(found, rows)


@pytest.mark.parametrize("job", ["hist d", "stats d -s mean,max", "stats d --by row -s mean,sd"])
def test_plots_are_svg_in_which_names_stay_text(mill, job):
    name = "a<b>&c"
    for file in range(3):
        mill.save(f"d/<{file}>", **{name: np.random.default_rng(file).normal(size=50)})
    mill.run(f"{job} --plot plot.svg")
    root = ElementTree.parse(mill.folder / "plot.svg").getroot()
    assert root.tag == "{http://www.w3.org/2000/svg}svg"
    assert name in "".join(root.itertext())
