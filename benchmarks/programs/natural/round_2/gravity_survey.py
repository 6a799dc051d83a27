import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 3, "arrays", "stations"


def inputs(scale=1.0):
    g = np.random.default_rng(210)
    n = max(2, round(600 * scale))
    east, north = np.meshgrid(np.linspace(-10, 10, 40), np.linspace(-7.5, 7.5, 30))
    log_depth = 0.7 - (east**2 + north**2) / 60 + 0.1 * g.standard_normal(east.shape)
    stations = g.uniform([-10, -7.5, 0.3], [10, 7.5, 0.6], (n, 3))
    anomaly = -20 * np.exp(-(stations[:, :2] ** 2).sum(1) / 70) + g.standard_normal(n)
    return (
        log_depth,
        g.normal(-400, 30, east.shape),
        np.array([1.0, 0.05, -0.03]),
        east,
        north,
        stations,
        anomaly,
        g.uniform(0.5, 1.5, n),
        0.265,
    )


def in_jax(log_depth, contrast, trend, east, north, stations, anomaly, sigma, area):
    depth, height = jnp.exp(log_depth), stations[:, 2:]

    @jax.checkpoint
    def attraction(depth, contrast):
        horizontal = (stations[:, :1] - east.ravel()) ** 2 + (stations[:, 1:2] - north.ravel()) ** 2
        return (jax.lax.rsqrt(horizontal + height**2) - jax.lax.rsqrt(horizontal + (height + depth) ** 2)) @ contrast

    predicted = 6.674e-3 * area * attraction(depth.ravel(), contrast.ravel()) + trend[0] + stations[:, :2] @ trend[1:]
    variation = jnp.sqrt(jnp.diff(depth[:, :-1], axis=0) ** 2 + jnp.diff(depth[:-1]) ** 2 + 1e-4).sum()
    return (
        jnp.log1p(((predicted - anomaly) / sigma) ** 2).sum()
        + 0.5 * variation
        + 0.5 * (((contrast - contrast.mean()) / 50.0) ** 2).sum()
    )
