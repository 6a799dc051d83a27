"""The payoff of GradBench's `saddle` after a descent with an ascent inside each step, as a function of the start.

The steps are counted and their slopes written out, so that it has a size and Numba can run it. `benchmarks.gradbench`
has the adaptive search, with nested derivatives.
"""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

ASCENTS = 20


def arguments(random: np.random.Generator, descents: int) -> Arguments:
    return random.uniform(0.5, 1.5, 2), descents, ASCENTS


def in_jax(start: Any, descents: int, ascents: int) -> Any:
    import jax

    def descend(_: int, point: tuple[Any, Any]) -> tuple[Any, Any]:
        x, y = point
        y = jax.lax.fori_loop(0, ascents, lambda _, y: y + 1.0 / (descents * ascents) * (-2.0 * y), y)
        return x - 0.5 / descents * (2.0 * x), y

    x, y = jax.lax.fori_loop(0, descents, descend, (start, start))
    return x @ x - y @ y


PROGRAM = Program("saddle", 10_000, f"descents of {ASCENTS} ascents", arguments, (in_jax,), small=50)
