import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 3, "loops", "200 spins, 128 pulse samples"
EDITS = {
    "objective": ["return error / len(position) + 0.01 * power", "return error / len(position) + 0.03 * power"],
    "helper": ["e2 = np.exp(-dt / 60.0)", "e2 = np.exp(-dt / 45.0)"],
}


def inputs(scale=1.0):
    rng = np.random.default_rng(3)
    n = max(2, round(200 * scale))
    t = np.linspace(-2, 2, 128)
    z = np.sort(rng.uniform(-2, 2, n))
    flip = 0.5 * np.pi * np.exp(-((z / 0.6) ** 4))
    return (
        1.6 * np.sinc(t) + rng.normal(0, 0.02, 128),
        rng.normal(0, 0.05, 128),
        6 + rng.normal(0, 0.1, 128),
        z,
        np.stack([0 * z, np.sin(flip), np.cos(flip)], axis=1),
        0.03,
    )


def in_jax(rf_x, rf_y, grad, position, target, dt):
    e1, e2 = jnp.exp(-dt / 900.0), jnp.exp(-dt / 60.0)

    def spin(z):
        def step(m, x):
            field = jnp.array([x[0], x[1], x[2] * z])
            strength = jnp.linalg.norm(field)
            axis = field / strength
            c, s = jnp.cos(-strength * dt), jnp.sin(-strength * dt)
            m = c * m + s * jnp.cross(axis, m) + (1 - c) * (axis @ m) * axis
            return m * jnp.array([e2, e2, e1]) + jnp.array([0.0, 0.0, 1 - e1]), None

        return jax.lax.scan(step, jnp.array([0.0, 0.0, 1.0]), (rf_x, rf_y, grad))[0]

    error = jnp.sum((jax.vmap(spin)(position) - target) ** 2)
    return error / len(position) + 0.01 * dt * jnp.sum(rf_x**2 + rf_y**2)
