import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 4, "loops", "measurements"


def inputs(scale=1.0):
    g = np.random.default_rng(105)
    t = 0.5 * np.arange(1, max(3, round(2000 * scale)) + 1)
    px, py = 100 + 30 * np.sin(0.03 * t), 40 * np.sin(0.017 * t)
    z = np.column_stack([np.hypot(px, py), np.arctan2(py, px)]) + g.standard_normal((len(t), 2)) * [0.5, 0.01]
    return (
        np.log([0.01, 0.01, 0.02, 0.02]),
        np.log([0.3, 2e-4]),
        np.array([0.3, -0.2]),
        np.array([100.0, 0.0, 1.0, 0.5]),
        z,
        0.5,
        0.02,
    )


def in_jax(log_q, log_r, radar, x0, z, dt, drag):
    F = jnp.eye(4) + dt * jnp.eye(4, k=2) - drag * dt * jnp.diag(jnp.array([0.0, 0.0, 1.0, 1.0]))
    Q, R = jnp.diag(jnp.exp(log_q)), jnp.diag(jnp.exp(log_r))

    def mm(a, b):  # fuses, unlike a tiny dot
        return (a[:, :, None] * b).sum(1)

    @jax.checkpoint
    def step(state, measured):
        x, P = (F * state[0]).sum(1), mm(mm(F, state[1]), F.T) + Q
        dx, dy = x[:2] - radar
        r2 = dx**2 + dy**2
        r = jnp.sqrt(r2)
        H = jnp.array([[dx / r, dy / r], [-dy / r2, dx / r2]])
        innovation = measured - jnp.array([r, jnp.arctan2(dy, dx)])
        PH = mm(P[:, :2], H.T)
        S = mm(H, PH[:2]) + R
        det = S[0, 0] * S[1, 1] - S[0, 1] * S[1, 0]
        S_inv = jnp.array([[S[1, 1], -S[0, 1]], [-S[1, 0], S[0, 0]]]) / det
        K = mm(PH, S_inv)
        nll = 0.5 * ((innovation[:, None] * S_inv * innovation).sum() + jnp.log(det))
        return (x + (K * innovation).sum(1), P - mm(K, mm(H, P[:2]))), nll

    return jax.lax.scan(step, (x0, jnp.eye(4)), z)[1].sum()
