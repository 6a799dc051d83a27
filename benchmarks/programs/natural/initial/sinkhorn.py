import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 2, "arrays", "300 × 400 points"


def inputs(scale=1.0):
    n, m = max(2, round(300 * scale**0.5)), max(2, round(400 * scale**0.5))
    g = np.random.default_rng(9)
    return g.random((n, 3)), 0.3 * g.standard_normal(n), 0.2 + g.random((m, 3)), np.full(m, 1 / m), 0.05, 40


def in_jax(x, logits, y, b, epsilon, iterations):
    a = jax.nn.softmax(logits)
    cost = (x**2).sum(1)[:, None] + (y**2).sum(1) - 2.0 * x @ y.T
    K = jnp.exp(-cost / epsilon)

    def step(scalings, _):
        u = a / (K @ scalings[1])
        return (u, b / (u @ K)), None

    u, v = jax.lax.scan(step, (jnp.ones_like(a), jnp.ones_like(b)), length=iterations)[0]
    return u @ (K * cost) @ v
