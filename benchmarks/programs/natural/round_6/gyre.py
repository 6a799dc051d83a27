import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE = 2, "arrays"
UNIT = "100 steps of a 48 by 48 basin"


def inputs(scale=1.0):
    g = np.random.default_rng(70)
    steps = max(2, round(100 * scale))
    y, x = np.mgrid[1:49, 1:49] * np.pi / 49
    initial = 3 * np.sin(x) * np.sin(2 * y) + 0.5 * g.standard_normal((48, 48))
    heights, seen = 0.03 * g.standard_normal((steps, 48, 48)), (g.random((steps, 48, 48)) < 0.2).astype(float)
    return initial, np.sin(2 * y) + 0.1 * g.standard_normal((48, 48)), heights, seen, 0.004, 0.003


def in_jax(initial, wind_curl, heights, seen, dt, viscosity):
    n = len(initial)
    h = 1.0 / (n + 1)
    k = np.arange(1, n + 1) * np.pi * h
    sines = np.sqrt(2.0 * h) * np.sin(np.outer(np.arange(1, n + 1), k))
    second = (2.0 * np.cos(k) - 2.0) / h**2
    inverse = 1 / (second[:, None] + second)

    def neighbours(field):
        padded = jnp.pad(field, 1)
        return padded[2:, 1:-1], padded[:-2, 1:-1], padded[1:-1, 2:], padded[1:-1, :-2]

    @jax.checkpoint
    def tendency(psi, zeta):
        (pn, ps, pe, pw), (north, south, east, west) = neighbours(psi), neighbours(zeta)
        u, v = (ps - pn) * (0.5 / h), (pe - pw) * (0.5 / h)
        advection = (u * (east - west) + v * (north - south)) * (0.5 / h)
        return viscosity / h**2 * (north + south + east + west - 4.0 * zeta) - advection - 10.0 * v - 0.1 * zeta

    def step(state, data):
        (zeta, previous), (height, mask) = state, data
        psi = sines @ (sines @ zeta @ sines * inverse) @ sines
        rate = tendency(psi, zeta) + wind_curl
        return (zeta + dt * (1.5 * rate - 0.5 * previous), rate), (mask * (psi - height) ** 2).sum()

    misfit = jax.lax.scan(step, (initial, jnp.zeros_like(initial)), (heights, seen))[1]
    return misfit.sum() + 1e-3 * (initial**2).mean()
