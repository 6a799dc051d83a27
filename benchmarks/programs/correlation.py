"""Pearson's correlation of two long series, by the first."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program


def arguments(random: np.random.Generator, values: int) -> Arguments:
    x = random.uniform(size=values)
    return x, x + random.uniform(size=values)


def in_jax(x: Any, y: Any) -> Any:
    import jax.numpy as jnp

    dx, dy = x - x.mean(), y - y.mean()
    return (dx * dy).sum() / jnp.sqrt((dx * dx).sum() * (dy * dy).sum())


PROGRAM = Program("correlation", 1_000_000, "values", arguments, (in_jax,), small=8_000)
