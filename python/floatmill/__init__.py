"""Fast, exact statistics and arrays from directories of numeric text files.

Each file's layout is worked out by itself, and every number is correctly rounded.

>>> import floatmill
>>> floatmill.stats("testdata/gestures", by="dir", expr="x * 2000", stats=["count", "max"])
dir                       column    count   max
testdata/gestures/circle  x * 2000    128  4936
testdata/gestures/shake   x * 2000    128  4644
[2 rows, 4 columns]

The first argument of a function is a path, a glob, or any number of them in a list. A directory or
an archive stands for the files in it. A keyword is a long flag of the `floatmill` command, with `_`
for `-`, and takes a list where the flag repeats. `floatmill.options` describes them all.
"""

from floatmill import options
from floatmill._arrays import arrays, loadtxt, stack
from floatmill._commands import devices, fit, hist, inspect, map, merge, read, spectrum, stats
from floatmill._inspection import FileGroup, Inspection
from floatmill._native import VERSION as __version__
from floatmill._report import Error, Problem, ReadWarning, Report
from floatmill._result import Result

__all__ = [
    "Error",
    "FileGroup",
    "Inspection",
    "Problem",
    "ReadWarning",
    "Report",
    "Result",
    "__version__",
    "arrays",
    "devices",
    "fit",
    "hist",
    "inspect",
    "loadtxt",
    "map",
    "merge",
    "options",
    "read",
    "spectrum",
    "stack",
    "stats",
]

# Tracebacks and pickles then name the public place, which stays when the modules are rearranged.
for _class in (Error, FileGroup, Inspection, Problem, ReadWarning, Report, Result):
    _class.__module__ = __name__
