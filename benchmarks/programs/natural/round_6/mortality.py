import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE = 5, "arrays"
UNIT = "100 regions by 60 years by 100 ages"


def inputs(scale=1.0):
    g = np.random.default_rng(66)
    n = round(100 * scale)
    level = -9.0 + 0.08 * np.arange(100) + 0.05 * g.standard_normal((n, 100))
    trend = np.linspace(30.0, -30.0, 60) + g.standard_normal(60)
    exposure = g.uniform(2e3, 2e4, (n, 60, 100))
    deaths = g.poisson(exposure * np.exp(level[:, None] + 0.011 * trend[:, None])).astype(float)
    response, local = g.uniform(0.5, 1.5, (n, 100)), 2 * g.standard_normal((n, 60))
    return level, response, local, np.linspace(1.5, 0.5, 100), trend, deaths, exposure, g.normal(74.0, 3.0, (n, 60))


def in_jax(level, response, local, common_response, trend, deaths, exposure, published):
    loadings = response / response.sum(1, keepdims=True)
    common = jnp.outer(trend, common_response / common_response.sum())
    log_rates = level[:, None] + common + local[:, :, None] * loadings[:, None]
    rates = jnp.exp(log_rates)
    ages = level.shape[1]
    expectancy = 0.5 + jnp.exp(-(rates @ np.triu(np.ones((ages, ages))))).sum(2)  # a running sum as a product
    nll = (exposure * rates - deaths * log_rates).sum() + 50.0 * ((expectancy - published) ** 2).sum()
    steps = jnp.diff(trend)
    prior = 0.5 * ((steps - steps.mean()) ** 2).sum() + 0.5 * ((local[:, 1:] - 0.9 * local[:, :-1]) ** 2).sum()
    return nll + prior + 100.0 * ((jnp.diff(level, 2) ** 2).sum() + (jnp.diff(loadings, 2) ** 2).sum())
