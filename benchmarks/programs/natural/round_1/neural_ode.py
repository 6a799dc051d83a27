import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 5, "arrays", "trajectories in the batch"


def inputs(scale=1.0):
    n, batch = np.random.default_rng(107).standard_normal, max(1, round(100 * scale))
    observed = n((batch, 4)) + 0.1 * n((31, batch, 4)).cumsum(axis=0)
    return n((4, 32)) / 2, 0.1 * n(32), n((32, 32)) / 6, 0.1 * n(32), n((32, 4)) / 6, observed, 0.1


def in_jax(W1, b1, W2, b2, W3, observed, dt):
    def field(y):
        return jnp.tanh(jnp.tanh(y @ W1 + b1) @ W2 + b2) @ W3

    def step(y, target):
        k2 = field(y + 0.5 * dt * field(y))
        y = y + dt * k2
        return y, jnp.mean((y - target) ** 2) + 0.01 * dt * jnp.mean(k2**2)

    return jax.lax.scan(step, observed[0], observed[1:])[1].mean()
