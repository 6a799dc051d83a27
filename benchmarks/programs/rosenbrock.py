"""Rosenbrock's valley in many dimensions."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program


def arguments(random: np.random.Generator, values: int) -> Arguments:
    return (random.uniform(-1.0, 1.0, values),)


def in_jax(x: Any) -> Any:
    return (100.0 * (x[1:] - x[:-1] ** 2) ** 2 + (1.0 - x[:-1]) ** 2).sum()


PROGRAM = Program("rosenbrock", 1_500_000, "values", arguments, (in_jax,), small=10_000)
