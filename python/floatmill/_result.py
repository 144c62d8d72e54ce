"""A result table, and the ways to hand it to other libraries."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from floatmill import _preview
from floatmill._arguments import path_text
from floatmill._native import Table
from floatmill._report import Error, Report
from floatmill.options import Path

if TYPE_CHECKING:
    import pandas  # type: ignore[import-untyped]
    import polars
    from numpy.typing import NDArray


class Result:
    """A table with the columns that the command would write.

    It has Arrow's PyCapsule interface, so `polars.DataFrame(result)`, `pyarrow.table(result)` and
    others share its buffers. A missing value is a null there.

    >>> result = floatmill.stats("testdata/gestures", by="dir", stats="count", wide=True)
    >>> len(result), result.columns
    (2, ['dir', 'ax_count', 'ay_count', 'az_count'])
    >>> result["ax_count"]
    array([128, 128])
    """

    report: Report
    """What the job read, and all of its problems."""

    def __init__(self, table: Table | None, report: Report) -> None:
        self._held = table
        self.report = report

    @property
    def _table(self) -> Table:
        if self._held is None:
            raise Error("the rows went to `output`: drop it, and use this result's write method")
        return self._held

    @property
    def columns(self) -> list[str]:
        """The names of the columns, in order."""
        return [name for name, _ in self._table.columns()]

    def __len__(self) -> int:
        return len(self._table)

    def __iter__(self) -> Iterator[str]:
        """The names of the columns, as a pandas frame gives them."""
        return iter(self.columns)

    def __contains__(self, name: object) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> NDArray[Any]:
        """A copy of one column. A missing value is NaN, NaT or `None`, and instants are in UTC."""
        if name not in self:
            raise KeyError(f"{name!r} is none of the columns {self.columns}")
        return self._table.column(self.columns.index(name))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The interface lets a table keep its own schema, whatever is requested."""
        # `read` holds its file names as string views. Polars would turn plain strings back into
        # those, which takes longer than the reading, but pyarrow cannot filter or sort them.
        caller = sys._getframe().f_back
        is_polars = caller is not None and caller.f_globals.get("__name__", "").startswith(
            "polars."
        )
        return self._table.arrow_stream(keeps_views=is_polars)

    def to_numpy(self) -> NDArray[Any]:
        """A copy of the columns of numbers, as a matrix. Text and times are left out.

        >>> floatmill.stats("testdata/bearing", stats=["rms", "crest"], wide=True).to_numpy().shape
        (10, 4)
        """
        import numpy

        table = self._table
        kinds = enumerate(kind for _, kind in table.columns())
        numbers = [table.column(index) for index, kind in kinds if kind == "number"]
        return numpy.column_stack(numbers) if numbers else numpy.empty((len(table), 0))

    def to_pandas(self) -> pandas.DataFrame:
        """A pandas frame. It is made sooner if pyarrow is installed.

        >>> frame = floatmill.stats("testdata/bearing", stats="count").to_pandas()
        >>> int(frame["count"].sum())
        20480
        """
        import pandas

        if importlib.util.find_spec("pyarrow") is not None:
            frame: pandas.DataFrame = importlib.import_module("pyarrow").table(self).to_pandas()
            return frame
        columns = self._table.columns()
        arrays = {name: self._table.column(index) for index, (name, _) in enumerate(columns)}
        frame = pandas.DataFrame(arrays, copy=False)
        for name in (name for name, kind in columns if kind == "instant"):
            frame[name] = frame[name].dt.tz_localize("UTC")
        return frame

    def to_polars(self) -> polars.DataFrame:
        """A Polars frame, which shares the numbers and times with this result.

        >>> floatmill.read("testdata/bearing").to_polars().shape
        (10240, 3)
        """
        import polars

        return polars.DataFrame(self)

    def write(self, path: Path, format: str | None = None, compression: str | None = None) -> None:
        """Writes the table, whole or not at all, as CSV, TSV, JSON Lines, Parquet or Arrow.

        The path's extension names the format, unless `format` does. `compression` is for Parquet.

        >>> floatmill.stats("testdata/bearing").write("bearing.parquet")
        """
        failure = self._table.write(path_text(path), format, compression)
        if failure is not None:
            raise Error(failure[1], failure[0], self.report)

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (None if self._held is None else self._held.encode(), self.report)

    def __repr__(self) -> str:
        if self._held is None:
            return f"[the rows of {self.report.files_ok} files went to `output`]"
        return _preview.as_text(self._held)

    def _repr_html_(self) -> str | None:
        return None if self._held is None else _preview.as_html(self._held)


def restore(encoded: tuple[bytes, list[bool]] | None, report: Report) -> Result:
    """Pickles name this function, so it must stay where it is."""
    return Result(None if encoded is None else Table(*encoded), report)
