import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 1, "arrays", "700 points"


def inputs(scale=1.0):
    n = max(2, round(700 * scale**0.5))
    g = np.random.default_rng(29)
    x = 2 * g.standard_normal((8, 10))[g.integers(0, 8, n)] + g.standard_normal((n, 10))
    P = np.exp(-((x[:, None] - x) ** 2).sum(-1) / 8) * (1 - np.eye(n))
    P /= P.sum(1, keepdims=True)
    return 3 * g.standard_normal((n, 2)), (P + P.T) / (2 * n), 1e-3


def in_jax(Y, P, compression):
    distances = sum((y[:, None] - y) ** 2 for y in Y.T)  # no short last axis
    kernel = jnp.where(jnp.eye(len(Y), dtype=bool), 0.0, 1 / (1 + distances))
    Q = jnp.maximum(kernel / kernel.sum(), 1e-12)
    return (P * (jnp.log(jnp.maximum(P, 1e-12)) - jnp.log(Q))).sum() + compression * (Y**2).mean()
