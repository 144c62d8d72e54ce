"""Files as instruments write them, and the layouts that have been slow to read.

A shape turns a row's number and some random values into its text. It also says how a peer reads
that text.
"""

import math
import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from harness import workloads

Draw = Callable[[], float]
"""Gives a value between -100 and 100."""

# Each file is a copy of one of these, since Python is slow to write them all.
DISTINCT_BYTES = 4 << 20
START = datetime(2024, 3, 1)


@dataclass(frozen=True)
class Shape:
    row: Callable[[int, Draw], str]
    """With its line end."""
    rows: int = 10_000
    head: str = ""
    separator: str = ","
    """A blank stands for any run of them."""
    texts: tuple[int, ...] = ()
    """The fields that hold no numbers."""
    decimal_comma: bool = False
    width: int = 0
    """The width of a field, where blanks align the columns."""
    flags: tuple[str, ...] = ()

    def numbers(self, line: str) -> list[float]:
        """The values of one line, by a reading that shares nothing with floatmill's."""
        line = re.sub(r'"[^"]*"', lambda quoted: quoted[0][1:-1].replace(",", ""), line)
        line = line.partition("#")[0].replace("(", " ").replace(")", " ").strip("\r\n")
        if self.width:
            cells = [line[at : at + self.width] for at in range(0, len(line), self.width)]
        else:
            cells = line.split(self.separator.strip(" ") or None)
        kept = (cell for field, cell in enumerate(cells) if field not in self.texts)
        mark = "." if self.decimal_comma else ""
        return [float(cell.replace(",", mark)) if cell else math.nan for cell in kept]


def stamp(row: int, pattern: str = "%Y-%m-%d %H:%M:%S") -> str:
    return (START + timedelta(seconds=row)).strftime(pattern)


def readings(draw: Draw, separator: str = ",") -> str:
    return separator.join((f"{draw():.3f}", f"{draw():.2f}", f"{draw():.4f}", f"{draw():.0f}"))


def several(count: int, spell: Callable[[float], str], draw: Draw, separator: str = ",") -> str:
    return separator.join(spell(draw()) for _ in range(count))


def sometimes(word: str, draw: Draw) -> str:
    """Four values, of which a tenth are this word."""
    return several(4, lambda value: word if draw() > 80 else f"{value:.3f}", draw)


def european(row: int, draw: Draw) -> str:
    return f"{stamp(row, '%d.%m.%Y;%H:%M:%S')};{readings(draw, ';').replace('.', ',')}\r\n"


def labelled(row: int, draw: Draw) -> str:
    state = ("charge", "rest", "discharge")[row // 334 % 3]
    return f"{row // 1000},{state},{several(4, '{:.5f}'.format, draw)}\n"


def vectors(row: int, draw: Draw) -> str:
    return f"{row / 1000:g}\t(({several(3, '{:.6e}'.format, draw, ' ')}) ({draw():.6e} 0 0))\n"


def pixels(_: int, draw: Draw) -> str:
    return (
        several(784, lambda value: f"{abs(value) * 2.55:.0f}" if draw() > 60 else "0", draw) + "\n"
    )


def aligned(row: int, draw: Draw) -> str:
    return f"{row:16}{draw():16.7E}{draw() * 1e-9:16.7E}{draw() * 1e12:16.7E}{draw():16.7E}\n"


def plain(count: int, spell: str = "{:.6f}", end: str = "\n") -> Callable[[int, Draw], str]:
    return lambda _, draw: several(count, spell.format, draw) + end


def blanks(count: int, spell: str, end: str = "\n") -> Callable[[int, Draw], str]:
    return lambda _, draw: several(count, spell.format, draw, " ") + end


NAMES = "time,a,b,c,d\n"
SETTINGS = "".join(f"Setting {number}: {number}.5\n" for number in range(30)) + "Begin Data\n"

SHAPES = {
    "logger": Shape(lambda row, draw: f"{stamp(row)},{readings(draw)}\n", head=NAMES, texts=(0,)),
    "quoted": Shape(
        lambda row, draw: f'"{stamp(row)}",{readings(draw)}\r\n',
        head='"time","a","b","c","d"\r\n',
        texts=(0,),
    ),
    "european": Shape(
        european, head="Datum;Zeit;a;b;c;d\r\n", separator=";", texts=(0, 1), decimal_comma=True
    ),
    "gaps": Shape(
        lambda row, draw: f"{stamp(row)},{sometimes('', draw)}\n", head=NAMES, texts=(0,)
    ),
    "labels": Shape(labelled, head="cycle,state,a,b,c,d\n", texts=(1,)),
    "foam": Shape(vectors, separator=" "),
    "preamble": Shape(
        lambda row, draw: f"{200 + row * 0.37:.2f}\t{draw():.3f}\n", 2048, SETTINGS, "\t"
    ),
    "pixels": Shape(pixels, 500),
    "onerow": Shape(blanks(5000, "{:.5f}"), 1, separator=" ", flags=("--by=all",)),
    "repr": Shape(plain(4, "{:.17g}")),
    "fortran": Shape(aligned, separator=" ", width=16),
}

CLIFFS = {
    "plain": Shape(plain(4)),
    **{f"{count} columns": Shape(plain(count), 400_000 // count) for count in (1000, 5000, 20_000)},
    "all quoted": Shape(plain(4, '"{:.6f}"')),
    "thousands": Shape(
        lambda _, draw: several(4, lambda value: f"{value * 1e4:,.2f}", draw, "\t") + "\n",
        separator="\t",
    ),
    "comma in a label": Shape(
        lambda row, draw: f'"Site {row // 99}, north",{several(4, "{:.6f}".format, draw)}\n',
        head="site,a,b,c,d\n",
        texts=(0,),
    ),
    "comments": Shape(blanks(4, "{:.6f}", " # checked\n"), separator=" "),
    "--flat": Shape(blanks(4, "{:.6f}"), separator=" ", flags=("--flat",)),
    "--widths": Shape(aligned, width=16, flags=("--widths=16,16,16,16,16",)),
    "CR CR LF": Shape(plain(4, end="\r\r\n")),
    "10% inf": Shape(lambda _, draw: sometimes("inf", draw) + "\n"),
    "10% NaN": Shape(lambda _, draw: sometimes("NaN", draw) + "\n", head="a,b,c,d\n"),
}


def texts(shape: Shape) -> list[str]:
    """The rows of each distinct file."""
    rng, found, size = random.Random(1), list[str](), 0
    while size < DISTINCT_BYTES:
        rows = range(len(found) * shape.rows, (len(found) + 1) * shape.rows)
        found.append("".join(shape.row(row, lambda: rng.uniform(-100, 100)) for row in rows))
        size += len(found[-1])
    return found


def ensure(data: Path, name: str, shape: Shape, size: int) -> Path:
    """A directory of about `size` bytes in this shape."""

    def fill(directory: Path) -> None:
        distinct = [(shape.head + text).encode() for text in texts(shape)]
        for number in range(max(2, size // len(distinct[0]))):
            (directory / f"{number:06}.txt").write_bytes(distinct[number % len(distinct)])

    return workloads.fill_once(data / f"shape-{re.sub(r'[^a-zA-Z0-9]+', '_', name)}-{size}", fill)
