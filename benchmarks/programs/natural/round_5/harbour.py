import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 3, "arrays", "a grid of 64 x 64"


def inputs(scale=1.0):
    g = np.random.default_rng(507)
    n = round(64 * scale**0.5)
    x = np.linspace(0, 1, n)
    eta0 = 0.8 * np.exp(-30 * ((x[:, None] - 0.7) ** 2 + (x - 0.4) ** 2))
    return (
        15 - 8 * x[:, None] + g.random((n, n)),
        g.normal(-4, 0.3, (n, n)),
        eta0,
        0.1 * g.standard_normal((60, (n + 3) // 4)),
        2.0,
        50.0,
    )


def in_jax(depth, log_drag, eta0, gauges, dt, dx):
    drag = jnp.exp(log_drag)
    drag_x, drag_y = 0.5 * dt * (drag[1:] + drag[:-1]), 0.5 * dt * (drag[:, 1:] + drag[:, :-1])

    @jax.checkpoint
    def advance(state, _):
        eta, u, v = state
        H = depth + eta
        Hx, Hy = 0.5 * (H[1:] + H[:-1]), 0.5 * (H[:, 1:] + H[:, :-1])
        u = (u - 9.81 * dt / dx * jnp.diff(eta, axis=0)) * Hx / (Hx + drag_x)
        v = (v - 9.81 * dt / dx * jnp.diff(eta, axis=1)) * Hy / (Hy + drag_y)
        eta -= (
            dt
            / dx
            * (
                jnp.diff(jnp.pad(u * Hx, ((1, 1), (0, 0))), axis=0)
                + jnp.diff(jnp.pad(v * Hy, ((0, 0), (1, 1))), axis=1)
            )
        )
        return (eta, u, v), eta[-1, ::4]

    (eta, _, _), record = jax.lax.scan(
        advance, (eta0, jnp.zeros_like(drag_x), jnp.zeros_like(drag_y)), length=len(gauges)
    )
    return ((record - gauges) ** 2).sum() + 1e-3 * jnp.mean(eta**2)
