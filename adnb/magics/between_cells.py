"""Makes the builds that no call waits for while the user reads a cell's output. The next cell waits for them."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from adnb.incremental import progress
from adnb.incremental.revision import Revision
from adnb.incremental.workspace import build_lock
from adnb.magics.progress_line import is_watched

_PAUSE_SECONDS = 0.3
"""A build holds the GIL, so the kernel is first left to send the cell's figures and its reply."""


def install(shell: Any) -> None:
    backlog = _Backlog(shell)
    shell.events.register("pre_execute", backlog.finish)
    shell.events.register("post_execute", backlog.start)
    Revision.defer = backlog.take


class _Backlog:
    def __init__(self, shell: Any) -> None:
        self._shell, self._process = shell, os.getpid()
        self._builds: list[Callable[[], None]] = []
        self._is_in_cell = False
        self._thread: threading.Thread | None = None
        self._is_awaited = threading.Event()

    def take(self, build: Callable[[], None]) -> bool:
        """A tool that runs a notebook may kill the kernel after its last cell, so nothing is put off there."""
        if is_taken := self._is_in_cell and os.getpid() == self._process and is_watched(self._shell):
            self._builds.append(build)
        return is_taken

    def start(self) -> None:
        with build_lock():
            builds, self._builds, self._is_in_cell = self._builds, [], False
        if builds:
            self._is_awaited.clear()
            self._thread = threading.Thread(target=self._work, args=(builds,), name="adnb build")
            self._thread.start()

    def finish(self) -> None:
        self._is_awaited.set()
        if self._thread:
            self._thread.join()
        self._is_in_cell = True

    def _work(self, builds: list[Callable[[], None]]) -> None:
        self._is_awaited.wait(_PAUSE_SECONDS)
        progress.is_shown.set(False)
        for build in builds:
            # There is no cell to report to. A call that needs the artefact builds it again, and gets the error.
            with build_lock(), suppress(Exception):
                build()
