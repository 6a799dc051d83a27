import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 2, "loops", "500 steps of 400 cells"


def inputs(scale=1.0):
    steps = max(1, round(500 * scale))
    g = np.random.default_rng(3)
    initial = 0.3 + 0.1 * np.sin(np.linspace(0, 9, 400))
    conductivity, rain, measured = 0.5 + g.random(399), 0.3 * g.random(steps), 0.3 + 0.1 * g.random((steps, 8))
    return conductivity, rain, initial, np.arange(10, 400, 50), measured, 1e-3, 0.0025


def in_jax(conductivity, rain, initial, probes, measured, dt, dz):
    def step(u, inflow):
        r = dt / dz**2 * conductivity * (0.1 + (0.5 * (u[:-1] + u[1:])) ** 2)
        lower, upper = jnp.pad(-r, (1, 0)), jnp.pad(-r, (0, 1))
        rhs = u.at[0].add(dt / dz * inflow)
        u = jax.lax.linalg.tridiagonal_solve(lower, 1.0 - lower - upper, upper, rhs[:, None])[:, 0]
        return u, u[probes]

    return 0.5 * ((jax.lax.scan(step, initial, rain)[1] - measured) ** 2).sum()
