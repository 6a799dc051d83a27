"""The mean cross-entropy of a linear classifier."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

FEATURES, CLASSES = 30, 10


def arguments(random: np.random.Generator, rows: int) -> Arguments:
    parameters = random.normal(scale=0.3, size=(CLASSES, FEATURES)), random.normal(size=CLASSES)
    return *parameters, random.normal(size=(rows, FEATURES)), random.integers(CLASSES, size=rows)


def in_jax(w: Any, b: Any, x: Any, labels: Any) -> Any:
    import jax
    import jax.numpy as jnp

    return -jnp.take_along_axis(jax.nn.log_softmax(x @ w.T + b), labels[:, None], axis=1).mean()


PROGRAM = Program("softmax", 30_000, f"rows of {FEATURES}", arguments, (in_jax,), wrt=(0, 1), small=80)
