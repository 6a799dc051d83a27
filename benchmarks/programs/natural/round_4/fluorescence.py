import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 1, "arrays", "200 samples of 80 x 40 wavelengths"


def inputs(scale=1.0):
    g = np.random.default_rng(408)
    n = round(200 * scale)
    mask = 1.0 * (np.arange(80)[:, None] > np.arange(40) + 2)
    return 0.5 * g.standard_normal((n + 120) * 6), 4 * g.random((n, 80, 40)), mask, 6, 0.05


def in_jax(theta, data, mask, rank, path):
    n, j, _ = data.shape
    scores, emission, excitation = jnp.split(jax.nn.softplus(theta).reshape(-1, rank), [n, n + j])
    ideal = (scores @ (emission[:, None] * excitation).reshape(-1, rank).T).reshape(data.shape)
    residual = (ideal * jnp.exp(-path * scores @ excitation.T)[:, None] - data) * mask
    return (jnp.sqrt(1 + residual**2) - 1).sum() + 0.5 * sum(
        (jnp.diff(m, 2, axis=0) ** 2).sum() for m in (emission, excitation)
    )
