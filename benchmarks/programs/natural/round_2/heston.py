import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 2, "arrays", "paths"


def inputs(scale=1.0):
    g = np.random.default_rng(207)
    strikes = np.linspace(0.8, 1.2, 9)
    quotes = np.maximum(1 - strikes, 0) + 0.08 * np.sqrt(np.arange(1, 7) / 6)[:, None] * np.exp(-5 * abs(1 - strikes))
    return (
        np.array([0.04, 2.0, 0.3, -0.6]),
        np.linspace(0.04, 0.06, 6),
        g.standard_normal((72, 2, max(4, round(5000 * scale)))),
        strikes,
        quotes,
        0.02,
        1 / 72,
    )


def in_jax(params, level, shocks, strikes, quotes, rate, dt):
    v0, kappa, xi, rho = params
    steps, _, paths = shocks.shape

    def period(state, row):
        theta, shocks = row

        @jax.checkpoint
        def step(state, dw):
            log_spot, variance = state
            positive = jnp.maximum(variance, 1e-6)
            diffusion = jnp.sqrt(positive * dt)
            return (
                log_spot + (rate - 0.5 * positive) * dt + diffusion * dw[0],
                variance
                + kappa * (theta - positive) * dt
                + xi * diffusion * (rho * dw[0] + jnp.sqrt(1 - rho**2) * dw[1]),
            ), None

        state = jax.lax.scan(step, state, shocks)[0]
        return state, state[0]

    log_spot = jax.lax.scan(
        period, (jnp.zeros(paths), jnp.full(paths, v0)), (level, shocks.reshape(len(quotes), -1, 2, paths))
    )[1]
    discount = jnp.exp(-rate * dt * (steps // len(quotes)) * jnp.arange(1, len(quotes) + 1))
    model = discount[:, None] * jnp.maximum(jnp.exp(log_spot)[:, None] - strikes[:, None], 0.0).mean(-1)
    return (((model - quotes) / (quotes + 0.01)) ** 2).sum()
