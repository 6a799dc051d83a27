"""The last component of a chain of linear equations, each fed by the one before, integrated by RK4."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

# Component i is about 2^i / i!, so a much longer chain would time arithmetic on subnormal numbers.
EQUATIONS = 64


def arguments(random: np.random.Generator, steps: int) -> Arguments:
    return random.uniform(10.0, 30.0, EQUATIONS), steps


def in_jax(x: Any, steps: int) -> Any:
    import jax
    import jax.numpy as jnp

    h = 2.0 / steps

    def slopes(y: Any) -> Any:
        return x * jnp.concatenate([jnp.ones(1), y[:-1]])

    def step(y: Any, _: None) -> tuple[Any, None]:
        k1 = slopes(y)
        k2 = slopes(y + h / 2 * k1)
        k3 = slopes(y + h / 2 * k2)
        k4 = slopes(y + h * k3)
        return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4), None

    return jax.lax.scan(step, jnp.zeros_like(x), length=steps)[0][-1]


PROGRAM = Program("ode", 5_000, f"steps of {EQUATIONS} equations", arguments, (in_jax,), small=32)
