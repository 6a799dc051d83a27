import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 1, "arrays", "grid cells"


def inputs(scale=1.0):
    g = np.random.default_rng(209)
    n = max(10, round(90 * scale**0.5))
    return g.uniform(0.2, 0.8, (n, n)), g.uniform(0.5, 1.5, (n, n)) / n**2, 0.4, 40


def in_jax(design, source, volume, iterations):
    d = jnp.pad(design, 1)
    density = (4 * design + d[2:, 1:-1] + d[:-2, 1:-1] + d[1:-1, 2:] + d[1:-1, :-2]) / 8
    k = 0.01 + 0.99 * jnp.pad(density, 1) ** 3
    kx, ky = 0.5 * (k[1:-1, 1:] + k[1:-1, :-1]), 0.5 * (k[1:, 1:-1] + k[:-1, 1:-1])
    diagonal = kx[:, 1:] + kx[:, :-1] + ky[1:] + ky[:-1]

    @jax.checkpoint
    def iterate(state, _):  # the solve is cut short, so the iterations themselves are differentiated
        T, r, p, rz = state
        Ap = -jnp.diff(kx * jnp.diff(jnp.pad(p, ((0, 0), (1, 1))))) - jnp.diff(
            ky * jnp.diff(jnp.pad(p, ((1, 1), (0, 0))), axis=0), axis=0
        )
        alpha = rz / jnp.vdot(p, Ap)
        r = r - alpha * Ap
        z = r / diagonal
        rz_new = jnp.vdot(r, z)
        return (T + alpha * p, r, z + rz_new / rz * p, rz_new), None

    p = source / diagonal
    T = jax.lax.scan(iterate, (jnp.zeros_like(source), source, p, jnp.vdot(source, p)), length=iterations)[0][0]
    return jnp.vdot(source, T) + 100.0 * (density.mean() - volume) ** 2
