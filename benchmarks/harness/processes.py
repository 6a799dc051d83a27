"""Calls made in another process: adnb reads its thread count once, and a peak of memory belongs to a whole process."""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

from benchmarks.harness.timing import Call, Sampler, sampler

_held: Sampler


def new_process(**environment: str) -> ProcessPoolExecutor:
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(1, context, initializer=_set_environment, initargs=(environment,))


def remote(process: ProcessPoolExecutor, prepare: Callable[[], Call]) -> tuple[object, Sampler]:
    """The result of the call that `prepare` makes there, and a sampler of it. A process holds one at a time."""
    return process.submit(_hold, prepare).result(), lambda: process.submit(_sample).result()


def _set_environment(environment: dict[str, str]) -> None:
    os.environ.update(environment)


def _hold(prepare: Callable[[], Call]) -> object:
    global _held
    call = prepare()
    _held = sampler(call)
    return call()


def _sample() -> float:
    return _held()
