"""The task that a Dask worker is given. The notebook comes and goes as data, so no file need be shared."""

from __future__ import annotations

import os
import sys
from collections import deque
from contextlib import suppress
from dataclasses import replace

from dask.system import CPU_COUNT
from distributed import Reschedule, Worker, get_worker
from distributed.system import MEMORY_LIMIT
from distributed.worker import WORKER_ANY_RUNNING

from adnb.batch.runs import Outcome, Run, execute


def run_on_worker(run: Run) -> tuple[Outcome, str]:
    """Runs a notebook, and returns the outcome and the text of the executed notebook."""
    worker = get_worker()
    _stop_profiler(worker)
    task = worker.state.tasks[worker.get_current_task()]
    folder = run.working_folder if run.working_folder and os.path.isdir(run.working_folder) else None
    latest = deque([""], maxlen=1)
    outcome = execute(
        replace(run, working_folder=folder, variables=run.variables | _resource_share(worker)),
        latest.append,
        # Dask cannot stop a task that has started, so the task has to notice that nobody wants it.
        cancelled=lambda: task.state == "cancelled" or worker.status not in WORKER_ANY_RUNNING,
    )
    if outcome.status == "interrupted":
        raise Reschedule
    return outcome, latest[0]


def _stop_profiler(worker: Worker) -> None:
    """Python 3.11 may deadlock if a thread starts while the profiler samples, and each run starts threads.

    Dask turns off its other profiler for this reason. Its setting for this one is read only as a worker starts.
    """
    if sys.version_info < (3, 12) and (profiler := worker.periodic_callbacks.get("profile")):
        worker.loop.add_callback(profiler.stop)


def available_cores() -> int:
    return int(_setting("ADNB_NUM_THREADS", _setting("OMP_NUM_THREADS", CPU_COUNT)))


def _resource_share(worker: Worker) -> dict[str, str]:
    """Variables that give a run its share of the cores and memory, since each worker thread runs one notebook."""
    memory = worker.memory_manager.memory_limit or MEMORY_LIMIT
    wholes = {
        "ADNB_NUM_THREADS": available_cores(),
        "OMP_NUM_THREADS": _setting("OMP_NUM_THREADS", CPU_COUNT),
        "ADNB_MEMORY_LIMIT": min(memory, _setting("ADNB_MEMORY_LIMIT", memory)),
    }
    return {name: str(max(1, int(whole // worker.state.nthreads))) for name, whole in wholes.items()}


def _setting(name: str, otherwise: float) -> float:
    """Reads a numeric variable as the runtime does. Only the first item counts if OMP_NUM_THREADS is a list."""
    with suppress(ValueError):
        if (value := float(os.environ.get(name, "").partition(",")[0])) >= 1:
            return value
    return otherwise
