"""A line that appears when a build has taken a second, and goes when it ends."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar, copy_context

DELAY_SECONDS = 1.0
_REFRESH_SECONDS = 0.5
is_shown = ContextVar("is_shown", default=True)

Line = Callable[[str], None]
"""Shows a text in place of the last. An empty one removes the line."""


def terminal_line() -> Line:
    def show(text: str) -> None:
        if sys.stderr and sys.stderr.isatty():
            print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)

    return show


class Progress:
    open_line: Callable[[], Line] = terminal_line
    """Creates the line. The IPython extension replaces this with one that writes to the cell."""

    def __init__(self, describe: Callable[[], str]) -> None:
        self._describe = describe
        self._start = time.monotonic()
        self._finished = threading.Event()
        # A thread updates the line, since a single pass may take long. It runs in a copy of our context, which is how a
        # kernel knows which cell the output belongs to.
        self._thread = threading.Thread(target=copy_context().run, args=(self._show,), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._finished.set()
        self._thread.join()

    def _show(self) -> None:
        if not is_shown.get() or self._finished.wait(DELAY_SECONDS):
            return
        line = Progress.open_line()
        while True:
            line(f"adnb: {self._describe()} ({time.monotonic() - self._start:.0f} s)")
            if self._finished.wait(_REFRESH_SECONDS):
                break
        line("")
