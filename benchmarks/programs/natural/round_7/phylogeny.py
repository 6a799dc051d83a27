import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 2, "loops", "24 taxa, 1,500 sites"
EDITS = {
    "objective": ["prior = 10.0 * np.sum(lengths)", "prior = 5.0 * np.sum(lengths)"],
    "helper": ["stay = np.exp(-beta * length)", "stay = (1.0 + beta * length / 0.8) ** -0.8"],
}


def inputs(scale=1.0):
    rng = np.random.default_rng(2)
    taxa, sites = 24, max(2, round(1500 * scale))
    free, children = list(range(taxa)), []
    for k in range(taxa - 1):
        children.append([free.pop(rng.integers(len(free))) for _ in range(2)])
        free.append(taxa + k)
    alignment = np.where(
        rng.random((sites, taxa)) < 0.2, rng.integers(0, 4, (sites, taxa)), rng.integers(0, 4, (sites, 1))
    )
    return (rng.normal(-2.3, 0.5, 2 * taxa - 2), rng.normal(0, 0.2, 4), np.array(children, dtype=np.int64), alignment)


def in_jax(log_lengths, logits, children, alignment):
    freqs, lengths = jax.nn.softmax(logits), jnp.exp(log_lengths)
    stay = jnp.exp(-lengths / (1 - jnp.sum(freqs**2)))[:, None, None]
    probs = (1 - stay) * freqs + stay * jnp.eye(4)
    sites, taxa = alignment.shape
    partial = jnp.concatenate([jax.nn.one_hot(alignment.T, 4), jnp.zeros((taxa - 1, sites, 4))])

    def join(partial, x):
        node, pair = x
        up = jnp.einsum("cij,csj->csi", probs[pair], partial[pair])
        return partial.at[node].set(up[0] * up[1]), None

    partial, _ = jax.lax.scan(join, partial, (taxa + jnp.arange(taxa - 1), children))
    return 10.0 * jnp.sum(lengths) - jnp.sum(jnp.log(partial[-1] @ freqs))
