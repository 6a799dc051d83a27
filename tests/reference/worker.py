"""Runs comparisons in another process, so that a crash or a hang in compiled code costs one program only."""

import importlib
import multiprocessing
import os
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

from .comparison import Failure, Outcome, compare


def _serve(connection, comparer, implementation_name, environment):
    os.environ.update(environment)
    implementation = importlib.import_module(implementation_name)
    while True:
        try:
            program, checks = connection.recv()
        except EOFError:
            return
        try:
            outcome = comparer(implementation, program, checks, lambda *stage: connection.send(stage))
        except Exception as error:
            outcome = Outcome(Failure("interpreter", type(error).__name__, str(error)))
        connection.send(outcome)


class Workers:
    """One process for even seeds, and one for odd seeds in which even tiny loops go on threads.

    Each runs `comparer(implementation, program, checks, announce)`, which gives an `Outcome`.
    """

    def __init__(self, implementation_name="adnb", timeout=60.0, comparer=compare):
        self._task, self.timeout = (comparer, implementation_name), timeout
        self._cache = tempfile.TemporaryDirectory(prefix="adnb-fuzz-", ignore_cleanup_errors=True)
        self._running = {}

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for threaded in list(self._running):
            self._stop(threaded)
        self._cache.cleanup()

    def _start(self, threaded):
        # A process that is killed leaves its temporary files where we remove them.
        environment = {"ADNB_CACHE_DIR": os.path.join(self._cache.name, "cache"), "TMPDIR": self._cache.name}
        if threaded:
            # Three threads split the work unevenly, however few cores there are.
            environment |= {"ADNB_THREAD_WORK": "0", "ADNB_NUM_THREADS": os.environ.get("ADNB_NUM_THREADS", "3")}
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs, *self._task, environment), daemon=True)
        process.start()
        theirs.close()
        self._running[threaded] = process, ours

    def _stop(self, threaded):
        process, connection = self._running.pop(threaded)
        process.kill()
        process.join()
        connection.close()
        return process.exitcode

    def compare(self, program, checks):
        threaded = program.seed % 2 == 1
        if threaded not in self._running:
            self._start(threaded)
        process, connection = self._running[threaded]
        check, where = "start", "no input yet"
        try:
            connection.send((program, checks))
            while connection.poll(self.timeout):
                message = connection.recv()
                if isinstance(message, Outcome):
                    return message
                check, where = message
        except (EOFError, ConnectionError):
            # It has closed the pipe, but may not have its own exit code yet.
            process.join(5)
            return Outcome(Failure(check, "crash", f"exit code {self._stop(threaded)} ({where})"))
        self._stop(threaded)
        return Outcome(Failure(check, "hang", f"no answer in {self.timeout:g} s ({where})"))


def sweep(seeds, jobs, make_workers, try_seed):
    """The outcome of `try_seed(workers, seed)` for each seed. Failures are printed as they come."""
    seeds, outcomes, stopping = iter(seeds), [], threading.Event()

    def job():
        with make_workers() as workers:
            while not stopping.is_set() and (seed := next(seeds, None)) is not None:
                outcomes.append(outcome := try_seed(workers, seed))
                if outcome.failure:
                    print(f"seed {seed}: {' '.join(str(outcome.failure).split())[:200]}", flush=True)

    with ThreadPoolExecutor(jobs) as pool:
        try:
            for future in [pool.submit(job) for _ in range(jobs)]:
                future.result()
        finally:
            stopping.set()
    return outcomes
