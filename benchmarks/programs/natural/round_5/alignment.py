import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 2, "loops", "50 pairs of 40 and 48 residues"


def inputs(scale=1.0):
    g = np.random.default_rng(502)
    n = max(1, round(50 * scale))
    first, second = g.integers(0, 20, (n, 40)), g.integers(0, 20, (n, 48))
    related = np.where(np.arange(n) % 2, 1.0, -1.0)
    second[:, 4:44] = np.where((related[:, None] > 0) & (g.random((n, 40)) < 0.6), first, second[:, 4:44])
    return 3 * np.eye(20) + g.normal(-1, 0.4, (20, 20)), g.uniform(1.5, 2.5, 20), first, second, related


def in_jax(substitution, gap, first, second, related):
    (pairs, n), m = first.shape, second.shape[1]
    # A sweep over anti-diagonals, with the gap costs moved into the match scores so that the borders are zero.
    gain = 0.5 * (substitution + substitution.T) + gap[:, None] + gap
    match = jnp.einsum("pia,pja->ijp", gain[first], jax.nn.one_hot(second, len(gap)))
    skewed = (
        jnp.pad(match, ((0, 0), (0, n), (0, 0)), constant_values=-1e30).reshape(-1, pairs)[:-n].reshape(n, -1, pairs)
    )
    started = np.arange(n + m - 1)[:, None, None] >= np.arange(n)[:, None]

    def sweep(state, given):
        older, old = state
        a, b, c = older[:-1] + given[0], old[:-1], old[1:]
        top = jax.lax.stop_gradient(jnp.maximum(a, jnp.maximum(b, c)))
        new = top + jnp.log(jnp.exp(a - top) + jnp.exp(b - top) + jnp.exp(c - top))
        return (old, jnp.pad(jnp.where(given[1], new, 0.0), ((1, 0), (0, 0)))), None

    zero = jnp.zeros((n + 1, pairs))
    last = jax.lax.scan(sweep, (zero, zero), (skewed.transpose(1, 0, 2), started))[0][1][-1]
    score = (last - gap[first].sum(1) - gap[second].sum(1)) / (n + m)
    return jax.nn.softplus(-4 * related * score).mean()
