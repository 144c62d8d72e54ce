"""The commands whose result is a table, a file or an inspection."""

from collections.abc import Mapping
from typing import Literal, Unpack

from floatmill import _native
from floatmill._arguments import path_list
from floatmill._call import Call, report_of
from floatmill._inspection import FileGroup, Inspection
from floatmill._report import Error, Problem, Report, empty_report
from floatmill._result import Result
from floatmill.options import Fit, Grouping, Hist, Inspect, Map, Merge, Path, Paths, Read, Stats


def stats(paths: Paths = None, **options: Unpack[Stats]) -> Result:
    """Statistics of each column, by file or by any other keys.

    `stats` chooses the statistics, `by` the groups, `expr` or `columns` the columns, and `where`
    the rows. `floatmill.options.Stats` has all keywords.

    >>> floatmill.stats(
    ...     "testdata/sweep", fields="L{L}_T{T}_*.dat", by="L", expr="abs(m)", stats=["mean", "sd"]
    ... )
     L  column      mean        sd
     8  abs(m)  0.504772  0.285099
    32  abs(m)  0.498122  0.368983
    [2 rows, 4 columns]
    """
    return table(Call("stats", options), paths)


def read(paths: Paths = None, **options: Unpack[Read]) -> Result:
    """The rows of all files as one table, after a `file` column.

    It has every column, times and text too, unless `columns` or `expr` chooses some.
    `floatmill.options.Read` has all keywords.

    >>> floatmill.read("testdata/loggers/pond", where="row < 2")
    file                             Date                 Time  Temp  Level
    testdata/loggers/pond/march.csv  2024-03-30T00:00:00     0     5  1.801
    testdata/loggers/pond/march.csv  2024-03-30T00:00:00  1800  5.02  1.796
    [2 rows, 5 columns]
    """
    refuse(options, "output", "format", "compression", "stack")
    takes_all = options.get("columns") is None and options.get("expr") is None
    return table(Call("map", {"all_columns": takes_all, **options}), paths)


def map(paths: Paths, output: Path, **options: Unpack[Map]) -> Report:
    """Writes the values themselves, converted or transformed, in bounded memory.

    The extension of `output` names the format. A name that ends in `/` is a directory, which gets a
    file for each input. `floatmill.options.Map` has all keywords.

    >>> floatmill.map("testdata/bearing", "scaled.npz", expr="each * 2000").files_ok
    10
    """
    if output is None:
        raise TypeError("map needs an `output`; read returns the rows instead")
    return table(Call("map", {**options, "output": output}), paths).report


def hist(paths: Paths = None, **options: Unpack[Hist]) -> Result:
    """A histogram of each column. `floatmill.options.Hist` has all keywords.

    >>> floatmill.hist("testdata/bearing", columns=1, bins=2, range=(-4, 4))
    column      low  high  count
    horizontal   -4     0   5113
    horizontal    0     4   5127
    [2 rows, 4 columns]
    """
    return table(Call("hist", options), paths)


def spectrum(paths: Paths = None, **options: Unpack[Grouping]) -> Result:
    """Power spectra as `scipy.signal.welch` takes them, averaged over each group's segments.

    `floatmill.options.Grouping` has all keywords.

    >>> floatmill.spectrum("testdata/bearing", rate=2048, segment=4, by="all")
    frequency   horizontal     vertical
            0  9.21178e-06  2.47486e-06
          512  6.58442e-05  1.42655e-05
         1024  2.50928e-05  6.87888e-06
    [3 rows, 3 columns]
    """
    return table(Call("spectrum", options), paths)


def fit(paths: Paths, model: str, **options: Unpack[Fit]) -> Result:
    """The least-squares parameters of a model, and their errors, for each file or other group.

    `start` names each parameter and its first guess. `floatmill.options.Fit` has all keywords.

    >>> start = {"a": 1, "tau": 9, "c": "last(y)"}
    >>> fits = floatmill.fit("testdata/simulation", "y ~ a * exp(-x / tau) + c", start=start)
    >>> fits["tau"].round(1)
    array([29.8, 29.2, 29.8])
    """
    return table(Call("fit", {**options, "model": model}), paths)


def merge(
    states: Paths, *, on_error: Literal["skip-file"] | None = None, **options: Unpack[Merge]
) -> Result:
    """One result from the states of a job's shards. `floatmill.options.Merge` has all keywords.

    A file that failed in its shard raises `Error`, unless `on_error` is "skip-file".

    >>> for i in range(2):
    ...     _ = floatmill.stats("testdata/bearing", by="all", shard=f"{i}/2", state=f"{i}.state")
    >>> floatmill.merge(["0.state", "1.state"])["count"]
    array([10240, 10240])
    """
    if on_error not in (None, "skip-file"):
        raise Error(
            f'on_error={on_error!r} is invalid: the shards are read, so expected "skip-file"'
        )
    call = Call("merge", options)
    call.skips_files = on_error is not None
    return table(call, states)


def inspect(paths: Paths = None, **options: Unpack[Inspect]) -> Inspection:
    """How the files will be read, grouped by layout. Bad files are described, and raise nothing.

    `floatmill.options.Inspect` has all keywords.

    >>> [group] = floatmill.inspect("testdata/bearing").groups
    >>> group.files, group.names
    (10, ['horizontal', 'vertical'])
    """
    call = Call("inspect", options)
    (text, found), ending = call.wait(call.job.inspect, path_list(paths))
    groups = [FileGroup._make((*it[:-1], [Problem._make(one) for one in it[-1]])) for it in found]
    return Inspection(groups, report_of(ending), text)


def devices(
    *, output: Path | None = None, format: str | None = None, compression: str | None = None
) -> Result:
    """The OpenCL devices, the best first. The table has no rows if there is no driver.

    >>> floatmill.devices().columns[:3]
    ['index', 'name', 'type']
    """
    result = Result(_native.devices(), empty_report())
    check_file_options({"output": output, "format": format, "compression": compression})
    if output is not None:
        result.write(output, format, compression)
    return result


def table(call: Call, paths: Paths) -> Result:
    check_file_options(call.options)
    if call.options.get("output") is not None:
        return Result(None, call.finish(call.wait(call.job.write, path_list(paths))))
    rows, ending = call.wait(call.job.table, path_list(paths))
    return Result(rows, call.finish(ending))


def check_file_options(options: Mapping[str, object]) -> None:
    for keyword in ("format", "compression"):
        if options.get("output") is None and options.get(keyword) is not None:
            raise Error(f"`{keyword}` is for a file: give `output` too")


def refuse(options: Mapping[str, object], *keywords: str) -> None:
    """Rejects the options of `map` that mean nothing to a function which returns the values."""
    for keyword in keywords:
        if keyword in options:
            raise TypeError(f"unexpected keyword argument `{keyword}`, which is for map")
