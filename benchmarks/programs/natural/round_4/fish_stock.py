import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 3, "arrays", "150 stocks of 15 ages over 50 years"


def inputs(scale=1.0):
    g = np.random.default_rng(409)
    n, ages = max(2, round(150 * scale)), np.arange(1.0, 16)
    traits = np.array([-1.5, 0.7, -3.5, 4.0, 1.0]) + 0.1 * g.standard_normal((n, 5))
    weight = g.uniform(2, 4, (n, 1)) * (1 - np.exp(-0.3 * ages)) ** 3
    return (
        traits,
        g.normal(-1.4, 0.3, (50, n)),
        g.normal(0, 0.4, (49, n)),
        weight,
        1 / (1 + np.exp(4 - ages)),
        g.gamma(2.0, 0.5, (50, n, 15)),
        g.lognormal(3, 0.3, (50, n)),
    )


def in_jax(traits, log_f, deviations, weight, maturity, catch, survey):
    ages = jnp.arange(1.0, catch.shape[2] + 1)
    M, alpha, beta = jnp.exp(traits[:, :3].T)
    F = jnp.exp(log_f)[:, :, None] * jax.nn.sigmoid((ages - traits[:, 3:4]) / traits[:, 4:5])
    Z = F + M[:, None]
    survival, fecundity = jnp.exp(-Z), weight * maturity

    def year(N, given):
        spawners, left = (N * fecundity).sum(1), N * given[0]
        recruits = alpha * spawners / (1 + beta * spawners) * given[1]
        return jnp.concatenate([recruits[:, None], left[:, :-2], left[:, -2:-1] + left[:, -1:]], axis=1), N

    first = (alpha / beta)[:, None] * jnp.exp(-jnp.outer(M, ages))
    N = jax.lax.scan(year, first, (survival, jnp.exp(jnp.pad(deviations, ((0, 1), (0, 0))))))[1]
    predicted = F / Z * N * (1 - survival)
    log_total, landed = jnp.log(predicted.sum(2)), catch.sum(2)
    index = jnp.log(survey / (N * weight).sum(2))
    return (
        (landed * log_total).sum()
        - (catch * jnp.log(predicted)).sum()
        + 20 * ((log_total - jnp.log(landed)) ** 2).sum()
        + 8 * ((index - index.mean(0)) ** 2).sum()
        + 2 * (deviations**2).sum()
    )
