"""Every statistic and grouping against NumPy and SciPy, as docs/statistics.md defines them."""

import numpy as np
import pytest
from scipy import signal, stats

INF, NAN = np.inf, np.nan
MERGED = (
    "count,missing,sum,mean,sd,var,min,max,rms,ptp,crest,skew,kurtosis,first,last,"
    "argmin,argmax,integral,slope,intercept,corr"
)
QUANTILES = "median,p0,p2.5,p75,p99.9,p100"
SPECTRAL = "peak_freq,centroid,band:0-0.5"


def of_values(values):
    """Each statistic's value and natural scale. A scale of 0 asks for equality."""
    x = values[~np.isnan(values)]
    rms = np.sqrt(np.mean(x**2))
    percents = {name: float(name[1:]) for name in QUANTILES.split(",")[1:]} | {"median": 50}
    return {
        "count": (len(x), 0),
        "missing": (len(values) - len(x), 0),
        "sum": (x.sum(), abs(x).sum()),
        "mean": (x.mean(), rms),
        "sd": (x.std(ddof=1), x.std()),
        "var": (x.var(ddof=1), x.var()),
        "min": (x.min(), 0),
        "max": (x.max(), 0),
        "rms": (rms, rms),
        "ptp": (np.ptp(x), 0),
        "crest": (abs(x).max() / rms, abs(x).max() / rms),
        # SciPy's own rounding grows with the mean, so take an offset out first.
        "skew": (stats.skew(x - x[0]), 1 + abs(stats.skew(x))),
        "kurtosis": (stats.kurtosis(x - x[0]), 3 + stats.kurtosis(x)),
        "first": (x[0], 0),
        "last": (x[-1], 0),
    } | {name: (np.percentile(x, percent), rms) for name, percent in percents.items()}


def of_curves(curves):
    """The statistics against an axis, for the (t, x) of each file in a group."""
    curves = [(t[~np.isnan(x)], x[~np.isnan(x)]) for t, x in curves]
    t, x = map(np.concatenate, zip(*curves, strict=True))
    fit, steepness = stats.linregress(t, x), x.std() / t.std()
    return {
        "argmin": (t[x.argmin()], 0),
        "argmax": (t[x.argmax()], 0),
        "integral": (
            sum(np.trapezoid(x, t) for t, x in curves),
            sum(np.trapezoid(abs(x), t) for t, x in curves),
        ),
        "slope": (fit.slope, steepness),
        "intercept": (fit.intercept, abs(x).max() + steepness * abs(t).max()),
        "corr": (np.corrcoef(t, x)[0, 1], 1),
    }


def check(row, names, expected):
    for name in names.split(","):
        value, scale = expected[name]
        assert abs(float(row[name]) - value) <= 1e-12 * scale, (name, value, row)


def recordings(mill):
    """Files of up to a dozen blocks, with a drift, a heavy tail, a large offset and gaps."""
    rng, files = np.random.default_rng(1), {}
    for name, rows in [("d/p/a", 17_001), ("d/p/b", 9), ("d/q/c", 4_096), ("d/q/e", 333)]:
        t = np.cumsum(rng.uniform(0.5, 1.5, rows))
        files[name] = {
            "t": t,
            "drift": 0.002 * t + rng.normal(size=rows),
            "tail": rng.lognormal(0, 1.5, rows),
            "offset": 1e6 + rng.normal(size=rows),
            "gaps": np.where(rng.random(rows) < 0.2, NAN, rng.uniform(-3, 5, rows).round(2)),
        }
        mill.save(name, **files[name])
    return files


GROUP_OF = {"file": lambda name: name, "dir": lambda name: name[:3], "all": lambda name: None}


def check_groups(mill, by, names):
    files = recordings(mill)
    rows = mill.rows(f"stats d -s {names} --axis t --by {by}")
    groups = dict.fromkeys(map(GROUP_OF[by], files))
    assert [(row.get(by), row["column"]) for row in rows] == [
        (group, column) for group in groups for column in files["d/p/a"]
    ]
    for row in rows:
        members = [file for name, file in files.items() if GROUP_OF[by](name) == row.get(by)]
        curves = [(file["t"], file[row["column"]]) for file in members]
        check(row, names, of_values(np.concatenate([x for _, x in curves])) | of_curves(curves))


@pytest.mark.parametrize("by", GROUP_OF)
def test_merged_statistics(engine, by):
    check_groups(engine, by, MERGED)


@pytest.mark.parametrize("by", GROUP_OF)
def test_quantiles(engine, by):
    check_groups(engine, by, QUANTILES)


def test_each_statistic_alone_is_what_it_is_among_the_others(mill):
    recordings(mill)
    names = f"{MERGED},{QUANTILES},{SPECTRAL}"
    together = mill.rows(f"stats d/q -s {names}")
    for name in names.split(","):
        alone = mill.rows(f"stats d/q -s {name}")
        assert [row[name] for row in alone] == [row[name] for row in together], name


def test_the_default_axis_counts_rows_before_the_filter(engine):
    file = recordings(engine)["d/p/a"]
    [row] = engine.rows(f"stats d/p/a -e 'gaps * 2000' --where 'tail > 1' -s {MERGED}")
    kept = file["tail"] > 1
    x = file["gaps"][kept] * 2000
    check(row, MERGED, of_values(x) | of_curves([(np.flatnonzero(kept), x)]))


@pytest.mark.parametrize("precision", ["f64", "f32"])
@pytest.mark.parametrize("gap", [1, 7, 40_000], ids=["next row", "earlier lane", "later block"])
def test_the_first_of_two_zeros_is_the_place_of_an_extreme(engine, gap, precision):
    def zeros(first, second):
        low = np.ones(gap + 10)
        low[[3, 3 + gap]] = first, second
        return {"low": low, "high": -low}

    engine.save("both", **zeros(0.0, -0.0))
    engine.save("d/a", **zeros(1, 0.0))
    engine.save("d/b", **zeros(-0.0, 1))
    for files, place in [("both", 3), ("d --by all", 3 + gap)]:
        low, high = engine.rows(f"stats {files} -s min,max,argmin,argmax --precision {precision}")
        assert (low["min"], float(low["argmin"])) == ("-0.0", place)
        assert (high["max"], float(high["argmax"])) == ("0.0", place)


def test_by_row_with_files_of_unequal_length(engine):
    rng = np.random.default_rng(2)
    values = rng.normal(50, 2, (70, 40))
    values[rng.random(values.shape) < 0.1] = NAN
    curves = [curve[: 30 + number % 11] for number, curve in enumerate(values)]
    for number, curve in enumerate(curves):
        engine.save(f"d/{number}", v=curve)
    names = MERGED.partition(",argmin")[0]
    for wanted in [names, f"{names},{QUANTILES}"]:
        rows = engine.rows(f"stats d --by row -s {wanted}")
        assert [int(row["row"]) for row in rows] == list(range(40))
        for at, row in enumerate(rows):
            check(row, wanted, of_values(np.array([x[at] for x in curves if at < len(x)])))


def test_wide_holds_the_same_numbers(mill):
    recordings(mill)
    expected = {}
    for row in mill.rows("stats d -s rms,p75"):
        cells = {f"{row['column']}_{name}": row[name] for name in ["rms", "p75"]}
        expected.setdefault(row["file"], {"file": row["file"]}).update(cells)
    assert mill.rows("stats d -s rms,p75 --wide") == list(expected.values())


@pytest.mark.parametrize("window", ["none", "hann", "hamming", "blackman"])
def test_spectra(mill, window):
    rng, rate, series = np.random.default_rng(3), 2000, []
    for length in [7, 1000, 10_007, 20_480]:
        tone = np.sin(2 * np.pi * 317 * np.arange(length) / rate)
        series.append(5 + tone + rng.normal(0, 0.5, length))
        mill.save(f"d/{length}", v=series[-1])
    names = "peak_freq,centroid,band:300-600"
    rows = mill.rows(f"stats d -s {names} --rate {rate} --window {window}")
    for row, x in zip(rows, series, strict=True):
        f, power = signal.periodogram(x, rate, "boxcar" if window == "none" else window)
        expected = {
            "peak_freq": (f[1 + power[1:].argmax()], rate),
            "centroid": ((f * power).sum() / power.sum(), rate),
            "band:300-600": (power[(f >= 300) & (f <= 600)].sum() * f[1], x.var()),
        }
        check(row, names, expected)


def test_a_band_keeps_the_bins_on_its_edges(mill):
    x = np.random.default_rng(4).normal(size=10)
    mill.save("ten", v=x)
    f, power = signal.periodogram(x)
    assert f[3] > 0.3
    [row] = mill.rows("stats ten -s band:0.1-0.3")
    check(row, "band:0.1-0.3", {"band:0.1-0.3": (power[1:4].sum() / 10, x.var())})


def alike(value, names):
    return dict.fromkeys(names.split(), value)


LEVELS = "mean min max first last median p0 p2.5 p75 p99.9 p100"
NOTHING = alike(0, "count missing sum integral")
# All that is not listed is undefined.
EDGES = {
    "empty": ([], NOTHING),
    "missing": ([NAN] * 3, NOTHING | {"missing": 3}),
    "one": (
        [-5],
        alike(-5, f"{LEVELS} sum")
        | alike(0, "missing ptp argmin argmax integral")
        | {"count": 1, "rms": 5, "crest": 1},
    ),
    "constant": (
        [0.1] * 40_001,
        alike(0.1, f"{LEVELS} rms intercept")
        | alike(0, "missing sd var ptp argmin argmax slope band:0-0.5")
        | {"count": 40_001, "sum": 4000.1, "crest": 1, "integral": 4000},
    ),
    "infinite": (
        [1] * 40_000 + [INF],
        alike(INF, "sum mean max rms ptp last integral p100")
        | alike(1, "min first median p0 p2.5 p75 p99.9")
        | {"count": 40_001, "missing": 0, "argmin": 0, "argmax": 40_000},
    ),
    "opposed": (
        [INF, 2, -INF],
        alike(INF, "max rms ptp first p75 p99.9 p100")
        | alike(-INF, "min last p0 p2.5")
        | {"count": 3, "missing": 0, "median": 2, "argmin": 2, "argmax": 0},
    ),
}


@pytest.mark.parametrize("names", [MERGED, f"{QUANTILES},{SPECTRAL}"], ids=["merged", "whole"])
def test_edge_cases_have_defined_results(engine, names):
    for name, (values, _) in EDGES.items():
        engine.save(f"d/{name}", t=np.arange(len(values)), v=values)
    # Infinities draw a warning.
    rows = engine.rows(f"stats d -s {names} --axis t -q")
    rows = {row["file"]: row for row in rows if row["column"] == "v"}
    for file, (_, defined) in EDGES.items():
        cells = {name: rows[f"d/{file}"][name] for name in names.split(",")}
        found = {name: float(cell) for name, cell in cells.items() if cell}
        expected = {name: value for name, value in defined.items() if name in cells}
        assert found == pytest.approx(expected, rel=1e-15, abs=0), file


@pytest.mark.parametrize("limits", [None, (-1, 3)])
@pytest.mark.parametrize("by", GROUP_OF)
def test_histograms(engine, by, limits):
    files = recordings(engine)
    flag = f"--range {limits[0]},{limits[1]}" if limits else ""
    rows = engine.rows(f"hist d --bins 40 --by {by} {flag}")
    for column in files["d/p/a"]:
        values = {name: file[column][~np.isnan(file[column])] for name, file in files.items()}
        edges = np.histogram_bin_edges(np.concatenate(list(values.values())), 40, limits)
        for group in set(map(GROUP_OF[by], files)):
            x = np.concatenate([x for name, x in values.items() if GROUP_OF[by](name) == group])
            bins = [row for row in rows if (row.get(by), row["column"]) == (group, column)]
            assert [float(row["low"]) for row in bins] == edges[:-1].tolist()
            assert [float(row["high"]) for row in bins] == edges[1:].tolist()
            assert [int(row["count"]) for row in bins] == np.histogram(x, edges)[0].tolist()
