import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 1, "arrays", "80 turbines and 36 directions"


def inputs(scale=1.0):
    g = np.random.default_rng(506)
    n = round(80 * scale**0.5)
    rose = g.random((36, 12))
    return g.uniform(0, 650 * n**0.5, 2 * n), np.arange(36) * np.pi / 18, np.linspace(4.5, 15.5, 12), rose / rose.sum()


def in_jax(layout, bearings, speeds, rose):
    x, y = layout.reshape(2, -1)

    @jax.checkpoint
    def sector(given):
        c, s, frequency = given
        along, across = c * x + s * y, c * y - s * x
        dx, dy = along[:, None] - along, across[:, None] - across
        inverse = (0.035 * jnp.maximum(dx, 0.0) + 130 / 8**0.5) ** -2
        squares = jnp.where(dx > 0, (1 - jnp.sqrt(1 - 0.1 * 130**2 * inverse)) ** 2 * jnp.exp(-(dy**2) * inverse), 0.0)
        speed = jnp.outer(speeds, 1 - jnp.sqrt(squares.sum(1) + 1e-12))
        return frequency @ (jnp.clip((speed - 4) / 5.8, 0, 1) ** 3).sum(1)

    energy = 8.76 * 3.35 * jax.lax.map(sector, (jnp.cos(bearings), jnp.sin(bearings), rose)).sum()
    distance = jnp.sqrt((x[:, None] - x) ** 2 + (y[:, None] - y) ** 2 + 1e8 * jnp.eye(len(x)))
    return (jnp.maximum(0.0, 4 - distance / 130) ** 2).sum() - energy
