"""Functions, whole-file terms and series against NumPy."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import erf


def lag(x, rows):
    return np.concatenate([np.full(rows, np.nan), x])[: len(x)]


def windows(x, rows):
    return sliding_window_view(np.concatenate([np.full(rows - 1, np.nan), x]), rows)


def present(x):
    return x[~np.isnan(x)]


OF_ONE_ROW = {
    "x * 2000 - y / 3": lambda x, y: x * 2000 - y / 3,
    "x % y": np.mod,
    "y ^ x": lambda x, y: y**x,
    "abs(x)": lambda x, y: abs(x),
    "sqrt(y)": lambda x, y: np.sqrt(y),
    "floor(x)": lambda x, y: np.floor(x),
    "ceil(x)": lambda x, y: np.ceil(x),
    "round(x)": lambda x, y: np.round(x),
    "min(x, y)": np.minimum,
    "max(x, y)": np.maximum,
    "clamp(x, -1, y)": lambda x, y: np.clip(x, -1, y),
    "if(isnan(x) or x > y, pi, y)": lambda x, y: np.where(np.isnan(x) | (x > y), np.pi, y),
    "exp(x)": lambda x, y: np.exp(x),
    "log(y)": lambda x, y: np.log(y),
    "log2(y)": lambda x, y: np.log2(y),
    "log10(y)": lambda x, y: np.log10(y),
    "sin(x)": lambda x, y: np.sin(x),
    "cos(x)": lambda x, y: np.cos(x),
    "tan(x)": lambda x, y: np.tan(x),
    "tanh(x)": lambda x, y: np.tanh(x),
    "atan2(y, x)": lambda x, y: np.arctan2(y, x),
    "hypot(x, y)": np.hypot,
    "erf(x)": lambda x, y: erf(x),
    "atan(x)": lambda x, y: np.arctan(x),
    "asin(y / (y + 1))": lambda x, y: np.arcsin(y / (y + 1)),
    "acos(-y / (y + 1))": lambda x, y: np.arccos(-y / (y + 1)),
    "sinh(x)": lambda x, y: np.sinh(x),
    "cosh(x)": lambda x, y: np.cosh(x),
    "expm1(x)": lambda x, y: np.expm1(x),
    "log1p(y)": lambda x, y: np.log1p(y),
}
OF_A_FILE = {
    "(x - mean(x)) / sd(x)": lambda x: (x - np.nanmean(x)) / np.nanstd(x, ddof=1),
    "x + sum(x)": lambda x: x + np.nansum(x),
    "(x - min(x)) / max(x)": lambda x: (x - np.nanmin(x)) / np.nanmax(x),
    "x * first(x) + last(x)": lambda x: x * present(x)[0] + present(x)[-1],
    "x / median(abs(x - median(x)))": lambda x: x / np.nanmedian(abs(x - np.nanmedian(x))),
    "diff(x)": lambda x: x - lag(x, 1),
    "diff(diff(x))": lambda x: (x - lag(x, 1)) - lag(x - lag(x, 1), 1),
    "lag(x, 3)": lambda x: lag(x, 3),
    "lag(x, 9000)": lambda x: lag(x, 9000),
    "cumsum(x)": lambda x: np.where(np.isnan(x), x, np.nancumsum(x)),
    "rolling_mean(x, 50)": lambda x: windows(x, 50).mean(axis=1),
    "rolling_sd(x, 7)": lambda x: windows(x, 7).std(axis=1, ddof=1),
}


def two_files(mill):
    rng, files = np.random.default_rng(4), []
    for name, rows in [("d/a", 20_000), ("d/b", 60)]:
        x = np.where(rng.random(rows) < 0.002, np.nan, rng.normal(1, 4, rows).round(2))
        files.append((x, rng.lognormal(0, 1, rows)))
        mill.save(name, x=x, y=files[-1][1])
    return files


def columns(mill, expressions, flags=""):
    found = mill.array("map d " + " ".join(f"-e '{text}'" for text in expressions) + flags)
    return dict(zip(expressions, found.T, strict=True))


def test_functions_of_one_row(engine):
    x, y = map(np.concatenate, zip(*two_files(engine), strict=True))
    for text, found in columns(engine, OF_ONE_ROW).items():
        np.testing.assert_allclose(found, OF_ONE_ROW[text](x, y), rtol=1e-15, err_msg=text)


def check_files(mill, series, flags=""):
    for text, found in columns(mill, OF_A_FILE, f"{flags} -q").items():
        expected = np.concatenate([OF_A_FILE[text](x) for x in series])
        scale = np.nanmax(abs(expected))
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12 * scale, err_msg=text)


def test_terms_and_series_cross_blocks_but_not_files(engine):
    check_files(engine, [x for x, _ in two_files(engine)])


def test_the_filter_sees_all_rows_and_the_expressions_see_the_kept_ones(mill):
    kept = [x[y < y.mean()] for x, y in two_files(mill)]
    check_files(mill, kept, " --where 'y < mean(y)'")
