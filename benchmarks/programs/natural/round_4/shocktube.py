import jax
import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 1, "loops", "1,000 cells"


def inputs(scale=1.0):
    g = np.random.default_rng(404)
    n = round(1000 * scale)
    left = np.arange(n) < n // 2
    primitive = np.stack([np.where(left, 1.0, 0.25), np.zeros(n), np.where(left, 1.0, 0.2)]) + 0.02 * g.standard_normal(
        (3, n)
    )
    return primitive, np.linspace(1.0, 0.25, n), 0.3, 80


def in_jax(primitive, density, ratio, steps):
    mirror = jnp.array([[1.0], [-1.0], [1.0]])

    @jax.checkpoint
    def step(inner, _):
        rho, momentum, energy = U = jnp.concatenate([mirror * inner[:, :1], inner, mirror * inner[:, -1:]], axis=1)
        u = momentum / rho
        p = 0.4 * (energy - 0.5 * momentum * u)
        f, s = jnp.stack([momentum, momentum * u + p, (energy + p) * u]), jnp.abs(u) + jnp.sqrt(1.4 * p / rho)
        F = 0.5 * (f[:, :-1] + f[:, 1:]) - 0.5 * jnp.maximum(s[:-1], s[1:]) * jnp.diff(U)
        return inner - ratio * jnp.diff(F), None

    rho, u, p = primitive
    U = jax.lax.scan(step, jnp.stack([rho, rho * u, p / 0.4 + 0.5 * rho * u * u]), length=steps)[0]
    return jnp.mean((U[0] - density) ** 2)
