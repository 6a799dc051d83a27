import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 2, "loops", "experiments"


def inputs(scale=1.0):
    g = np.random.default_rng(204)
    n = max(1, round(2000 * scale))
    antoine = np.array([[14.31, 2756.2, -45.1], [16.58, 3638.3, -33.7], [16.39, 3885.7, -43.0], [13.93, 3057.0, -55.5]])
    return (
        g.uniform(20, 200, (4, 4)) * (1 - np.eye(4)),
        antoine,
        g.dirichlet(np.full(4, 12.0), n),
        g.uniform(342, 348, n),
        g.uniform(85, 100, n),
        g.dirichlet([16.0, 12, 5, 4], n),
        6,
        3,
    )


def in_jax(energy, antoine, feed, temperature, pressure, vapour, sweeps, iterations):
    z = feed.T  # experiments lie along the last axis
    ideal = jnp.exp(antoine[:, :1] - antoine[:, 1:2] / (temperature + antoine[:, 2:])) / pressure
    Lambda = jnp.exp(-energy[:, :, None] / temperature)

    def sweep(state, _):
        x, _, beta = state
        s = (Lambda * x).sum(1)
        K = jnp.exp(1 - (Lambda * (x / s)[:, None]).sum(0)) / s * ideal
        for _ in range(iterations):
            term = (K - 1) / (1 + beta * (K - 1))
            beta = jnp.clip(beta + (z * term).sum(0) / (z * term**2).sum(0), 0.0, 1.0)
        x = z / (1 + beta * (K - 1))
        x = x / x.sum(0)
        return (x, K * x, beta), None

    y = jax.lax.scan(sweep, (z, z, jnp.full(len(feed), 0.5)), length=sweeps)[0][1]
    return ((y / y.sum(0) - vapour.T) ** 2).sum()
