"""The negative log likelihood of a Gaussian process on a line, by the logarithms of its three parameters."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program


def arguments(random: np.random.Generator, points: int) -> Arguments:
    x = random.uniform(0, 10, points)
    return np.log([1.5, 0.8, 0.1]), x, np.sin(x) + 0.2 * random.normal(size=points)


def in_jax(logs: Any, x: Any, y: Any) -> Any:
    import jax.numpy as jnp
    from jax.scipy.linalg import solve_triangular

    scale, length, noise = jnp.exp(logs)
    covariance = scale * jnp.exp(-0.5 * ((x[:, None] - x) / length) ** 2) + noise * jnp.eye(len(x))
    factor = jnp.linalg.cholesky(covariance, symmetrize_input=False)
    z = solve_triangular(factor, y, lower=True)
    return 0.5 * jnp.dot(z, z) + jnp.sum(jnp.log(jnp.diag(factor)))


PROGRAM = Program("gaussian_process", 200, "points", arguments, (in_jax,))
