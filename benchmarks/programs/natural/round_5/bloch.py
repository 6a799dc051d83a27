import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 2, "loops", "400 spins through 200 samples"


def inputs(scale=1.0):
    g = np.random.default_rng(501)
    n = round(400 * scale)
    position = np.linspace(-2.0, 2.0, n)
    inside = 1.0 * (np.abs(position) < 0.7)
    rf = np.stack([2.4 * np.sinc(np.linspace(-3, 3, 200)), np.zeros(200)]) + 0.1 * g.standard_normal((2, 200))
    return (
        rf,
        g.normal(7.0, 0.2, 200),
        position,
        g.uniform(0.8, 1.2, n),
        g.uniform(30, 100, n),
        np.stack([0 * inside, inside, 1 - inside]),
        900.0,
        0.02,
    )


def in_jax(rf, gradient, position, b1, t2, target, t1, dt):
    e1, e2 = jnp.exp(-dt / t1), jnp.exp(-dt / t2)

    @jax.checkpoint
    def step(m, sample):
        x, y, z = m
        u, v, w = b1 * sample[0], b1 * sample[1], position * sample[2]
        strength = jnp.sqrt(u * u + v * v + w * w + 1e-12)
        u, v, w = u / strength, v / strength, w / strength
        c, s = jnp.cos(strength * dt), jnp.sin(strength * dt)
        k = (1 - c) * (u * x + v * y + w * z)
        return (
            e2 * (c * x + s * (y * w - z * v) + k * u),
            e2 * (c * y + s * (z * u - x * w) + k * v),
            1 + e1 * (c * z + s * (x * v - y * u) + k * w - 1),
        ), None

    zero = jnp.zeros_like(position)
    m = jax.lax.scan(step, (zero, zero, zero + 1), (*rf, gradient))[0]
    return ((jnp.stack(m) - target) ** 2).sum() / len(position) + 1e-3 * dt * (rf**2).sum()
