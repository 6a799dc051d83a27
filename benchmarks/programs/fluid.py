"""The energy of an isothermal fluid of smoothed particles, whose densities come from Monaghan's cubic spline."""

from math import isqrt
from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

STIFFNESS = 50.0


def arguments(random: np.random.Generator, pairs: int) -> Arguments:
    count = isqrt(2 * pairs) + 1
    return random.uniform(0.0, count ** (1 / 3), (count, 3)), random.uniform(0.8, 1.2, count), 1.2


def in_jax(position: Any, mass: Any, h: Any) -> Any:
    import jax.numpy as jnp

    r2 = sum((axis[:, None] - axis) ** 2 for axis in position.T)
    # The root has no derivative on the diagonal.
    q = jnp.sqrt(jnp.where(r2 > 0.0, r2, 1e-30)) / h
    spline = jnp.where(q < 1.0, 1.0 - 1.5 * q**2 + 0.75 * q**3, 0.25 * jnp.maximum(2.0 - q, 0.0) ** 3)
    density = spline @ mass / (np.pi * h**3)
    return STIFFNESS * mass @ (jnp.log(density) + 1.0 / density - 1.0)


PROGRAM = Program("fluid", 500_000, "pairs", arguments, (in_jax,), small=700)
