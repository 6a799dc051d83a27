import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 2, "arrays", "sites"


def inputs(scale=1.0):
    g = np.random.default_rng(110)
    n, sites = g.standard_normal, max(2, round(3000 * scale))
    detected = (g.random((sites, 1, 40)) < 0.5) & (g.random((sites, 5, 40)) < 0.35)
    return (
        0.4 * n((7, 40)),
        0.4 * n((2, 40)) + [[-0.6], [0.3]],
        np.column_stack([np.ones(sites), n((sites, 6))]),
        n((sites, 5)),
        detected.astype(float),
    )


def in_jax(beta, alpha, habitat, effort, detected):
    psi = jax.nn.sigmoid(habitat @ beta)
    logit_p = alpha[0] + effort[:, :, None] * alpha[1]
    history = (detected * logit_p - jnp.log(1 + jnp.exp(logit_p))).sum(1)
    likelihood = psi * jnp.exp(history) + jnp.where(detected.sum(1) == 0, 1 - psi, 0.0)
    return -jnp.log(likelihood).sum() + 0.5 * sum(((e - e.mean(1, keepdims=True)) ** 2).sum() for e in (beta, alpha))
