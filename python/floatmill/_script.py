"""The `floatmill` command, as pip installs it."""

import signal
import sys

from floatmill._native import run_command


def main() -> None:
    # Python's handler only sets a flag, which nothing would read before the process ends.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    run_command(sys.argv)
