"""Keys, times, --across, segments and grids against pandas and NumPy."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import signal, stats

STATISTICS = {
    "count": "count",
    "sum": "sum",
    "mean": "mean",
    "sd": "std",
    "sem": "sem",
    "min": "min",
    "max": "max",
    "first": "first",
    "last": "last",
    "median": "median",
    "p90": lambda values: values.quantile(0.9),
}


def frame(mill, job):
    return pd.read_parquet(io.BytesIO(mill.run(f"{job} --format parquet")))


def assert_same(found, expected):
    pd.testing.assert_frame_equal(
        found[list(expected)],
        expected.reset_index(drop=True),
        check_dtype=False,
        rtol=1e-12,
        atol=1e-12,
    )


def grouped(rows, keys, column="v"):
    return rows.groupby(keys, dropna=False)[column].agg(**STATISTICS).reset_index()


def measurements(mill):
    """Files of several blocks, with a key that runs, a key that is scattered, a label and gaps."""
    rng, parts = np.random.default_rng(2), []
    for name, length in [("d/p/a", 14_000), ("d/p/b", 7), ("d/q/c", 9_000)]:
        part = pd.DataFrame(
            {
                "run": np.arange(length) // 900,
                "bin": rng.integers(-20, 20, length) / 4,
                "label": rng.choice(["hot", "cold", "in between"], length),
                "v": rng.normal(50, 9, length),
            }
        )
        part.loc[rng.random(length) < 0.02, "v"] = np.nan
        part.loc[rng.random(length) < 0.01, "bin"] = np.nan
        mill.write(name, part.to_csv(index=False))
        parts.append(part.assign(file=name, dir=name[:3]))
    return pd.concat(parts)


@pytest.mark.parametrize("keys", ["run", "bin", "label", "file,bin", "label,dir,run", "bin,file"])
def test_keys(engine, keys):
    rows = measurements(engine)
    found = frame(engine, f"stats d --by {keys} -c v -s {','.join(STATISTICS)}")
    assert_same(found, grouped(rows, keys.split(",")))


def test_a_computed_key_after_a_filter(engine):
    rows = measurements(engine).query("label != 'hot' and bin > -2")
    job = """stats d --by 'k = floor(bin, 2)' --where 'label != "hot" and bin > -2' -c v"""
    found = frame(engine, f"{job} -s {','.join(STATISTICS)}")
    assert_same(found, grouped(rows.assign(k=rows.bin // 2 * 2), ["k"]))


def test_across(engine):
    per_file = measurements(engine).groupby(["run", "file"]).v.agg(["mean", "median"])
    expected = per_file.groupby("run").agg(["mean", "sem", "median", "count"])
    expected.columns = ["_".join(names) for names in expected.columns]
    found = frame(engine, "stats d --by run -c v -s mean,median --across mean,sem,median,count")
    assert_same(found, expected.reset_index())


def test_a_histogram_for_each_key(engine):
    rows = measurements(engine)
    found = frame(engine, "hist d --by dir,run -c v --bins 12 --range 30,70")
    groups = rows.dropna(subset="v").groupby(["dir", "run"]).v
    counts = [np.histogram(values, 12, (30, 70))[0] for _, values in groups]
    assert found["count"].tolist() == np.concatenate(counts).tolist()
    assert list(zip(found.dir[::12], found.run[::12], strict=True)) == list(groups.groups)


def logger(mill, spelling, unit="s", zone=None):
    """Readings at uneven times, from before 1970 until after a leap day."""
    rng = np.random.default_rng(3)
    steps = pd.to_timedelta(np.cumsum(rng.uniform(1, 30_000, 5_000)), unit="s")
    times = (pd.Timestamp("1969-12-20", tz=zone) + steps.floor(unit)).as_unit("ns")
    rows = pd.DataFrame({"t": times, "v": rng.normal(size=len(times))})
    mill.write("log", rows.to_csv(index=False, date_format=spelling))
    return rows


@pytest.mark.parametrize(
    ("spelling", "unit"),
    [
        ("%Y-%m-%dT%H:%M:%S.%f", "us"),
        ("%Y-%m-%d %H:%M", "min"),
        ("%Y/%m/%d %H:%M:%S", "s"),
        ("%d/%m/%Y %H:%M:%S", "s"),
        ("%m/%d/%y %I:%M:%S %p", "s"),
        ("%d.%m.%Y", "D"),
        ("%d-%b-%Y %H:%M:%S", "s"),
        ("%B %d, %Y %H:%M", "min"),
    ],
)
def test_spellings_of_times(mill, spelling, unit):
    rows = logger(mill, spelling, unit)
    assert_same(frame(mill, "map log --all-columns"), rows)


@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin", "America/St_Johns"])
def test_instants_are_shown_in_utc(mill, zone):
    rows = logger(mill, "%Y-%m-%dT%H:%M:%S%z", zone=zone)
    table = pa.ipc.open_file(mill.run("map log -c t --format arrow")).read_all()
    assert table.schema.field("t").type == pa.timestamp("ns", "UTC")
    assert table.to_pandas().t.tolist() == rows.t.tolist()


def test_parts_of_times(mill):
    t = logger(mill, "%Y-%m-%d %H:%M:%S").t
    parts = ["year", "month", "day", "hour", "minute"]
    expected = pd.DataFrame({part: getattr(t.dt, part) for part in parts}).assign(
        weekday=t.dt.day_of_week + 1,
        quarter=t.dt.floor("15min"),
        first=t.dt.to_period("M").dt.start_time,
        age=(t - t[0]).dt.total_seconds(),
        later=t + pd.Timedelta("36h"),
        recent=(t >= "1972-02-29").astype(float),
    )
    others = [
        "weekday = weekday(t)",
        "quarter = floor(t, 15min)",
        "first = date(year, month, 1)",
        "age = t - first(t)",
        "later = t + 36h",
        'recent = t >= "1972-02-29"',
    ]
    expressions = [f"{part} = {part}(t)" for part in parts] + others
    assert_same(frame(mill, "map log " + " ".join(f"-e '{it}'" for it in expressions)), expected)


def test_daily_statistics(engine):
    rows = logger(engine, "%d/%m/%Y %H:%M:%S")
    found = frame(engine, f"stats log --by 'day = floor(t, 1d)' -s {','.join(STATISTICS)}")
    assert_same(found, grouped(rows.assign(day=rows.t.dt.floor("D")), ["day"]))


def test_a_time_as_the_axis(engine):
    rows = logger(engine, "%Y-%m-%d %H:%M:%S")
    seconds = (rows.t - pd.Timestamp(0)).dt.total_seconds()
    found = frame(engine, "stats log --axis t -s argmax,slope,integral").iloc[0]
    assert found["argmax"] == rows.t[rows.v.idxmax()]
    expected = [stats.linregress(seconds, rows.v).slope, np.trapezoid(rows.v, seconds)]
    assert [found["slope"], found["integral"]] == pytest.approx(expected, rel=1e-10)


def test_epoch_counts_are_exact(mill):
    counts = 1_700_000_000_123_456_789 + np.arange(50) * 7
    mill.write("a", "n,v\n" + "".join(f"{count},1\n" for count in counts))
    found = frame(mill, """map a -e 't = time(n, "ns")'""")
    assert found.t.astype("int64").tolist() == counts.tolist()


@pytest.mark.parametrize(("length", "step"), [(512, 512), (512, 100), (7, 1000), (9_000, 4_000)])
def test_segments(engine, length, step):
    rng = np.random.default_rng(4)
    a, b = rng.normal(size=(2, 20_000))
    engine.save("f", a=a, b=b)
    kept = np.column_stack([a, b])[b < 1.5]
    windows = np.lib.stride_tricks.sliding_window_view(kept, length, axis=0)[::step]
    job = f"f --segment {length} --step {step} --where 'b < 1.5'"
    assert np.array_equal(engine.array(f"map {job}"), windows.transpose(0, 2, 1))

    values = windows[:, 0]
    frequencies, power = signal.periodogram(values)
    expected = {
        "segment": np.arange(len(values)) * step,
        "mean": values.mean(axis=1),
        "kurtosis": stats.kurtosis(values, axis=1),
        "median": np.median(values, axis=1),
        "peak_freq": frequencies[1 + power[:, 1:].argmax(axis=1)],
    }
    found = frame(engine, f"stats {job} -c a -s {','.join(list(expected)[1:])}")
    assert_same(found, pd.DataFrame(expected))


def test_grids_line_files_up(engine):
    rng, curves = np.random.default_rng(5), []
    for name, direction in [("d/a", 1), ("d/b", -1), ("d/c", 1)]:
        x = rng.uniform(-3, -2) + np.cumsum(rng.uniform(0.001, 0.02, 9_000))
        y = np.sin(x) + rng.normal(0, 0.1, len(x))
        engine.save(name, x=x[::direction], y=y[::direction])
        points = np.arange(np.ceil(x[0] * 10), np.floor(x[-1] * 10) + 1) / 10
        curves.append(pd.DataFrame({"axis": points, "v": np.interp(points, x, y)}))
    found = frame(engine, f"stats d --axis x --grid 0.1 --by axis -s {','.join(STATISTICS)}")
    expected = grouped(pd.concat(curves), ["axis"])
    assert found.axis.tolist() == expected.axis.tolist()
    assert_same(found, expected)


def test_a_grid_of_times(mill):
    rows = logger(mill, "%Y-%m-%d %H:%M:%S")
    points = pd.date_range(rows.t.min().ceil("6h"), rows.t.max(), freq="6h", unit="ns")
    values = np.interp(points.astype("int64") / 1e9, rows.t.astype("int64") / 1e9, rows.v)
    found = frame(mill, "map log --axis t --grid 6h --all-columns")
    assert_same(found, pd.DataFrame({"t": points, "v": values}))
