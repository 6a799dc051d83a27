import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 3, "arrays", "15,000 patients, 12 covariates, 8 knots, 40 hospitals"
EDITS = {
    "objective": [
        "shrinkage = 0.5 * np.sum(beta ** 2)",
        "shrinkage = 0.5 * np.sum(beta ** 2) + 2.0 * np.sum(np.abs(beta))",
    ],
    "helper": ["bumps = np.exp(-0.5 * u ** 2)", "bumps = 1.0 / (1.0 + u ** 2)"],
}


def inputs(scale=1.0):
    rng = np.random.default_rng(9)
    n = max(20, round(15000 * scale))
    return (
        rng.normal(0, 0.2, 12),
        np.linspace(-1, 1, 8) + rng.normal(0, 0.1, 8),
        rng.normal(0, 0.3, 40),
        rng.normal(1, 2, (n, 12)),
        rng.uniform(30, 90, n),
        rng.integers(0, 40, n),
        rng.exponential(5, n),
        (rng.random(n) < 0.4).astype(float),
    )


def in_jax(beta, spline, frailty, covariates, age, hospital, time, died):
    u = (age[:, None] - jnp.linspace(30.0, 90.0, len(spline))) / 10
    standard = (covariates - covariates.mean(axis=0)) / covariates.std(axis=0)
    score = standard @ beta + jax.nn.softmax(-0.5 * u**2, axis=1) @ spline + frailty[hospital]
    order = jnp.argsort(-time)
    shifted = score[order] - jax.lax.stop_gradient(jnp.max(score))
    loglik = jnp.sum(died[order] * (shifted - jnp.log(jnp.cumsum(jnp.exp(shifted)))))
    return -loglik + 5 * jnp.sum(jnp.diff(spline, 2) ** 2) + 0.5 * jnp.sum(beta**2) + 0.5 * jnp.sum(frailty**2) / 0.3**2
