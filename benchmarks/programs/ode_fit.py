"""The misfit of a ten-parameter food chain, integrated by RK4 with a fixed step."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program


def arguments(random: np.random.Generator, steps: int) -> Arguments:
    parameters = np.array([1.0, 0.1, 0.6, 0.4, 0.5, 0.05, 0.3, 0.3, 0.25, 0.05])
    return parameters, random.uniform(0.5, 1.5, (steps + 1, 3)), 20.0 / steps


def in_jax(p: Any, observed: Any, h: Any) -> Any:
    import jax
    import jax.numpy as jnp

    def rates(y: Any) -> Any:
        grass = y[0] * (p[0] - p[1] * y[0] - p[2] * y[1])
        hares = y[1] * (-p[3] + p[4] * y[0] - p[5] * y[1] - p[6] * y[2])
        foxes = y[2] * (-p[7] + p[8] * y[1] - p[9] * y[2])
        return jnp.array([grass, hares, foxes])

    def step(y: Any, _: None) -> tuple[Any, Any]:
        k1 = rates(y)
        k2 = rates(y + h / 2 * k1)
        k3 = rates(y + h / 2 * k2)
        k4 = rates(y + h * k3)
        y = y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        return y, y

    _, path = jax.lax.scan(step, observed[0], length=len(observed) - 1)
    return jnp.sum((path - observed[1:]) ** 2)


PROGRAM = Program("ode_fit", 1_000, "steps", arguments, (in_jax,))
