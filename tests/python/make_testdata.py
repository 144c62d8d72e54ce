"""Writes testdata/ and the example network's weights. Run it from the repository's root."""

import math
import random
from collections.abc import Iterable
from pathlib import Path

RATE = 2048
SHAFT_HZ = 30
RESONANCE_HZ = 600


def write(path: str, head: str, rows: Iterable[str]) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(head + "".join(row + "\n" for row in rows))


def bearing(rng: random.Random) -> None:
    """Half a second of vibration a day. From day 6 a defect rings the housing, ever harder."""
    for day in range(1, 11):
        defect = max(0, day - 5) * 0.9
        rows = []
        for sample in range(RATE // 2):
            angle = math.tau * SHAFT_HZ * sample / RATE
            since = sample % 128
            ring = defect * math.exp(-since / 5) * math.sin(math.tau * RESONANCE_HZ * since / RATE)
            horizontal = 0.4 * math.sin(angle) + ring + rng.gauss(0, 0.1)
            vertical = 0.3 * math.cos(angle) + ring / 3 + rng.gauss(0, 0.1)
            rows.append(f"{horizontal:.3f},{vertical:.3f}")
        write(f"testdata/bearing/day{day}.csv", "horizontal,vertical\n", rows)


def spectra(rng: random.Random) -> None:
    """Noisy scans of one emission line at 532 nm."""
    for scan in range(1, 6):
        rows = []
        for wavelength in range(450, 651):
            line = 900 * math.exp(-(((wavelength - 532) / 9) ** 2))
            rows.append(f"{wavelength}\t{100 + line + rng.gauss(0, 12):.1f}")
        head = f"Scan: {scan}\nExposure: 20 ms\n\nwavelength\tcounts\n"
        write(f"testdata/spectra/scan{scan}.txt", head, rows)


def gestures(rng: random.Random) -> None:
    """Accelerations of equal length, in a folder for each class."""
    for gesture, turns in [("circle", 1), ("shake", 6)]:
        for trial in range(1, 3):
            rows = []
            for step in range(64):
                angle = math.tau * turns * step / 64
                axes = [2 * math.cos(angle), 2 * math.sin(angle), 9.81]
                rows.append(",".join(f"{axis + rng.gauss(0, 0.2):.3f}" for axis in axes))
            write(f"testdata/gestures/{gesture}/trial{trial}.csv", "ax,ay,az\n", rows)


def simulation(rng: random.Random) -> None:
    """Runs that relax to an energy of -4200 and a temperature of 300."""
    for seed in range(1, 4):
        rows = []
        for step in range(500):
            excess = math.exp(-step / 15)
            energy = -4200 + 600 * excess + rng.gauss(0, 8)
            temperature = 300 - 120 * excess + rng.gauss(0, 2)
            rows.append(f"{step * 2:8.1f} {energy:14.6e} {temperature:9.3f}")
        write(f"testdata/simulation/seed{seed}.dat", "# time energy temperature\n", rows)


def weights(rng: random.Random) -> None:
    """Untrained weights, in the layout that score.cl describes."""
    rows = [" ".join(f"{rng.gauss(0, 0.3):.4f}" for _ in range(n)) for n in [5] * 8 + [1]]
    write("examples/kernels/weights.txt", "", rows)


if __name__ == "__main__":
    for number, make in enumerate([bearing, spectra, gestures, simulation, weights]):
        make(random.Random(number))
