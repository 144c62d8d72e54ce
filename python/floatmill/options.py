"""The keywords that floatmill's functions take, as types for editors and type checkers.

A keyword is a long flag of the `floatmill` command, and `floatmill stats --help` says more of each.
A value may always be the text that the flag would take. `None` leaves an option at its default.
"""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Literal, TypeAlias, TypedDict

Path: TypeAlias = str | PathLike[str]
Paths: TypeAlias = Path | Iterable[Path] | None
"""Files, directories, archives and globs. It is `None` only beside `files_from`."""
Texts: TypeAlias = str | Iterable[str] | None
Items: TypeAlias = str | float | Iterable[str | float] | None
Definitions: TypeAlias = Texts | Mapping[str, str | float]
"""Texts of the form `NAME=VALUE`, or a mapping from names to values."""


class Reporting(TypedDict, total=False):
    """What any job says about itself."""

    report: Path | None
    """Write counts, times and every problem as JSON."""
    trace: Path | None
    """Write a timeline that Perfetto opens."""
    profile: bool | None
    """Print where the time went."""
    quiet: bool | None
    """Show no progress, and issue no warnings."""


class Reading(Reporting, total=False):
    """Which files are read, and how. Each option of their layout overrides detection."""

    include: Texts
    """Read only the files that match these globs."""
    exclude: Texts
    """Leave out the files and directories that match."""
    files_from: Path | None
    """Read the paths that this file lists."""
    hidden: bool | None
    """Also read what has a name that starts with a dot."""
    follow_links: bool | None
    """Follow symbolic links met in directories."""
    archives: bool | None
    """Also read inside the archives met in directories."""
    delimiter: str | None
    """One character, "tab" or "blank"."""
    decimal_comma: bool | None
    """Numbers are written 1,5. `False` is `decimal_point=True`."""
    decimal_point: bool | None
    """Numbers are written 1.5."""
    skip_rows: int | None
    """Pass over this many lines at the start."""
    skip_footer: int | None
    """Pass over this many lines at the end."""
    header: bool | None
    """The first row holds names, even if they are numbers. `False` is `no_header=True`."""
    no_header: bool | None
    """No row holds names."""
    comment: Texts
    """What starts a comment."""
    missing: Items
    """Texts or numbers that stand for a missing value."""
    no_auto_missing: bool | None
    """Read a missing value that a file declares as a number."""
    keep_empty_columns: bool | None
    """Read a column with no name and nothing in it as missing values."""
    widths: int | str | Iterable[int] | None
    """Fields have these fixed widths."""
    flat: bool | None
    """Read all numbers as one column."""
    pad: bool | None
    """Short rows end in missing values."""
    row_length: int | None
    """Read all numbers in order, this many to a row."""
    table: int | Literal["last", "all"] | None
    """Which table to read of a file that has several, from 1."""
    encoding: str | None
    """The encoding of files that have no byte order mark."""
    date_order: Literal["dmy", "mdy", "ymd"] | None
    """The order in dates such as 01/02/2024, where the file does not show it."""
    time_format: Texts
    """How times are written, as strftime patterns."""
    on_error: Literal["skip-file", "skip-line", "stop"] | None
    """Skip bad files or bad lines with a warning, or raise at the first bad file."""
    threads: int | None
    """How many workers there are. The default is one for each core."""
    batch_size: int | str | None
    """The most text that a worker or a device takes at a time, such as "8M"."""
    io: Literal["auto", "read", "mmap"] | None
    """How files are read. Any but "read", the default, installs a handler for SIGBUS."""
    memory: int | str | None
    """Memory for the job's work, such as "2G". A result that is returned comes on top."""


class Computing(Reading, total=False):
    """What is computed from the rows, and where."""

    expr: Definitions
    """Result columns, such as "x * 2000" or {"power": "volts * amps"}."""
    columns: int | str | Iterable[int | str] | None
    """The columns to use, by name or by position from 1."""
    where: str | None
    """Keep only the rows where this holds."""
    fields: str | None
    """Names for parts of each path, as in "T{T}/{site:text}_*.csv"."""
    axis: str | None
    """What slopes and integrals measure against, and a grid lies along."""
    grid: float | str | None
    """Resample each file onto the multiples of this step, such as 0.1 or "10s"."""
    segment: int | None
    """Cut each file's kept rows into runs of this many."""
    step: int | None
    """Start a segment every so many rows."""
    rate: float | None
    """Samples a second, for spectra."""
    window: Literal["none", "hann", "hamming", "blackman"] | None
    """The window for spectra."""
    param: Definitions
    """Values for expressions or the kernel, such as {"gain": 2.5}."""
    params_from: Path | None
    """Take values for expressions from the one row of a fit's results."""
    kernel: Path | None
    """Pass the columns through the OpenCL kernel in this file."""
    precision: Literal["f64", "f32"] | None
    """The type that numbers are parsed to and computed in."""
    fast_math: bool | None
    """Let the device use its own, less exact functions."""
    engine: Literal["auto", "cpu", "opencl"] | None
    """Where to compute. The results are the same bits."""
    device: int | str | None
    """Which of `floatmill.devices()` to use: an index, part of a name, or "all"."""
    parse: Literal["auto", "host", "device"] | None
    """Where text is parsed when a device computes."""
    transfer: Literal["auto", "pinned", "pageable", "zero-copy", "svm"] | None
    """How data reaches the device."""
    work_group: int | None
    """Work-items in a group."""
    state: Path | None
    """Keep each file's result here, so that the next run reads only new and changed files."""
    settle: float | str | None
    """Leave files modified within this time, such as "30s", for the next run."""
    shard: str | None
    """Take only share "I/N" of the files."""


class Writing(TypedDict, total=False):
    """Where a table goes instead of being returned."""

    output: Path | None
    """Write the rows here, in the format that the extension names."""
    format: str | None
    """The format of `output`, whatever its extension."""
    compression: Literal["none", "snappy", "zstd"] | None
    """How Parquet is compressed. The default is "snappy"."""


class Plotting(Writing, total=False):
    """The options of a table that can also be drawn."""

    plot: Path | None
    """Draw the result in this SVG file."""
    log: Literal["x", "y", "xy"] | None
    """Which axes of the plot are logarithmic."""


class Grouping(Computing, Plotting, total=False):
    """The options of `spectrum`, which the other commands with groups share."""

    by: Texts
    """The keys of the groups: "file", "dir", "row", "segment", "axis" or expressions; or "all"."""


class Stats(Grouping, total=False):
    """The options of `stats`."""

    stats: Texts
    """Statistics such as "mean", "sd", "median", "p99" or "slope"."""
    across: Texts
    """Take the statistics of each file in a group, and then these of the results."""
    wide: bool | None
    """One row for each group, with a column for each column and statistic."""


class Hist(Grouping, total=False):
    """The options of `hist`."""

    bins: int | None
    """How many equal bins."""
    range: Sequence[float] | str | None
    """The outer edges. The default is each column's extremes, which takes a second pass."""


class Fit(Grouping, total=False):
    """The options of `fit`."""

    start: Definitions
    """Each parameter and its first guess, such as {"a": "max(y)", "tau": 1}."""
    sigma: str | None
    """Each row's uncertainty, by which its residual is divided."""
    bound: Texts | Mapping[str, str | tuple[float | None, float | None]]
    """Limits on parameters, such as {"tau": (0, None)}."""
    max_iterations: int | None
    """The most steps that one fit may try."""


class Read(Computing, total=False):
    """The options of `read`."""

    all_columns: bool | None
    """Take the columns of times and text too."""


class Map(Read, total=False):
    """The options of `map`."""

    stack: bool | None
    """Give files of equal length a first axis in one .npy."""
    format: str | None
    """The format of the output, whatever its extension."""
    compression: Literal["none", "snappy", "zstd"] | None
    """How Parquet is compressed. The default is "snappy"."""


class Merge(Reporting, Plotting, total=False):
    """The options of `merge`."""

    wide: bool | None
    """For statistics: one row for each group, with a column for each column and statistic."""


class Inspect(Reading, total=False):
    """The options of `inspect`."""

    why: bool | None
    """Name the rule behind each decision."""
