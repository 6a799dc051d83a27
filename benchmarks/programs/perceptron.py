"""The squared error of a network with one hidden layer, in float32."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

FEATURES, HIDDEN = 16, 32


def arguments(random: np.random.Generator, rows: int) -> Arguments:
    parameters = [random.normal(scale=0.3, size=shape) for shape in ((HIDDEN, FEATURES), HIDDEN, HIDDEN)]
    data = random.normal(size=(rows, FEATURES)), random.normal(size=rows)
    return tuple(array.astype(np.float32) for array in (*parameters, *data))


def in_jax(w: Any, b: Any, v: Any, x: Any, y: Any) -> Any:
    import jax.numpy as jnp

    return ((jnp.tanh(x @ w.T + b) @ v - y) ** 2).sum()


PROGRAM = Program("perceptron", 30_000, f"rows of {FEATURES}", arguments, (in_jax,), wrt=(0, 1, 2), small=64)
