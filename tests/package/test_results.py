"""Result tables in other libraries, and how jobs raise and warn."""

import gc
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import floatmill

MIXED = """\
when,local,state,volts
2024-01-05T10:00:00+01:00,2024-01-05 10:00:00.25,<on>,1.5
2024-01-05T11:00:00Z,,off,
2024-01-05T12:00:00Z,2024-01-05 12:00:00,off,-2
"""


@pytest.fixture
def mixed(write):
    return floatmill.read(write("a.csv", MIXED))


def test_a_frame_is_the_one_that_pandas_reads(mixed, monkeypatch):
    expected = pd.read_csv("a.csv")
    expected["when"] = pd.to_datetime(expected["when"], utc=True).dt.as_unit("ns")
    expected["local"] = pd.to_datetime(expected["local"], format="ISO8601").dt.as_unit("ns")
    expected.insert(0, "file", "a.csv")
    pd.testing.assert_frame_equal(mixed.to_pandas(), expected)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    pd.testing.assert_frame_equal(mixed.to_pandas(), expected)


def test_columns_are_numpy_arrays(mixed):
    assert mixed["state"].tolist() == ["<on>", "off", "off"]
    assert np.isnat(mixed["local"]).tolist() == [False, True, False]
    assert mixed["when"][0] == np.datetime64("2024-01-05T09:00")
    np.testing.assert_array_equal(mixed.to_numpy(), [[1.5], [np.nan], [-2]])
    with pytest.raises(KeyError, match="volts"):
        mixed["amps"]


def test_arrow_libraries_share_the_buffers_and_outlive_the_result():
    result = floatmill.read("testdata/bearing")
    expected = result["vertical"]
    table, frame = pa.table(result), pl.DataFrame(result)
    del result
    gc.collect()
    shared = frame["vertical"].to_numpy(allow_copy=False)
    assert shared.ctypes.data == table["vertical"].chunk(0).buffers()[1].address
    np.testing.assert_array_equal(shared, expected)


def test_file_names_suit_each_library(write):
    names = [write("a", "1\n2\n"), write("a name that is too long for a view to hold", "3\n")]
    result = floatmill.read(names)
    expected = [names[0], names[0], names[1]]
    assert pa.table(result).sort_by("c1")["file"].to_pylist() == expected
    assert result["file"].tolist() == pl.DataFrame(result)["file"].to_list() == expected
    views = pa.RecordBatchReader._import_from_c_capsule(result._table.arrow_stream(True))
    ours = views.read_all()["file"].chunk(0)
    theirs = pl.DataFrame(result)["file"].to_arrow(compat_level=pl.CompatLevel.newest())
    assert ours.buffers()[1].address == theirs.buffers()[1].address


def test_a_table_of_several_batches_keeps_its_order(write):
    result = floatmill.read(write("a.txt", "".join(f"{row}\n" for row in range(300_000))))
    assert pa.table(result)["c1"].num_chunks > 1
    np.testing.assert_array_equal(result["c1"], np.arange(300_000))
    lines = [line.split()[-1] for line in repr(result).splitlines()]
    assert lines[4:9] == ["3", "4", "...", "299995", "299996"]


def test_a_notebook_gets_an_escaped_table(mixed, write):
    html = mixed._repr_html_()
    assert "<th>volts</th>" in html and "<td>&lt;on&gt;</td>" in html and "3 rows" in html
    wide = floatmill.read(write("wide.txt", (" ".join(map(str, range(40))) + "\n") * 2))
    assert repr(wide).split()[5:8] == ["c5", "...", "c35"]


def test_results_and_errors_pickle(mixed):
    keyed = floatmill.stats("testdata/sweep", fields="L{L}_T{T}_*.dat", by="L")
    for result in (mixed, keyed):
        copy = pickle.loads(pickle.dumps(result))
        assert pa.table(copy).equals(pa.table(result)) and copy.report == result.report
        result.write("result.csv")
        copy.write("copy.csv")
        assert Path("copy.csv").read_text() == Path("result.csv").read_text()
    inspection = floatmill.inspect("testdata")
    assert pickle.loads(pickle.dumps(inspection)) == inspection
    with pytest.raises(floatmill.Error) as raised:
        floatmill.stats(["a.csv", "absent"])
    error = pickle.loads(pickle.dumps(raised.value))
    assert (str(error), error.kind) == (str(raised.value), "files")
    assert [problem.file for problem in error.problems] == ["absent"]


def test_a_bad_write_is_an_error_and_leaves_nothing(mixed):
    for path, message in [
        ("a.npy", "cannot be written"),
        ("a.odd", "`format`"),
        ("no/a.csv", "no/"),
    ]:
        with pytest.raises(floatmill.Error, match=message):
            mixed.write(path)
        assert not Path(path).exists()


def test_failed_files_raise_together_unless_they_are_to_be_skipped(write):
    write("d/good.txt", "1\n2\n")
    for number in range(8):
        write(f"d/bad{number}.txt", "1\n2\nx\n4\n")
    with pytest.raises(
        floatmill.Error, match='8 of 9 files failed; on_error="skip-file"'
    ) as raised:
        floatmill.stats("d")
    assert len(raised.value.problems) == 8 and len(str(raised.value).splitlines()) == 7
    with pytest.raises(floatmill.Error, match="bad0.txt:3") as raised:
        floatmill.stats("d", on_error="stop")
    assert len(raised.value.problems) == 1
    with pytest.warns(floatmill.ReadWarning, match="7 more like it") as caught:
        result = floatmill.stats("d", on_error="skip-file")
    assert [warning.filename for warning in caught] == [__file__]
    assert (result["file"].tolist(), result.report.files_failed) == (["d/good.txt"], 8)
    with pytest.raises(floatmill.Error, match="bad0.txt"):
        floatmill.stats("d/bad*", on_error="skip-file")


@pytest.mark.filterwarnings("error")
def test_a_merge_raises_for_the_files_that_failed_in_its_shards(write):
    write("d/good.txt", "1\n2\n")
    write("d/bad.txt", "1\n2\nx\n4\n")
    floatmill.stats("d", shard="0/1", state="0.state", on_error="skip-file", quiet=True)
    with pytest.raises(floatmill.Error, match="bad.txt"):
        floatmill.merge("*.state")
    assert len(floatmill.merge("*.state", on_error="skip-file", quiet=True)) == 1


def test_inspect_and_profile_print_what_the_command_does(command, write, capsys):
    write("d/good.txt", "1\n2\n")
    assert f"{floatmill.inspect('d', why=True, profile=True)}\n" == command("inspect d --why")
    assert "The bottleneck was" in capsys.readouterr().err
    write("d/bad.txt", "1\n2\nx\n4\n")
    assert floatmill.inspect("d").report.files_failed == 1


@pytest.mark.parametrize("rows", [3, 300_000])
def test_read_types_a_column_by_the_first_file_that_has_a_value_in_it(write, rows):
    write("d/a.csv", "v,event,at\n" + "1.5,,\n" * rows)
    write("d/b.csv", "v,event,at\n2.5,door,2024-01-05\n")
    result = floatmill.read("d")
    assert list(result) == ["file", "v", "event", "at"]
    assert result["event"].tolist() == [None] * rows + ["door"]
    assert result.to_polars()["at"].drop_nulls().dt.day().to_list() == [5]


def test_advice_on_unlike_files_names_nothing_that_only_map_has(write):
    write("a.csv", "t,v\n0,1\n")
    for other, function in (
        ("t,v,i\n0,1,2\n", floatmill.read),
        ("t,v\n0,1\n2,3\n", floatmill.stack),
    ):
        with pytest.raises(floatmill.Error, match="^b.csv: has ") as raised:
            function(["a.csv", write("b.csv", other)])
        assert not any(word in str(raised.value) for word in ("output=", "stack=", ".npz"))
