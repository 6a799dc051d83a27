"""The log-likelihood of a Gaussian mixture, each precision matrix given by its Cholesky factor."""

from typing import Any

import numpy as np

from benchmarks.programs import Arguments, Program

DIMENSIONS, CLUSTERS = 20, 25


def arguments(random: np.random.Generator, points: int) -> Arguments:
    return (
        random.normal(size=CLUSTERS),
        random.uniform(size=(CLUSTERS, DIMENSIONS)),
        random.normal(scale=0.1, size=(CLUSTERS, DIMENSIONS)),
        random.normal(scale=0.1, size=(CLUSTERS, DIMENSIONS * (DIMENSIONS - 1) // 2)),
        random.normal(size=(points, DIMENSIONS)),
    )


def in_jax(alpha: Any, mu: Any, q: Any, lower: Any, x: Any) -> Any:
    import jax
    import jax.numpy as jnp

    columns, rows = np.triu_indices(DIMENSIONS, 1)
    factors = jax.vmap(jnp.diag)(jnp.exp(q)).at[:, rows, columns].set(lower)
    y = jnp.einsum("cba,cia->cib", factors, x - mu[:, None])
    terms = (alpha + q.sum(axis=1))[:, None] - 0.5 * (y * y).sum(axis=2)
    return jax.nn.logsumexp(terms, axis=0).sum()


PROGRAM = Program("gmm", 2_500, "points", arguments, (in_jax,), wrt=(0, 1, 2, 3), small=2)
