"""Writes testdata/ and the example network's weights. Run it from the repository's root."""

import math
import random
from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import product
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


def cells(rng: random.Random) -> None:
    """Battery cells that are charged and discharged six times, and fade at their own rates."""
    for cell, fade in [("A", 0.01), ("B", 0.04)]:
        rows: list[str] = []
        for cycle in range(1, 7):
            capacity = 2.5 * (1 - fade * (cycle - 1)) + rng.gauss(0, 0.003)
            for state, start, end in [("C", 3.0, 4.2), ("D", 4.1, 2.9)]:
                for step in range(1, 11):
                    volts = start + (end - start) * step / 10 + rng.gauss(0, 0.005)
                    charge = capacity * step / 10
                    rows.append(f"{len(rows) + 1}\t{cycle}\t{charge:.4f}\t{volts:.3f}\t{state}")
        head = f"Cell: {cell}\nMass: 46.5 g\n\nRec#\tCyc#\tAmp-hr\tVolts\tState\n"
        write(f"testdata/cells/cell{cell}.txt", head, rows)


def loggers(rng: random.Random) -> None:
    """Three days of half-hourly readings at two sites, with the day first in each date."""
    for site, base in [("pond", 6.0), ("well", 11.0)]:
        rows = []
        for reading in range(3 * 48):
            time = datetime(2024, 3, 30) + timedelta(minutes=30 * reading)
            temperature = base + reading / 96 - math.cos(math.tau * reading / 48)
            level = 1.8 - reading / 2000 + rng.gauss(0, 0.002)
            rows.append(f"{time:%d/%m/%Y,%H:%M:%S},{temperature:.2f},{level:.3f}")
        write(f"testdata/loggers/{site}/march.csv", "Date,Time,Temp,Level\n", rows)


def sweep(rng: random.Random) -> None:
    """A magnet that loses its order near T = 2.3, the more sharply the larger it is."""
    for size, temperature, seed in product([8, 32], [1.8, 2.1, 2.3, 2.5, 2.8], [1, 2, 3]):
        order = 0.5 - 0.45 * math.tanh((temperature - 2.3) * math.sqrt(size)) + rng.gauss(0, 0.04)
        sign = rng.choice([-1, 1])
        rows = [f"{step} {sign * order + rng.gauss(0, 0.02):.4f}" for step in range(0, 200, 10)]
        write(f"testdata/sweep/L{size}_T{temperature}_{seed}.dat", "# step m\n", rows)


def raman(rng: random.Random) -> None:
    """Spectra of two minerals, each sampled at its own wavenumbers, from high to low."""
    for (mineral, peak), sample in product([("calcite", 1086), ("gypsum", 1008)], [1, 2, 3]):
        first, spacing, gain = rng.uniform(1150, 1152), rng.uniform(1.6, 2.4), rng.uniform(1, 5)
        rows = []
        for point in range(int(204 / spacing)):
            shift = first - point * spacing
            line = 800 / (1 + ((shift - peak) / 5) ** 2)
            rows.append(f"{shift:.2f},{gain * (60 + line + rng.gauss(0, 10)):.1f}")
        write(f"testdata/raman/{mineral}/sample{sample}.csv", "shift,counts\n", rows)


if __name__ == "__main__":
    makers = [bearing, spectra, gestures, simulation, weights, cells, loggers, sweep, raman]
    for number, make in enumerate(makers):
        make(random.Random(number))
