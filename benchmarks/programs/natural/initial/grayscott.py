import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 4, "arrays", "30 steps of 80 × 80 cells"


def inputs(scale=1.0):
    side = max(3, round(80 * scale**0.5))
    g = np.random.default_rng(27)
    y, x = np.indices((side, side)) / side
    seed = np.exp(-((x - 0.5) ** 2 + (y - 0.4) ** 2) / 0.02) + 0.05 * g.random(x.shape)
    pattern = 0.15 * (1 + np.sin(12 * np.pi * x) * np.sin(12 * np.pi * y))
    return 1 - 0.5 * seed, 0.25 * seed, 0.03 + 0.02 * x, np.array([0.16, 0.08, 0.06]), pattern, 1.0, 30


def in_jax(u0, v0, feed, params, pattern, dt, steps):
    Du, Dv, kill = params

    def laplacian(a):
        p = jnp.pad(a, 1, "wrap")  # twice as fast as four rolls
        return p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * a

    def tendencies(u, v):
        reaction = u * v**2
        return Du * laplacian(u) - reaction + feed * (1 - u), Dv * laplacian(v) + reaction - (feed + kill) * v

    @jax.checkpoint
    def step(state, _):
        u, v = state
        du1, dv1 = tendencies(u, v)
        du2, dv2 = tendencies(u + 0.5 * dt * du1, v + 0.5 * dt * dv1)
        du3, dv3 = tendencies(u + 0.5 * dt * du2, v + 0.5 * dt * dv2)
        du4, dv4 = tendencies(u + dt * du3, v + dt * dv3)
        return (u + dt / 6 * (du1 + 2 * du2 + 2 * du3 + du4), v + dt / 6 * (dv1 + 2 * dv2 + 2 * dv3 + dv4)), None

    return ((jax.lax.scan(step, (u0, v0), length=steps)[0][1] - pattern) ** 2).mean()
