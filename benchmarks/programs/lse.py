"""The logarithm of a sum of exponentials: one long reduction."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program


def arguments(random: np.random.Generator, values: int) -> Arguments:
    return (random.uniform(size=values),)


def in_jax(x: Any) -> Any:
    import jax

    return jax.nn.logsumexp(x)


PROGRAM = Program("lse", 1_280_000, "values", arguments, (in_jax,), small=2_500)
