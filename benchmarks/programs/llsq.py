"""The least-squares error of a polynomial against the sign function."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

COEFFICIENTS = 128


def arguments(random: np.random.Generator, points: int) -> Arguments:
    return random.uniform(-1.0, 1.0, COEFFICIENTS), points


def by_vandermonde(x: Any, n: int) -> Any:
    import jax.numpy as jnp

    t = jnp.linspace(-1.0, 1.0, n)
    return jnp.sum((jnp.sign(t) - jnp.vander(t, len(x), increasing=True) @ x) ** 2) / 2


def by_horner(x: Any, n: int) -> Any:
    import jax.numpy as jnp

    t = jnp.linspace(-1.0, 1.0, n)
    return jnp.sum((jnp.sign(t) - jnp.polyval(x[::-1], t)) ** 2) / 2


PROGRAM = Program("llsq", 65_536, "points", arguments, (by_vandermonde, by_horner), small=256)
