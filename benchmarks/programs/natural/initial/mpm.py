import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 2, "loops", "20 steps of 1,600 particles"


def inputs(scale=1.0):
    n, cells = max(1, round(1600 * scale)), max(8, round(48 * scale**0.5))
    dt = 5e-4 * min(1.0, 48 / cells)  # a finer grid is stable only with a shorter step
    g = np.random.default_rng(2)
    x0 = [0.3, 0.05] + 0.4 * g.random((n, 2))
    v0 = [0.5, -1.0] + 0.1 * g.standard_normal((n, 2))
    return v0, 100 + 20 * g.random(n), x0, x0 + [0.05, 0.02], cells, 20, dt


def in_jax(v0, young, x0, target, cells, steps, dt):
    n, dx = len(x0), 1.0 / cells
    mass, eye = (0.5 * dx) ** 2, jnp.eye(2)
    stencil = np.indices((3, 3)).reshape(2, 9).T
    floor = (np.arange(cells * cells) % cells < 3)[:, None] & np.array([False, True])
    mu, lam = 0.4 * young[:, None, None], 0.3 * young[:, None, None]

    def step(state, _):
        x, v, C, F = state
        base = (x / dx - 0.5).astype(int)
        f = x / dx - base
        w = jnp.stack([0.5 * (1.5 - f) ** 2, 0.75 - (f - 1.0) ** 2, 0.5 * (f - 0.5) ** 2], axis=1)
        weight = (w[:, :, None, 0] * w[:, None, :, 1]).reshape(n, 9, 1)
        node = (base[:, None] + stencil) @ np.array([cells, 1])
        offset = stencil - f[:, None]
        F = (eye + dt * C) @ F
        J = F[:, 0, 0] * F[:, 1, 1] - F[:, 0, 1] * F[:, 1, 0]
        stress = mu * (F @ F.mT - eye) + lam * jnp.log(J)[:, None, None] * eye
        affine = mass * (C - 4.0 * dt / dx**2 * stress)
        momentum = mass * v[:, None] + dx * offset @ affine.mT
        grid = jnp.zeros((cells * cells, 3)).at[node].add(jnp.concatenate([weight * momentum, weight * mass], axis=2))
        grid_v = grid[:, :2] / jnp.where(grid[:, 2:] > 0, grid[:, 2:], 1.0) - jnp.array([0.0, 9.8]) * dt
        share = weight * jnp.where(floor & (grid_v < 0), 0.0, grid_v)[node]
        v = share.sum(1)
        return (x + dt * v, v, 4.0 / dx * share.mT @ offset, F), None

    start = x0, v0, jnp.zeros((n, 2, 2)), jnp.broadcast_to(eye, (n, 2, 2))
    return ((jax.lax.scan(step, start, length=steps)[0][0] - target) ** 2).sum() / n
