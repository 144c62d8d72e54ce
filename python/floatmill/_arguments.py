"""Turns Python's values into the paths and the texts that the native module takes."""

import os
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import TypeAlias

from floatmill._native import sort_key
from floatmill._report import Error
from floatmill.options import Paths

Keywords: TypeAlias = tuple[tuple[str, bool | tuple[str, ...]], ...]


def path_list(paths: Paths) -> list[str]:
    """The paths in the order given, with each glob replaced by its matches."""
    if isinstance(paths, str | bytes | os.PathLike):
        return expanded(os.fsdecode(paths))
    if paths is None:
        return []
    if hasattr(paths, "read"):
        raise TypeError("only loadtxt takes a file object: give a path")
    return [found for path in paths for found in expanded(os.fsdecode(path))]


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


def items(keyword: str, value: object) -> bool | tuple[str, ...]:
    if isinstance(value, bool):
        return value
    if isinstance(value, Mapping):
        return tuple(f"{name}={definition(keyword, item)}" for name, item in value.items())
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return tuple(text(keyword, item) for item in value)
    return (text(keyword, value),)


def definition(keyword: str, value: object) -> str:
    """A pair is the two ends of a bound, of which either may be left open."""
    if isinstance(value, tuple | list):
        return ":".join("" if end is None else text(keyword, end) for end in value)
    return text(keyword, value)


def text(keyword: str, value: object) -> str:
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Real) and not isinstance(value, bool):
        return str(value)
    raise TypeError(f"`{keyword}` takes text, numbers or paths, and not {type(value).__name__}")
