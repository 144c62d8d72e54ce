"""`nist.py FLOATMILL [FLAG ...]`: fits NIST's 27 nonlinear regression problems from both starts.

The files are those of the Statistical Reference Datasets, in the folder `nist-nonlinear` of the
corpus. The check is skipped where that does not exist.
"""

import csv
import math
import os
import re
import subprocess
import sys
from pathlib import Path

PROBLEMS = 27
# MINPACK, with exact derivatives and tight tolerances, solves this many of the 54.
LEAST_SOLVED = 53
VALUE_DIGITS = 5
ERROR_DIGITS = 3
# Its residuals are at the rounding level of doubles, and its errors are made of them.
ERRORS_EXCUSED = "Lanczos1"
LINES_ABOVE_DATA = 60


def model_of(text: str) -> str:
    """The model, with the files' Fortran and their names for the columns put into our language."""
    found = re.search(r"^ +(y|log\[y\]) += (.*?)\+ +e\s*$", text, re.DOTALL | re.MULTILINE)
    assert found, "the file has no model"
    model = " ".join(f"{found[1]} ~ {found[2]}".split())
    model = model.replace("[", "(").replace("]", ")").replace("arctan", "atan")
    columns = {"y": "c1", "x": "c2", "x1": "c2", "x2": "c3"}
    return re.sub(r"\b(y|x[12]?)\b", lambda name: columns[name[0]], model)


def digits(found: str, certified: str) -> float:
    error = abs(float(found or "inf") / float(certified) - 1)
    return -math.log10(max(error, 1e-11))


def is_solved(command: list[str], path: Path, start: int) -> bool:
    text = path.read_text()
    # Each has a name, two starts, the certified value and its standard error.
    parameters = re.findall(r"^ +(b\d+) = +(\S+) +(\S+) +(\S+) +(\S+)", text, re.MULTILINE)
    job = [str(path), f"--skip-rows={LINES_ABOVE_DATA}", f"--model={model_of(text)}"]
    job += [f"--start={row[0]}={row[start]}" for row in parameters]
    done = subprocess.run(command + job, stdout=subprocess.PIPE, text=True, check=True)
    [fit] = csv.DictReader(done.stdout.splitlines())
    values = min(digits(fit[row[0]], row[3]) for row in parameters)
    errors = min(digits(fit[f"{row[0]}_se"], row[4]) for row in parameters)
    has_errors = errors >= ERROR_DIGITS or path.stem == ERRORS_EXCUSED
    solved = fit["converged"] == "1" and values >= VALUE_DIGITS and has_errors
    print(
        f"{path.stem:9} start {start}: {values:4.1f} digits, errors {errors:4.1f}, "
        f"{fit['iterations']:>4} iterations{'' if solved else '  NOT SOLVED'}"
    )
    return solved


def main() -> None:
    folder = Path(os.environ.get("FLOATMILL_CORPUS", "../shared/corpus")) / "nist-nonlinear"
    if not folder.is_dir():
        print(f"skipped: {folder} does not exist")
        return
    files = sorted(folder.glob("*.dat"))
    if len(files) != PROBLEMS:
        sys.exit(f"{folder} has {len(files)} problems, not {PROBLEMS}")
    command = [sys.argv[1], "fit", *sys.argv[2:]]
    solved = sum(is_solved(command, path, start) for path in files for start in (1, 2))
    print(f"solved {solved} of {2 * PROBLEMS}")
    if solved < LEAST_SOLVED:
        sys.exit(f"fewer than {LEAST_SOLVED} were solved")


if __name__ == "__main__":
    main()
