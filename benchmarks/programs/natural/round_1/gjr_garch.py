import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 2, "loops", "days"


def inputs(scale=1.0):
    g = np.random.default_rng(104)
    days = max(5, round(2500 * scale))
    vol = np.log([0.05, 0.04, 0.08, 0.85]) + g.standard_normal((40, 4)) * [0.2, 0.2, 0.2, 0.01]
    return 0.04 * g.standard_normal((40, 3)), vol, g.standard_t(6, (40, days)), 7.0


def in_jax(mean, vol, returns, nu):
    (mu, phi, premium), (omega, alpha, gamma, beta), r = mean.T, jnp.exp(vol.T), returns.T

    @jax.checkpoint
    def day(variance, excess):
        shock = excess - premium * jnp.sqrt(variance)
        return omega + jnp.where(shock < 0, alpha + gamma, alpha) * shock**2 + beta * variance, variance

    excess = r[1:] - mu - phi * r[:-1]
    variance = jax.lax.scan(day, r.var(axis=0), excess)[1]
    shock = excess - premium * jnp.sqrt(variance)
    constant = jax.lax.lgamma((nu + 1) / 2) - jax.lax.lgamma(nu / 2) - 0.5 * jnp.log(jnp.pi * (nu - 2))
    return (
        -(constant - 0.5 * jnp.log(variance) - 0.5 * (nu + 1) * jnp.log1p(shock**2 / (variance * (nu - 2)))).sum()
        / r.size
    )
