"""One run of a notebook, from the start of its kernel to its outcome."""

from __future__ import annotations

import math
import signal
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from adnb.batch.kernel import Kernel, starting_kernel
from adnb.batch.notebooks import Notebook
from adnb.batch.parameters import Parameters
from adnb.incremental import ledger

if TYPE_CHECKING:
    from adnb.batch.cells import Failure

Stop = Literal["timeout", "interrupted"]

_POLL_SECONDS = 0.1
# The time that an interrupted cell gets to print its traceback and run its `finally` clauses.
_GRACE_SECONDS = 3.0
_LOG_CHARACTERS = 2000


@dataclass(frozen=True)
class Run:
    notebook: Notebook
    parameters: Parameters
    working_folder: str | None
    timeout: float | None
    variables: dict[str, str]
    """For the kernel's environment."""


@dataclass(frozen=True)
class Outcome:
    status: Literal["ok", "failed"] | Stop
    error: str = ""
    """One line."""
    details: str = ""
    seconds: float = 0.0
    events: list[ledger.Event] = field(default_factory=list)


def execute(
    run: Run, save: Callable[[str], None], bar: bool = False, cancelled: Callable[[], bool] = lambda: False
) -> Outcome:
    """`save` is given the notebook's text at the start, as it changes, and at the end."""
    with starting_kernel(run.working_folder, run.variables) as kernel, ThreadPoolExecutor(1) as thread:
        # Imported here so that it overlaps with the kernel's start, which takes about as long.
        from adnb.batch.cells import CellExecutor

        cells = CellExecutor(run.notebook, run.parameters, save, bar)
        start = time.monotonic()
        running = thread.submit(cells.run, kernel.manager)
        try:
            if stop := _watch(running, start + (run.timeout or math.inf), cancelled):
                cells.halted = True
                kernel.signal(signal.SIGINT)
                with suppress(KeyboardInterrupt):
                    wait([running], _GRACE_SECONDS)
        finally:
            kernel.signal(signal.SIGKILL)
        return _outcome(run, kernel, running.result(), stop, time.monotonic() - start)


def _watch(running: Future[Failure | None], deadline: float, cancelled: Callable[[], bool]) -> Stop | None:
    """Waits until the run ends or must be stopped, and returns the reason to stop it, if any."""
    try:
        while wait([running], _POLL_SECONDS).not_done:
            if time.monotonic() > deadline:
                return "timeout"
            if cancelled():
                return "interrupted"
    except KeyboardInterrupt:
        return "interrupted"
    return None


def _outcome(run: Run, kernel: Kernel, failure: Failure | None, stop: Stop | None, seconds: float) -> Outcome:
    events = ledger.read(kernel.ledger)
    # The ledger is what tells of a refusal to compile, since the notebook may have caught the exception.
    refusal = next((each.message for each in events if each.status == "refused"), "")
    if not failure:
        return Outcome("failed" if refusal else "ok", refusal and f"failed: {refusal}", "", seconds, events)
    if stop:
        what = f"timed out after {run.timeout:g} s" if stop == "timeout" else "interrupted"
        return Outcome(stop, f"{what} {failure.place}", "", seconds, events)
    error = failure.error if refusal in failure.error else f"{failure.error}; {refusal}"
    details = failure.details or kernel.log.read_text(errors="replace")[-_LOG_CHARACTERS:]
    return Outcome("failed", f"failed {failure.place}: {error}", details.strip(), seconds, events)
