import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 3, "loops", "starting states"


def inputs(scale=1.0):
    n, cases = np.random.default_rng(203).standard_normal, max(1, round(100 * scale))
    q = 0.4 * n((cases, 4)) + [1, 0, 0, 0]
    return (
        2 * np.eye(3) + 0.1 * n((3, 3)),
        4 * np.eye(3) + 0.1 * n((3, 3)),
        np.array([4.0, 6.0, 7.5]),
        q / np.linalg.norm(q, axis=1, keepdims=True),
        0.2 * n((cases, 3)),
        0.8,
        0.05,
        400,
    )


def in_jax(Kp, Kd, inertia, q0, omega0, max_torque, dt, steps):
    def cross(a, b):
        return jnp.stack([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])

    @jax.checkpoint
    def step(state, _):
        s, v, omega = state  # cases lie along the last axis
        torque = max_torque * jnp.tanh(-(Kp @ v + Kd @ omega) / max_torque)
        omega = omega + dt * (torque - cross(omega, inertia[:, None] * omega)) / inertia[:, None]
        s, v = s - 0.5 * dt * (v * omega).sum(0), v + 0.5 * dt * (s * omega + cross(v, omega))
        k = jax.lax.rsqrt(s**2 + (v**2).sum(0))
        return (k * s, k * v, omega), (1 - (k * s) ** 2).sum() + (0.5 * omega**2 + 0.05 * torque**2).sum()

    return dt * jax.lax.scan(step, (q0[:, 0], q0.T[1:], omega0.T), length=steps)[1].sum() / len(q0)
