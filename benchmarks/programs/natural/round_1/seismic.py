import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 2, "arrays", "grid cells"


def inputs(scale=1.0):
    g = np.random.default_rng(109)
    nz, nx = max(6, round(60 * scale**0.5)), 2 * round(45 * scale**0.5)
    z, x = np.indices((nz, nx))
    edge = np.minimum(np.minimum(x, nx - 1 - x), nz - 1 - z) / (0.15 * nx)
    a = (np.pi * 18 * (0.002 * np.arange(150) - 0.06)) ** 2
    velocity = 1800 + 1000 * z / nz + 30 * g.standard_normal((nz, nx))
    return (
        velocity,
        (1 - 2 * a) * np.exp(-a),
        np.exp(-0.08 * np.maximum(1 - edge, 0) ** 2),
        0.1 * g.standard_normal((150, nx // 2)),
        10.0,
        0.002,
    )


def in_jax(velocity, wavelet, sponge, traces, dx, dt):
    courant = ((velocity * dt / dx) ** 2)[1:-1, 1:-1]

    def step(state, amplitude):
        previous, u = state
        lap = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
        following = (
            (sponge * (2 * u - sponge * previous + jnp.pad(courant * lap, 1))).at[3, u.shape[1] // 2].add(amplitude)
        )
        return (u, following), following[2, ::2]

    synthetic = jax.lax.scan(step, (jnp.zeros_like(velocity),) * 2, wavelet)[1]
    return 0.5 * ((synthetic - traces) ** 2).sum() + 1e-8 * sum((jnp.diff(velocity, axis=a) ** 2).sum() for a in (0, 1))
