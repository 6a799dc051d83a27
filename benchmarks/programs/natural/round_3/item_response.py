import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 4, "arrays", "respondents"


def inputs(scale=1.0):
    g = np.random.default_rng(310)
    n, people = g.standard_normal, max(2, round(3000 * scale))
    answers = np.where(g.random((people, 50)) < 0.05, -1, g.integers(0, 5, (people, 50)))
    return n((people, 5)), 0.4 * n((50, 5)), [-1.5, 0, 0, 0] + 0.2 * n((50, 4)), np.eye(5) + 0.2 * n((5, 5)), answers


def in_jax(traits, loadings, cuts, factor, answers):
    thresholds = jnp.exp(cuts).at[:, 0].set(cuts[:, 0]).cumsum(1)
    odds, scales, item = (
        jnp.exp(traits @ loadings.T),
        jnp.pad(jnp.exp(-thresholds), ((0, 0), (0, 1))),
        jnp.arange(len(cuts)),
    )
    upper = 1 / (1 + odds * scales[item, answers])  # the last category and the unanswered -1 both meet the padding
    lower = jnp.where(answers > 0, 1 / (1 + odds * scales[item, answers - 1]), 0.0)
    covariance = factor @ factor.T + 0.1 * jnp.eye(len(factor))
    prior = (
        0.5 * (jnp.linalg.inv(covariance) * (traits.T @ traits)).sum()
        + 0.5 * len(traits) * jnp.linalg.slogdet(covariance)[1]
    )
    return prior - jnp.log(upper - lower).sum() + 0.5 * (loadings**2).sum()
