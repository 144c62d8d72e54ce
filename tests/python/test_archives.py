"""Archives that Python's own libraries write give what the folder does."""

import tarfile
import zipfile

import numpy as np
import pytest

JOB = "stats -s count,mean,sd,last"
NAMES = ["day1/r2.csv", "day1/r10.csv", "long" * 40 + "/µ.csv"]


def write_folder(mill):
    """Gives the result for the folder."""
    rng = np.random.default_rng(1)
    for name, rows in zip(NAMES, [3, 20_000, 50], strict=True):
        mill.save(f"folder/{name}", x=rng.normal(size=rows))
    return mill.run(f"{JOB} folder")


@pytest.mark.parametrize("zip64", [False, True])
@pytest.mark.parametrize(
    "method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]
)
def test_zip(mill, method, zip64):
    expected = write_folder(mill)
    with zipfile.ZipFile(mill.folder / "a.zip", "w", method) as archive:
        for name in reversed(NAMES):
            with archive.open(name, "w", force_zip64=zip64) as member:
                member.write((mill.folder / "folder" / name).read_bytes())
    assert mill.run(f"{JOB} a.zip") == expected.replace(b"folder", b"a.zip")


def test_zip_of_more_members_than_its_plain_form_can_count(mill):
    with zipfile.ZipFile(mill.folder / "a.zip", "w") as archive:
        for number in range(66_000):
            archive.writestr(str(number), "1\n")
    assert mill.rows("stats a.zip --by all -s count")[0]["count"] == "66000"


@pytest.mark.parametrize("form", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
@pytest.mark.parametrize("compression", ["", "gz", "bz2", "xz"])
def test_tar(mill, compression, form):
    expected = write_folder(mill)
    path = f"a.tar.{compression}".rstrip(".")
    with tarfile.open(mill.folder / path, f"w:{compression}", format=form) as archive:
        for name in NAMES:
            archive.add(mill.folder / "folder" / name, name)
    assert mill.run(f"{JOB} {path}") == expected.replace(b"folder", path.encode())
