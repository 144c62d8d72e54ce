"""Holds `floatmill fit` to SciPy's `curve_fit`."""

import numpy as np
import pytest
from scipy.optimize import curve_fit
from scipy.special import erf, expit

TIGHT = {"ftol": 1e-15, "xtol": 1e-15, "gtol": 1e-15}

# Each has its formula, the same in NumPy, the true values and the start.
MODELS = {
    "decay": (
        "a * exp(-x / b) + c",
        lambda x, z, a, b, c: a * np.exp(-x / b) + c,
        [5, 2, 1],
        [1, 1, 0],
    ),
    "peaks": (
        "a * exp(-((x - b) / c)^2) + d / (1 + ((x - e) / f)^2) + g + h * x",
        lambda x, z, a, b, c, d, e, f, g, h: (
            a * np.exp(-(((x - b) / c) ** 2)) + d / (1 + ((x - e) / f) ** 2) + g + h * x
        ),
        [4, 3, 0.7, 2, 7, 0.5, 1, 0.1],
        [3, 3.3, 1, 1, 6.8, 1, 0, 0],
    ),
    "edge": (
        "a * erf((x - b) / c) + d * atan(z)",
        lambda x, z, a, b, c, d: a * erf((x - b) / c) + d * np.arctan(z),
        [2, 5, 1.5, -1],
        [1, 4, 1, 0],
    ),
    "dose from zero": (
        "a / (1 + (x / b) ^ c)",
        lambda x, z, a, b, c: a / (1 + (x / b) ** c),
        [6, 3, 0.8],
        [5, 1, 0.5],
    ),
    "step that overflows": (
        "a / (1 + exp(-b * (x - c)))",
        lambda x, z, a, b, c: a * expit(b * (x - c)),
        [3, 90, 9],
        [2, 100, 9.01],
    ),
}


def sample(mill, name, function, truth, seed, rows=400):
    rng = np.random.default_rng(seed)
    x, z, error = np.linspace(0, 10, rows), rng.normal(size=rows), rng.uniform(0.02, 0.1, rows)
    y = function(x, z, *truth) + rng.normal(0, error)
    y[rng.integers(1, rows, 5)] = np.nan
    mill.save(name, x=x, y=y, z=z, error=error)
    return np.array([x, y, z, error])[:, ~np.isnan(y)]


def job(formula, start):
    starts = " ".join(
        f"--start {name}={value}" for name, value in zip("abcdefgh", start, strict=False)
    )
    return f"fit d -m 'y ~ {formula}' {starts}"


def check(fit, data, function, start, is_weighted=False, **options):
    x, y, z, error = data
    sigma = error if is_weighted else np.ones_like(y)

    def model(x, *values):
        return function(x, z, *values)

    values, covariance = curve_fit(model, x, y, start, sigma, **TIGHT, **options)
    errors, names = np.sqrt(np.diag(covariance)), "abcdefgh"[: len(start)]
    found = np.array([float(fit[name]) for name in names])
    assert (fit["converged"], int(fit["count"])) == ("1", len(y))
    assert max(abs(found - values) / errors) < 1e-4
    np.testing.assert_allclose([float(fit[f"{name}_se"]) for name in names], errors, rtol=1e-4)
    rss = sum(((y - model(x, *values)) / sigma) ** 2)
    total = sum(((y - np.average(y, weights=sigma**-2)) / sigma) ** 2)
    np.testing.assert_allclose([float(fit["rss"]), float(fit["r2"])], [rss, 1 - rss / total], 1e-9)


@pytest.mark.parametrize("name", MODELS)
def test_each_file_is_fitted_as_curve_fit_does(mill, name):
    formula, function, truth, start = MODELS[name]
    files = [sample(mill, f"d/{seed}.csv", function, truth, seed) for seed in range(4)]
    for fit, data in zip(mill.rows(job(formula, start)), files, strict=True):
        check(fit, data, function, start)


def test_weights_and_a_group_across_files(engine):
    formula, function, truth, start = MODELS["peaks"]
    files = [sample(engine, f"d/{seed}.csv", function, truth, seed, 12_000) for seed in range(3)]
    weighted = f"{job(formula, start)} --sigma error"
    for fit, data in zip(engine.rows(weighted), files, strict=True):
        check(fit, data, function, start, is_weighted=True)
    [fit] = engine.rows(f"{weighted} --by all")
    check(fit, np.hstack(files), function, start, is_weighted=True)


def test_bounds_that_bind_and_bounds_that_do_not(mill):
    formula, function, truth, start = MODELS["decay"]
    data = sample(mill, "d/a.csv", function, truth, 0)
    [fit] = mill.rows(f"{job(formula, start)} --bound a=0:100 --bound b=:1.8 --bound c=-1:")
    assert fit["b"] == "1.8"
    check(fit, data, function, start, bounds=([0, -np.inf, -1], [100, 1.8, np.inf]))
