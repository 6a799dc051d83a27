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


def remote_sampler(process: ProcessPoolExecutor, prepare: Callable[[], Call]) -> Sampler:
    """Of the call that `prepare` makes in that process, which holds one at a time."""
    process.submit(_hold, prepare).result()
    return lambda: process.submit(_sample).result()


def _set_environment(environment: dict[str, str]) -> None:
    os.environ.update(environment)


def _hold(prepare: Callable[[], Call]) -> None:
    global _held
    _held = sampler(prepare())


def _sample() -> float:
    return _held()
