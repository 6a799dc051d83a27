"""The negative log-likelihood of a series of returns whose variance follows GARCH(1, 1)."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program


def arguments(random: np.random.Generator, days: int) -> Arguments:
    return np.array([0.05, 0.1, 0.15, 0.8]), random.normal(size=days)


def in_jax(p: Any, returns: Any) -> Any:
    import jax
    import jax.numpy as jnp

    def step(variance: Any, square: Any) -> tuple[Any, Any]:
        return p[1] + p[2] * square + p[3] * variance, variance

    squares = (returns - p[0]) ** 2
    _, variances = jax.lax.scan(step, p[1] / (1.0 - p[2] - p[3]), squares)
    return 0.5 * (jnp.log(variances) + squares / variances).sum()


PROGRAM = Program("garch", 400_000, "days", arguments, (in_jax,), small=1_500)
