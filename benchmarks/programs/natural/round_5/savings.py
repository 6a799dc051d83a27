import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 3, "arrays", "60 asset levels, 5 incomes and 30 ages"


def inputs(scale=1.0):
    g = np.random.default_rng(509)
    assets = 8 * np.linspace(0, 1, round(60 * scale**0.5)) ** 1.5
    logits = 2.5 * np.eye(5) + 0.3 * g.standard_normal((5, 5))
    return (
        np.array([0.96, 1.8, 0.1, 1.5]),
        np.exp(np.linspace(-0.6, 0.6, 5)),
        logits,
        assets,
        np.linspace(0.2, 4, 30) + 0.2 * g.random(30),
        0.03,
    )


def in_jax(preferences, income, logits, assets, wealth, interest):
    beta, gamma, taste, bequest = preferences
    markov = jax.nn.softmax(logits, axis=1)
    c = (income[:, None] + (1 + interest) * assets)[:, :, None] - assets
    flow = jnp.where(c > 0.05, jnp.maximum(c, 0.05) ** (1 - gamma) / (1 - gamma), -1e3) / taste

    def solve(V, _):  # V is in units of the taste shock
        Q = flow + (beta * markov @ V)[:, None]
        best = jax.lax.stop_gradient(Q.max(-1))
        weights = jnp.exp(Q - best[..., None])
        total = weights.sum(-1)
        return best + jnp.log(total), (weights, total)

    def simulate(mass, policy):
        mass = markov.T @ jnp.einsum("ya,yab->yb", mass / policy[1], policy[0])
        return mass, mass.sum(0) @ assets

    last = jnp.broadcast_to(bequest / taste * jnp.log1p(assets), c.shape[:2])
    policies = jax.lax.scan(solve, last, length=len(wealth), reverse=True)[1]
    means = jax.lax.scan(simulate, jnp.zeros(c.shape[:2]).at[:, 0].set(1 / len(income)), policies)[1]
    return ((means - wealth) ** 2).sum()
