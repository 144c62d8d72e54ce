"""Holds `floatmill spectrum` to SciPy's `welch` and `spectrogram`."""

import numpy as np
import pytest
from scipy import signal


def recording(seed, rows):
    """A tone in noise, on an offset that is large beside both."""
    rng = np.random.default_rng(seed)
    return 40 + np.sin(np.arange(rows) * rng.uniform(0.1, 3)) + rng.normal(0, 0.2, rows)


def welch(values, segment, step, rate=1, window="hann"):
    return signal.welch(values, rate, window, segment, segment - step)


def assert_close(found, expected):
    assert np.shape(found) == np.shape(expected)
    assert np.max(np.abs(found - expected)) <= 1e-11 * np.max(expected)


def field(rows, name):
    return np.array([float(row[name]) for row in rows])


@pytest.mark.parametrize(
    ("segment", "step", "window"),
    [
        (4, 1, "hamming"),
        (8, 3, "hann"),
        (16, 16, "blackman"),
        (128, 50, "none"),
        (256, 64, "hann"),
        (4096, 256, "hann"),
        (16384, 9000, "hann"),
        (1000, 250, "hann"),
        (1009, 1009, "hamming"),
        (3, 2, "none"),
    ],
)
def test_a_spectrum_is_welchs(engine, segment, step, window):
    a, b = recording(1, 30_000), recording(2, 30_000) * 1e-9
    engine.save("d/r.csv", a=a, b=b)
    rows = engine.rows(
        f"spectrum d --rate 25600 --segment {segment} --step {step} --window {window}"
    )
    assert list(rows[0]) == ["file", "frequency", "a", "b"]
    for name, values in {"a": a, "b": b}.items():
        frequencies, densities = welch(
            values, segment, step, 25600, window.replace("none", "boxcar")
        )
        assert_close(field(rows, "frequency"), frequencies)
        assert_close(field(rows, name), densities)


def test_a_file_of_any_length_is_one_segment(mill):
    lengths = [2, 3, 8, 97, 1000, 1024, 4099, 4106, 20_011]
    for length in lengths:
        mill.save(f"d/{length}.csv", v=recording(length, length))
    rows = mill.rows("spectrum d")
    for length in lengths:
        own = [row for row in rows if row["file"] == f"d/{length}.csv"]
        assert_close(field(own, "v"), welch(recording(length, length), length, length)[1])


def test_segments_as_keys_make_a_spectrogram(engine):
    values = recording(3, 12_000)
    engine.save("r.csv", v=values)
    job = "spectrum r.csv --segment 256 --step 300 --by file,segment"
    starts = range(0, len(values) - 255, 300)
    expected = [welch(values[start : start + 256], 256, 256)[1] for start in starts]
    assert_close(engine.array(job)[:, :, 0], np.array(expected))
    assert list(field(engine.rows(job), "segment")[::129]) == list(starts)


def test_a_group_weighs_all_of_its_segments_alike(engine):
    files = {"a/1": 700, "a/2": 9000, "b/1": 300}
    pieces = {"a": [], "b": []}
    for seed, (name, rows) in enumerate(files.items()):
        engine.save(f"d/{name}.csv", v=recording(seed, rows))
        spectrogram = signal.spectrogram(recording(seed, rows), 50, "hann", 128, 96)[2]
        pieces[name[0]].append(spectrogram)
    expected = [np.hstack(pieces[folder]).mean(axis=1) for folder in "ab"]
    found = engine.array("spectrum d --rate 50 --segment 128 --step 32 --by dir")
    assert_close(found[:, :, 0], np.array(expected))


def test_a_segment_with_a_missing_value_is_left_out_of_its_column(engine):
    whole, gappy = recording(4, 640), recording(5, 640)
    gappy[[70, 639]] = np.nan
    engine.save("r.csv", whole=whole, gappy=gappy)
    found = engine.array("spectrum r.csv --segment 64 -q")[0]
    assert_close(found[:, 0], welch(whole, 64, 64)[1])
    kept = np.delete(gappy.reshape(10, 64), [1, 9], axis=0).ravel()
    assert_close(found[:, 1], welch(kept, 64, 64)[1])


def test_the_rate_comes_from_an_axis_of_numbers_or_times(engine):
    values = recording(6, 2000)
    lines = (
        f"2024-05-01T10:00:{row / 200:06.3f},{row / 200:.3f},{value!r}\n"
        for row, value in enumerate(values.tolist())
    )
    engine.write("r.csv", "when,t,v\n" + "".join(lines))
    frequencies, densities = welch(values, 512, 512, 200)
    for axis in ["t", "when"]:
        rows = engine.rows(f"spectrum r.csv -c v --axis {axis} --segment 512")
        assert_close(field(rows, "frequency"), frequencies)
        assert_close(field(rows, "v"), densities)
