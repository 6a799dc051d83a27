"""The log-likelihood of a hidden Markov model, by the scaled forward algorithm."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

STATES, SYMBOLS = 12, 20


def arguments(random: np.random.Generator, length: int) -> Arguments:
    tables = (random.dirichlet(np.ones(columns), STATES) for columns in (STATES, SYMBOLS))
    return *tables, random.integers(SYMBOLS, size=length)


def in_jax(transition: Any, emission: Any, symbols: Any) -> Any:
    import jax
    import jax.numpy as jnp

    def step(belief: Any, likelihood: Any) -> tuple[Any, Any]:
        ahead = belief @ transition * likelihood
        return ahead / ahead.sum(), ahead.sum()

    _, masses = jax.lax.scan(step, jnp.full(STATES, 1.0 / STATES), emission.T[symbols])
    return jnp.log(masses).sum()


PROGRAM = Program("markov", 15_000, "symbols", arguments, (in_jax,), wrt=(0, 1), small=60)
