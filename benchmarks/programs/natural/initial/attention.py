import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 5, "arrays", "256 tokens of 128 features"


def inputs(scale=1.0):
    length, width = round(256 * scale ** (1 / 3)), 4 * round(32 * scale ** (1 / 3))
    n = np.random.default_rng(11).standard_normal
    weights = [n((width, width)) / np.sqrt(width) for _ in range(4)]
    return *weights, 1 + 0.1 * n(width), n((length, width)), 4


def in_jax(Wq, Wk, Wv, Wo, gain, x, heads):
    length, width = x.shape
    h = gain * (x - x.mean(-1, keepdims=True)) * jax.lax.rsqrt(x.var(-1, keepdims=True) + 1e-5)
    q, k, v = ((h @ W).reshape(length, heads, -1).transpose(1, 0, 2) for W in (Wq, Wk, Wv))
    scores = jnp.where(jnp.tri(length, dtype=bool), q @ k.mT / np.sqrt(width // heads), -1e9)
    out = x + (jax.nn.softmax(scores) @ v).transpose(1, 0, 2).reshape(length, width) @ Wo
    return jnp.mean((out[:-1] - x[1:]) ** 2)
