"""The price of a bond under the rates of Cox, Ingersoll and Ross. Each path draws its own normal numbers."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

STEPS = 60
MULTIPLIER, MODULUS = 48_271, 2**31 - 1


def arguments(random: np.random.Generator, paths: int) -> Arguments:
    return np.array([0.03, 0.5, 0.04, 0.1]), random.integers(1, MODULUS, paths), STEPS


def in_jax(p: Any, seeds: Any, steps: int) -> Any:
    import jax
    import jax.numpy as jnp

    h = 5.0 / steps

    def step(carried: tuple[Any, ...], _: None) -> tuple[Any, None]:
        state, rate, interest = carried
        first = state * MULTIPLIER % MODULUS
        state = first * MULTIPLIER % MODULUS
        shock = jnp.sqrt(-2.0 * jnp.log(first / MODULUS)) * jnp.cos(2 * np.pi * state / MODULUS)
        rate += p[1] * (p[2] - rate) * h + p[3] * jnp.sqrt(jnp.maximum(rate, 1e-4) * h) * shock
        return (state, rate, interest + rate * h), None

    (_, _, interest), _ = jax.lax.scan(step, (seeds, jnp.full(len(seeds), p[0]), jnp.zeros(len(seeds))), length=steps)
    return jnp.exp(-interest).mean()


PROGRAM = Program("bond", 4_000, f"paths of {STEPS} steps", arguments, (in_jax,), small=16)
