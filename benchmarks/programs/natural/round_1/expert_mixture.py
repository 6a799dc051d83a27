import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 4, "arrays", "observations"


def inputs(scale=1.0):
    n, rows = np.random.default_rng(106).standard_normal, max(2, round(30000 * scale))
    return 0.3 * n((12, 8)), 0.3 * n((12, 8)), 0.05 * n((12, 8)), 0.3 * n((3, 8)), n((rows, 12)), 1.5 * n(rows), 1e-3


def in_jax(gate, slope, spread, bias, X, y, ridge):
    log_weights = jax.nn.log_softmax(X @ gate + bias[0])
    log_sd = X @ spread + bias[2]
    z = (y[:, None] - X @ slope - bias[1]) * jnp.exp(-log_sd)
    loglik = jax.nn.logsumexp(log_weights - 0.5 * z**2 - log_sd, axis=1) - 0.5 * np.log(2 * np.pi)
    usage = jnp.exp(log_weights).mean(0)
    return -loglik.mean() + 0.1 * (usage * jnp.log(usage)).sum() + ridge * (gate**2 + slope**2 + spread**2).sum()
