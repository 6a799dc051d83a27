import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 3, "arrays", "20 steps of 150 stars"


def inputs(scale=1.0):
    stars = max(2, round(150 * scale**0.5))
    g = np.random.default_rng(15)
    n = g.standard_normal
    return n((stars, 3)), 0.4 * n((stars, 3)), (0.5 + g.random(stars)) / stars, n((stars, 3)), 0.1, 0.02, 20


def in_jax(pos0, vel0, mass, observed, softening, dt, steps):
    @jax.checkpoint
    def acceleration(pos):
        separation = [c - c[:, None] for c in pos.T]
        inverse_cube = jax.lax.rsqrt(sum(d**2 for d in separation) + softening**2) ** 3
        return jnp.stack([(d * inverse_cube) @ mass for d in separation], axis=1)

    def step(state, _):
        pos, vel, acc = state
        vel = vel + 0.5 * dt * acc
        pos = pos + dt * vel
        acc = acceleration(pos)
        return (pos, vel + 0.5 * dt * acc, acc), None

    pos, vel, _ = jax.lax.scan(step, (pos0, vel0, acceleration(pos0)), length=steps)[0]
    return jnp.mean((pos - observed) ** 2) + 0.05 * (mass[:, None] * vel**2).sum()
