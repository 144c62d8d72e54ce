"""A bar for a long job, on a terminal or in a notebook. It goes away when the job ends."""

import math
import sys
import threading
import time
from typing import Any

# A job that is shorter than this many seconds shows no bar.
DELAY = 0.3
# Each update of a notebook is a message to the browser.
INTERVAL = 0.2
BAR_WIDTH = 24


class ProgressBar:
    """The native module calls `update` now and then, on the thread that waits for the job."""

    def __init__(self, is_wanted: bool) -> None:
        self.due = time.monotonic() + DELAY if is_wanted else math.inf
        self.display: Any = None
        self.is_on_terminal = False

    def update(self, share: float, files_done: int, files: int, seconds_left: float) -> None:
        # The bars of several threads would overwrite each other.
        if time.monotonic() < self.due or threading.current_thread() is not threading.main_thread():
            return
        self.due = time.monotonic() + INTERVAL
        label = f"{files_done}/{files} files  {math.ceil(seconds_left)} s left"
        if is_notebook():
            self.show_html(f'<progress value="{share:.3f}"></progress> {label}')
        elif sys.stderr is not None and sys.stderr.isatty():
            self.is_on_terminal = True
            bar = ("#" * round(share * BAR_WIDTH)).ljust(BAR_WIDTH, "-")
            print(f"\r{bar}  {label}\x1b[K", end="", file=sys.stderr, flush=True)

    def show_html(self, html: str) -> None:
        bundle = {"text/html": html, "text/plain": ""}
        if self.display is None:
            self.display = sys.modules["IPython.display"].display(bundle, raw=True, display_id=True)
        else:
            self.display.update(bundle, raw=True)

    def clear(self) -> None:
        if self.display is not None:
            self.show_html("")
        if self.is_on_terminal:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def is_notebook() -> bool:
    """A notebook has imported IPython already, so there is no need to try."""
    if "IPython.display" not in sys.modules:
        return False
    return hasattr(sys.modules["IPython"].get_ipython(), "kernel")
