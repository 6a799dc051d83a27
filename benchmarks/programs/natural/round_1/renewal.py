import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 3, "loops", "regions"


def inputs(scale=1.0):
    g = np.random.default_rng(102)
    n = max(1, round(400 * scale))
    generation, delay = (
        k**p * np.exp(-k / s) for k, p, s in [(np.arange(1.0, 15), 2, 1.8), (np.arange(1.0, 22), 3, 2.2)]
    )
    return (
        0.15 + 0.04 * g.standard_normal((n, 26)).cumsum(axis=1),
        g.normal(3, 0.5, n),
        g.normal(-1, 0.3, n),
        g.poisson(60, (n, 182)).astype(float),
        g.uniform(1e5, 1e6, n),
        generation / generation.sum(),
        delay / delay.sum(),
        7,
    )


def in_jax(log_r, log_seed, logit_report, cases, population, generation, delay, seed_days):
    regions, days = cases.shape
    seeds = jnp.broadcast_to(jnp.exp(log_seed), (seed_days, regions))
    recent = jnp.concatenate([seeds, jnp.zeros((len(generation), regions))])[: len(generation)]

    def day(state, rate):
        recent, susceptible = state
        new = susceptible * (1.0 - jnp.exp(-rate * (generation @ recent)))
        return (jnp.concatenate([new[None], recent[:-1]]), susceptible - new), new

    rates = jnp.repeat(jnp.exp(log_r.T) / population, 7, axis=0)[seed_days:days]
    infections = jnp.concatenate([seeds, jax.lax.scan(day, (recent, population - seeds.sum(0)), rates)[1]])
    lag = np.arange(seed_days, days)[:, None] - np.arange(days) - 1
    toeplitz = jnp.where((lag >= 0) & (lag < len(delay)), delay[lag.clip(0, len(delay) - 1)], 0.0)
    expected = jax.nn.sigmoid(logit_report) * (toeplitz @ infections) + 0.1
    return (expected - cases.T[seed_days:] * jnp.log(expected)).sum() + 0.5 * ((jnp.diff(log_r) / 0.1) ** 2).sum()
