import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 3, "arrays", "steps of the horizon"


def inputs(scale=1.0):
    g = np.random.default_rng(307)
    return (
        g.uniform(2, 6, 16),
        g.uniform(0.7, 1.4, 16),
        0.5 * g.standard_normal((16, 4)),
        g.uniform(0.5, 1.5, 32),
        0.02,
        0.05,
        max(2, round(200 * scale)),
    )


def in_jax(stiffness, mass, actuators, weights, damping, dt, horizon):
    n, m = actuators.shape
    D = np.eye(n) - np.eye(n, k=-1)
    K = D.T @ (stiffness[:, None] * D) / mass[:, None]
    Ac = jnp.block([[jnp.zeros((n, n)), jnp.eye(n)], [-K, -damping * K]])
    A = jnp.eye(2 * n) + dt * Ac + 0.5 * dt**2 * Ac @ Ac
    B, Q = jnp.concatenate([jnp.zeros((n, m)), dt * actuators / mass[:, None]]), jnp.diag(weights)

    def step(P, _):
        BP = B.T @ P
        gain = jax.lax.stop_gradient(
            jnp.linalg.solve(0.1 * jnp.eye(m) + BP @ B, BP @ A)
        )  # optimal, so P is stationary in it
        closed = A - B @ gain
        return Q + 0.1 * gain.T @ gain + closed.T @ P @ closed, jnp.trace(P[n:, n:])

    P, traces = jax.lax.scan(step, Q, length=horizon)
    return (jnp.trace(P) + dt * traces.sum()) / horizon + 0.1 * (actuators**2).sum() + 0.01 * stiffness.sum()
