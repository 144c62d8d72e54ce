"""Turns Python's values into the paths and the texts that the native module takes."""

import os
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import TypeAlias

from floatmill._native import sort_key
from floatmill._report import Error
from floatmill.options import Path, Paths

Items: TypeAlias = bool | tuple[str, ...] | type
Keywords: TypeAlias = tuple[tuple[str, Items], ...]

# The keywords that name files, in which `~` is the home directory.
PATH_KEYWORDS = {
    "files_from",
    "kernel",
    "output",
    "params_from",
    "plot",
    "report",
    "state",
    "trace",
}


class UnfitValueError(Exception):
    """Its argument is the type of a value that no keyword takes."""


def path_text(path: Path | bytes) -> str:
    return os.path.expanduser(os.fsdecode(path))


def path_list(paths: Paths) -> list[str]:
    """The paths in the order given, with each glob replaced by its matches."""
    if isinstance(paths, str | bytes | os.PathLike):
        return expanded(path_text(paths))
    if paths is None:
        return []
    if hasattr(paths, "read"):
        raise TypeError("only loadtxt takes a file object: give a path")
    return [found for path in paths for found in expanded(path_text(path))]


def expanded(path: str) -> list[str]:
    """A glob's matches in natural order. A name that exists is no glob, whatever is in it."""
    if not ("*" in path or "?" in path or "[" in path) or os.path.lexists(path):
        return [path]
    import glob

    matches = {os.path.normpath(match): match for match in glob.iglob(path, recursive=True)}
    if not matches:
        raise Error(f"no file matches {path!r}")
    # `**` can match a directory and also what is in it, which must not be read twice.
    outermost = (match for plain, match in matches.items() if not is_below(plain, matches))
    return sorted(outermost, key=sort_key)


def is_below(path: str, folders: Mapping[str, object]) -> bool:
    parent = os.path.dirname(path)
    return parent not in ("", path) and (parent in folders or is_below(parent, folders))


def keywords(options: Mapping[str, object]) -> Keywords:
    """Each keyword that is given, with a switch or with the text of each of its items."""
    return tuple((name, items(name, value)) for name, value in options.items() if value is not None)


def items(keyword: str, value: object) -> Items:
    """A value that does not fit gives its type, so that a mistaken keyword is named before it."""
    if isinstance(value, bool):
        return value
    try:
        if isinstance(value, Mapping):
            return tuple(definition(keyword, *item) for item in value.items())
        if isinstance(value, Iterable) and not isinstance(value, str | bytes):
            return tuple(text(keyword, item) for item in value)
        return (text(keyword, value),)
    except UnfitValueError as error:
        unfit: type = error.args[0]
        return unfit


def definition(keyword: str, name: object, value: object) -> str:
    """A pair is the two ends of a bound, of which either may be left open."""
    if not str(name).isidentifier():
        raise Error(f"a name in `{keyword}` has only letters, digits and _, unlike {name!r}")
    if isinstance(value, tuple | list):
        return f"{name}=" + ":".join("" if end is None else text(keyword, end) for end in value)
    return f"{name}={text(keyword, value)}"


def text(keyword: str, value: object) -> str:
    if isinstance(value, str | bytes | os.PathLike):
        return path_text(value) if keyword in PATH_KEYWORDS else os.fsdecode(value)
    if isinstance(value, Real) and not isinstance(value, bool):
        return str(value)
    raise UnfitValueError(type(value))
