import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 2, "loops", "2,000 sites of 24 species"


def inputs(scale=1.0):
    g = np.random.default_rng(403)
    sites, tips = round(2000 * scale), 24
    roots, children = list(range(tips)), []
    for k in range(tips - 1):
        children.append([roots.pop(g.integers(len(roots))) for _ in range(2)])
        roots.append(tips + k)
    bases = np.where(g.random((sites, tips)) < 0.25, g.integers(0, 4, (sites, tips)), g.integers(0, 4, (sites, 1)))
    return (
        g.normal(-1.5, 0.5, 2 * tips - 2),
        np.array([0.1, -0.2, 0.0, 0.2, 3.0]),
        np.array(children),
        bases,
        1.0 + g.poisson(1.0, sites),
    )


def in_jax(log_branch, model, children, bases, counts):
    sites, tips = bases.shape
    freq, t = jax.nn.softmax(model[:4]), jnp.exp(log_branch)[:, None, None]
    group = freq + jnp.roll(freq, 2)
    slow, fast = jnp.exp(-t), jnp.exp(-t * (1 + group * (model[4] - 1)))
    P = freq * (1 - slow) + np.tile(np.eye(2), (2, 2)) * freq / group * (slow - fast) + np.eye(4) * fast
    partial = jnp.concatenate([jax.nn.one_hot(bases.T, 4, axis=1), jnp.zeros((tips - 1, 4, sites))])

    def join(partial, node):
        k, pair, matrices = node
        left, right = matrices @ partial[pair]
        return partial.at[k].set(left * right), None

    partial = jax.lax.scan(join, partial, (tips + jnp.arange(tips - 1), children, P[children]))[0]
    return -counts @ jnp.log(freq @ partial[-1])
