"""Decimal strings with known bits, from nigeltao/parse-number-fxx-test-data.

They are not part of this repository. FLOATMILL_CORPUS names the folder that holds float-vectors/.
"""

import json
import os
from pathlib import Path

import pytest

BESIDE_THE_CHECKOUT = Path(__file__).resolve().parents[3] / "shared/corpus"
VECTORS = Path(os.environ.get("FLOATMILL_CORPUS", BESIDE_THE_CHECKOUT)) / "float-vectors"
# One hard number sends its whole block back to the host, so short files leave the device more.
ROWS_A_FILE = 8


@pytest.mark.skipif(not VECTORS.is_dir(), reason=f"{VECTORS} does not exist")
@pytest.mark.parametrize(("precision", "field"), [("f32", 1), ("f64", 2)])
def test_every_string_has_its_stated_bits(engine, precision, field):
    paths = sorted(VECTORS.glob("*.txt"))
    vectors = [line.split() for path in paths for line in path.read_text().splitlines()]
    assert vectors
    for start in range(0, len(vectors), ROWS_A_FILE):
        strings = [vector[3] + "\n" for vector in vectors[start : start + ROWS_A_FILE]]
        engine.write(f"d/{start}", "".join(strings))
    # Some of the values look like marks for missing data, and draw a warning.
    values = engine.array(f"map d --precision {precision} --report report.json -q")
    bits = values.view(f"u{values.itemsize}").tolist()
    pairs = zip(vectors, bits, strict=True)
    assert [vector[3] for vector, found in pairs if found != int(vector[field], 16)] == []
    if "--parse device" in engine.flags:
        report = json.loads((engine.folder / "report.json").read_text())
        assert report["rows"]["parsed_on_device"] > len(vectors) / 2
