import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 1, "arrays", "100 respondents with 100 draws each"


def inputs(scale=1.0):
    g = np.random.default_rng(410)
    n = round(100 * scale)
    return (
        0.3 * g.standard_normal(6 + 36 + 4),
        g.standard_normal((n, 8, 4, 6)),
        np.eye(4)[g.integers(0, 4, (n, 8))],
        g.standard_normal((n, 6, 100)),
    )


def in_jax(theta, attributes, chosen, draws):
    _, _, modes, k = attributes.shape
    beta = theta[:k, None] + jnp.tril(theta[k : k + k * k].reshape(k, k)) @ draws
    beta = beta.at[:, 0].set(-jnp.exp(beta[:, 0]))
    utility = jnp.einsum("ntmk,nkr->ntmr", attributes, beta) + theta[-modes:, None]
    panel = ((utility * chosen[..., None]).sum(2) - jax.nn.logsumexp(utility, axis=2)).sum(1)
    return -jnp.log(jnp.exp(panel).mean(1)).sum()
