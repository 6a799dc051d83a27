"""The loss of logistic regression, with labels of ±1."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

FEATURES = 20


def arguments(random: np.random.Generator, rows: int) -> Arguments:
    weights = random.normal(scale=0.3, size=FEATURES)
    return weights, random.normal(size=(rows, FEATURES)), random.choice([-1.0, 1.0], rows)


def in_jax(w: Any, x: Any, y: Any) -> Any:
    import jax.numpy as jnp

    return jnp.log1p(jnp.exp(-y * (x @ w))).sum()


PROGRAM = Program("logistic", 100_000, f"rows of {FEATURES}", arguments, (in_jax,), small=400)
