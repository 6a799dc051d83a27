"""The negative log likelihood of a Kalman filter that observes half as many values as it has states.

Its covariances are given by their diagonals: adnb and JAX share a derivative between a matrix's triangles differently.
"""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

STEPS = 10_000


def arguments(random: np.random.Generator, states: int) -> Arguments:
    values = states // 2
    rotation, _ = np.linalg.qr(random.normal(size=(states, states)))
    h = random.normal(size=(values, states)) / np.sqrt(states)
    return 0.9 * rotation, np.full(states, 0.1), h, np.full(values, 0.5), random.normal(size=(STEPS, values))


def in_jax(a: Any, drift: Any, h: Any, noise: Any, observed: Any) -> Any:
    import jax
    import jax.numpy as jnp
    from jax.scipy.linalg import solve_triangular

    q, r = jnp.diag(drift), jnp.diag(noise)

    def step(state: tuple[Any, Any], y: Any) -> tuple[Any, Any]:
        x, p = state
        x = a @ x
        p = a @ p @ a.T + q
        hp = h @ p
        factor = jnp.linalg.cholesky(hp @ h.T + r, symmetrize_input=False)
        z = solve_triangular(factor, y - h @ x, lower=True)
        gain = solve_triangular(factor, hp, lower=True)
        return (x + gain.T @ z, p - gain.T @ gain), 0.5 * jnp.dot(z, z) + jnp.sum(jnp.log(jnp.diag(factor)))

    _, terms = jax.lax.scan(step, (jnp.zeros(len(a)), jnp.eye(len(a))), observed)
    return terms.sum()


PROGRAM = Program("kalman", 4, f"states, {STEPS:,} steps", arguments, (in_jax,), wrt=(0, 1, 2, 3))
