"""The values of files as NumPy arrays, which own the buffers that the numbers were gathered in."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Protocol, Unpack

from floatmill._arguments import path_list, path_text
from floatmill._call import Call, report_of
from floatmill._commands import refuse
from floatmill._progress import ProgressBar
from floatmill._report import Error, Problem
from floatmill._result import Result
from floatmill.options import Computing, Path, Paths

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from floatmill._native import _Ending, _Problem

# A file object is copied in pieces of this many bytes or characters.
COPIED_AT_ONCE = 1 << 20


class Readable(Protocol):
    """A file object, of text or of bytes."""

    def read(self, size: int, /) -> str | bytes: ...


def array_call(options: Mapping[str, object]) -> Call:
    if options:
        refuse(options, "output", "format", "compression", "stack", "all_columns")
    return Call("map", options)


def loadtxt(
    file: Path | Readable,
    *,
    ndmin: Literal[0, 1, 2] = 0,
    unpack: bool = False,
    **options: Unpack[Computing],
) -> NDArray[Any]:
    """The numbers of one file, shaped as `numpy.loadtxt` shapes them. A missing value is NaN.

    The delimiter, header and comments are detected, and columns of times and text are left out.
    `ndmin` and `unpack` are NumPy's. `floatmill.options.Computing` has the other keywords.

    >>> floatmill.loadtxt("testdata/bearing/day1.csv").shape
    (1024, 2)
    >>> import io
    >>> floatmill.loadtxt(io.StringIO("t;volts\\n0;1,5\\n1;2,25\\n"), columns="volts")
    array([1.5 , 2.25])
    """
    if ndmin not in (0, 1, 2):
        raise Error(f"ndmin={ndmin!r} is invalid: expected 0, 1 or 2")
    if isinstance(file, str | bytes | os.PathLike):
        call = array_call(options)
        array, ending = call.wait(call.job.array, path_text(file))
    elif hasattr(file, "read"):
        # Text has been decoded already.
        call = array_call({**options, "encoding": None} if file.read(0) == "" else options)
        array, ending = load_copy(call, file)
    else:
        raise TypeError(f"loadtxt takes a path or a file object, and not {type(file).__name__}")
    call.finish(ending)
    if array is None:
        raise Error("the file was left out, so there is no array", "files", report_of(ending))
    if ndmin < 2:
        array = array.squeeze() if array.size else array.reshape(0)
    if array.ndim < ndmin:
        array = array.reshape(1)
    return array.T if unpack else array


def load_copy(call: Call, file: Readable) -> tuple[NDArray[Any] | None, _Ending]:
    """Reads a temporary copy, so that no worker has to call Python. Problems name the original."""
    import tempfile

    with tempfile.NamedTemporaryFile() as copy:
        while piece := file.read(COPIED_AT_ONCE):
            copy.write(piece.encode(errors="surrogateescape") if isinstance(piece, str) else piece)
        copy.flush()
        array, ending = call.wait(call.job.array, copy.name)
    return array, renamed_ending(ending, copy.name, str(getattr(file, "name", None) or "<file>"))


def renamed(problems: Iterable[_Problem], old: str, new: str) -> list[Problem]:
    """The problems with `new` in place of `old`, which starts the path that was read."""
    return [
        it._replace(file=it.file and it.file.replace(old, new), text=it.text.replace(old, new))
        for it in map(Problem._make, problems)
    ]


def renamed_ending(ending: _Ending, old: str, new: str) -> _Ending:
    counts, devices, problems, failure, profile = ending
    failure = failure and (failure[0], failure[1].replace(old, new))
    return counts, devices, [*renamed(problems, old, new)], failure, profile


def arrays(
    paths: Paths = None, **options: Unpack[Computing]
) -> Generator[tuple[str, NDArray[Any]], None, None]:
    """Yields each file's path and its numbers, as rows by columns, in the order of the files.

    Workers read a few megabytes ahead, and stop when the iterator is closed or dropped. Each array
    has its own file's columns, in their order. `segment` gives each array a first axis of segments.
    A bad file raises `Error` when its turn comes. `floatmill.options.Computing` has all keywords.

    >>> for path, array in floatmill.arrays("testdata/gestures/shake"):
    ...     print(path, array.shape)
    testdata/gestures/shake/trial1.csv (64, 3)
    testdata/gestures/shake/trial2.csv (64, 3)
    """
    call = array_call({**options, "on_error": options.get("on_error") or "stop"})
    # The caller may change its directory while files are still to be read, so paths are made
    # absolute. The added prefix ends in `/./`, so that only it is taken off the results again.
    here = os.path.join(os.getcwd(), ".", "")
    anchored = [path if path == "-" else os.path.join(here, path) for path in path_list(paths)]
    return stream(call, anchored, here)


def stream(
    call: Call, paths: list[str], here: str
) -> Generator[tuple[str, NDArray[Any]], None, None]:
    job = call.job.arrays(paths)
    # A bar would be in the way of whatever the loop prints.
    tick = ProgressBar(is_wanted=False).update
    try:
        while files := job.receive(tick):
            # Taking them out one by one frees each array as soon as the caller has done with it.
            files.reverse()
            while files:
                path, array, problems = files.pop()
                if problems:
                    call.warn(renamed(problems, here, ""))
                yield path.removeprefix(here), array
    finally:
        ending = job.stop()
    if ending is not None:
        call.finish(renamed_ending(ending, here, ""))


def stack(paths: Paths = None, **options: Unpack[Computing]) -> tuple[NDArray[Any], Result]:
    """One array of items by rows by columns, and a table with the keys of each item.

    An item is a segment if `segment` is given. Otherwise it is a file, and all must be of one
    length. The keys are the file, its `fields` and the segment's first row.
    `floatmill.options.Computing` has all keywords.

    >>> windows, index = floatmill.stack("testdata/gestures", segment=32, step=16)
    >>> windows.shape, index.columns
    ((12, 32, 3), ['file', 'segment'])
    """
    call = array_call(options)
    (array, index), ending = call.wait(call.job.stack, path_list(paths))
    report = call.finish(ending)
    assert array is not None, "a job that did not fail has a result"
    return array, Result(index, report)
