"""Times contenders in turns, so that a slow spell of the machine falls on them all."""

import gc
import time
from collections.abc import Callable, Hashable, Mapping
from statistics import median
from timeit import timeit
from typing import TypeVar

Call = Callable[[], object]
Sampler = Callable[[], float]
"""Takes one measurement, in seconds."""
Key = TypeVar("Key", bound=Hashable)

_SAMPLE_SECONDS = 0.02
_PAUSE_SECONDS = 0.005


def sampler(call: Call, warm: bool = False) -> Sampler:
    """Measures one call, as the mean of enough of them to hide the clock and the last contender's use of the caches."""
    if not warm:
        call()
    count = 1
    while timeit(call, number=count) < _SAMPLE_SECONDS:
        count *= 2
    return lambda: timeit(call, number=count) / count


def once(call: Call) -> Sampler:
    """For a call that is long, or that may not be repeated. `timeit` would pause the garbage collector."""
    return lambda: timeit(call, gc.enable, number=1)


def rest() -> None:
    """The last contender's threads spin for a while before they sleep."""
    time.sleep(_PAUSE_SECONDS)


def race(samplers: Mapping[Key, Sampler], rounds: int) -> dict[Key, float]:
    """The median seconds of each."""
    samples: dict[Key, list[float]] = {key: [] for key in samplers}
    for _ in range(rounds):
        for key, sample in samplers.items():
            rest()
            samples[key].append(sample())
    return {key: median(values) for key, values in samples.items()}


def race_calls(calls: Mapping[Key, Call], rounds: int) -> dict[Key, float]:
    return race({key: sampler(call) for key, call in calls.items()}, rounds)
