#!/usr/bin/env python3
"""Generates workloads without timing anything, and prints their directories."""

import argparse
from pathlib import Path

from harness.workloads import WORKLOADS, ensure

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="+", choices=WORKLOADS)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--scale", type=float, default=1.0, metavar="F")
    args = parser.parse_args()
    for name in args.workloads:
        print(ensure(args.data.resolve(), WORKLOADS[name].scaled(args.scale)))
