"""`loadtxt`, `arrays` and `stack` against NumPy, and the paths that they take."""

import gzip
import io
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest

import floatmill


def same_bits(found, expected):
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert found.tobytes() == expected.tobytes()


@pytest.mark.parametrize("ndmin", [0, 1, 2])
@pytest.mark.parametrize("unpack", [False, True])
@pytest.mark.parametrize("text", ["1.5\n", "1 2 3\n", "1\n2\n3\n", "# note\n1 2\n3 nan\n5 6\n"])
def test_loadtxt_shapes_as_numpy_does(write, text, ndmin, unpack):
    write("a.txt", text)
    options = {"ndmin": ndmin, "unpack": unpack}
    same_bits(floatmill.loadtxt("a.txt", **options), np.loadtxt("a.txt", **options))


@pytest.mark.parametrize("rows", [3, 3_000, 30_000])
def test_loadtxt_is_exact_with_threads_and_without(rows):
    values = np.random.default_rng(rows).normal(size=(rows, 3)) * 1e5
    np.savetxt("a.txt", values)
    found = floatmill.loadtxt(Path("a.txt"), memory="1K")
    same_bits(found, values)
    assert found.flags.writeable and found.flags.c_contiguous
    Path("a.gz").write_bytes(gzip.compress(Path("a.txt").read_bytes(), 1))
    same_bits(floatmill.loadtxt("a.gz"), values)


def test_loadtxt_of_no_rows_is_empty(write):
    assert floatmill.loadtxt(write("empty.txt", ""), quiet=True).shape == (0,)
    assert floatmill.loadtxt(write("a.txt", "1 2\n3 4\n"), where="x > 9", ndmin=2).shape == (0, 2)


def test_loadtxt_takes_file_objects_from_where_they_stand(write):
    expected = np.array([[1.0, 2.0], [3.0, 4.0]])
    same_bits(floatmill.loadtxt(io.StringIO("µ,Ω\n1,2\n3,4\n")), expected)
    with open(write("a.txt", "9 9\n1 2\n3 4\n"), "rb") as file:
        file.readline()
        same_bits(floatmill.loadtxt(file), expected)
    write("bad.txt", "1\n2\nx\n4\n")
    with open("bad.txt") as file, pytest.raises(floatmill.Error, match="^bad.txt:3: ") as raised:
        floatmill.loadtxt(file)
    assert raised.value.problems[0].file == "bad.txt"


def test_loadtxt_refuses_several_files_and_none():
    with zipfile.ZipFile("two.zip", "w") as archive:
        archive.writestr("a.txt", "1\n2\n")
        archive.writestr("b.txt", "3\n4\n")
    same_bits(floatmill.loadtxt("two.zip/b.txt"), np.array([3.0, 4.0]))
    for path in ("two.zip", "testdata/bearing"):
        with pytest.raises(floatmill.Error, match="reads one file"):
            floatmill.loadtxt(path)
    with pytest.raises(floatmill.Error, match="absent.txt"):
        floatmill.loadtxt("absent.txt")
    with pytest.raises(TypeError, match="path or a file object"):
        floatmill.loadtxt(["1 2"])


@pytest.mark.parametrize(
    "options",
    [{}, {"precision": "f32"}, {"expr": "0 / (x - x)", "quiet": True}, {"segment": 16, "step": 5}],
)
def test_arrays_are_those_of_an_npz(options):
    floatmill.map("testdata/gestures", "all.npz", **options)
    expected = list(np.load("all.npz").values())
    found = list(floatmill.arrays("testdata/gestures", **options))
    assert len(found) == 4
    for (_, array), stored in zip(found, expected, strict=True):
        same_bits(array, stored if stored.ndim > 1 else stored[:, None])


def test_arrays_on_opencl_have_the_bits_of_the_cpu(opencl):
    job = {"expr": "tanh(x) * y"}
    cpu = floatmill.loadtxt("testdata/bearing/day1.csv", engine="cpu", **job)
    same_bits(floatmill.loadtxt("testdata/bearing/day1.csv", engine="opencl", **job), cpu)


def test_arrays_raise_at_the_bad_file_or_warn_of_it(write):
    for name, text in {"a": "1\n2\n", "b": "1\n2\nx\n4\n", "c": "5 6\n7 8\n"}.items():
        write(f"d/{name}.txt", text)
    files = floatmill.arrays("d")
    assert next(files)[0] == "d/a.txt"
    with pytest.raises(floatmill.Error, match="d/b.txt:3") as raised:
        next(files)
    assert [problem.file for problem in raised.value.problems] == ["d/b.txt"]
    with pytest.warns(floatmill.ReadWarning, match="skipped d/b.txt:3"):
        shapes = [array.shape for _, array in floatmill.arrays("d", on_error="skip-file")]
    assert shapes == [(2, 1), (2, 2)]
    with pytest.warns(floatmill.ReadWarning, match="d/b.txt"):
        assert next(floatmill.arrays("d/b.txt", on_error="skip-line"))[1].shape == (3, 1)


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, {"stack": True}),
        ({"segment": 16, "step": 5, "precision": "f32"}, {}),
        ({"axis": "row", "grid": 0.5, "segment": 100}, {}),
    ],
)
def test_a_stack_is_the_npy_of_map(options, flags):
    floatmill.map("testdata/gestures", "all.npy", **options, **flags)
    array, index = floatmill.stack("testdata/gestures", **options)
    same_bits(array, np.load("all.npy"))
    assert len(index) == len(array)


def test_the_index_of_a_stack_names_each_item(write):
    write("d/up_1.csv", "a,b\n1,10\n2,20\n3,30\n")
    write("d/up_2.csv", "b,a\n40,4\n50,5\n")
    array, index = floatmill.stack("d", segment=2, step=1, fields="{way:text}_{n}.csv")
    assert array.tolist() == [[[1, 10], [2, 20]], [[2, 20], [3, 30]], [[4, 40], [5, 50]]]
    assert index.to_polars().rows() == [
        ("d/up_1.csv", "up", 1, 0),
        ("d/up_1.csv", "up", 1, 1),
        ("d/up_2.csv", "up", 2, 0),
    ]
    with pytest.raises(floatmill.Error, match="up_2.csv: has 2 rows"):
        floatmill.stack("d")


@pytest.mark.parametrize("function", [floatmill.stack, floatmill.loadtxt])
def test_an_array_holds_no_times(function):
    with pytest.raises(floatmill.Error, match="Date"):
        function("testdata/loggers/pond/march.csv", columns=["Date", "Temp"])


def test_paths_may_be_globs_lists_and_any_bytes(write):
    odd = os.fsdecode(b"e/caf\xe9.txt")
    for name in ("d/r10.txt", "d/r2.txt", "d/sub/r1.txt", "e/a[1].txt", odd):
        write(name, "1\n2\n")

    def found(paths, **options):
        return [path for path, _ in floatmill.arrays(paths, **options)]

    assert found("d/*.txt") == found(Path("d/r*")) == ["d/r2.txt", "d/r10.txt"]
    assert found("d/**") == found("d/**/*.txt") == found("d")
    assert found(iter([Path("d/r10.txt"), "d/*/*"])) == ["d/r10.txt", "d/sub/r1.txt"]
    assert found(["e/a[1].txt", odd]) == ["e/a[1].txt", odd]
    assert found(None, files_from=write("list", "d/r2.txt\n")) == ["d/r2.txt"]
    for nothing in ("d/*.csv", []):
        with pytest.raises(floatmill.Error, match="no file"):
            found(nothing)


def test_loadtxt_does_not_decode_a_text_file_twice():
    Path("a.csv").write_bytes("t,T °C\n0,1.5\n1,2.5\n".encode("latin1"))
    for mode in ({"encoding": "latin1"}, {"mode": "rb"}):
        with open("a.csv", **mode) as file:
            found = floatmill.loadtxt(file, encoding="latin1", columns="T °C")
        assert found.tolist() == [1.5, 2.5]


def test_arrays_keeps_to_the_directory_in_which_it_was_called(write):
    write("data/a.txt", "1\n2\n")
    write("data/b.txt", "1\n2\nx\n4\n")
    write("other/data/a.txt", "8\n9\n")
    whole = os.path.abspath("data/a.txt")
    arrays = floatmill.arrays([whole, "data"])
    os.chdir("other")
    for expected in (whole, "data/a.txt"):
        path, array = next(arrays)
        assert (path, array.tolist()) == (expected, [[1], [2]])
    with pytest.raises(floatmill.Error, match="^data/b.txt:3: "):
        next(arrays)


def test_arrays_warns_of_columns_that_change_places(write):
    paths = [write("a.csv", "t,v,i\n0,1,2\n"), write("b.csv", "t,i,v\n0,2,1\n")]
    with pytest.warns(floatmill.ReadWarning, match="^b.csv: has 'i' where the file before has 'v'"):
        list(floatmill.arrays(paths))
    arrays = floatmill.arrays(paths, columns=["v", "i"])
    assert [array.tolist() for _, array in arrays] == [[[1, 2]], [[1, 2]]]


def test_a_tilde_is_the_home_directory(write, monkeypatch):
    monkeypatch.setenv("HOME", os.path.abspath("home"))
    write("home/a.txt", "1\n2\n")
    assert floatmill.loadtxt("~/a.txt").tolist() == [1, 2]
    floatmill.stats("~/*.txt").write("~/one.csv")
    floatmill.stats(["~/a.txt"], output="~/two.csv")
    assert Path("home/one.csv").read_text() == Path("home/two.csv").read_text()
