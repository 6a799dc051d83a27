import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 3, "loops", "a lattice of 48 x 48 x 16"


def inputs(scale=1.0):
    g = np.random.default_rng(504)
    n = round(48 * scale**0.5)
    return (
        (g.random((n * n * 16, 2)) * [np.pi, 2 * np.pi]).ravel(),
        np.array([1.0, 0.4, 0.05, 0.02]),
        np.array([0.01, 0.0, 0.12]),
        n,
        n,
        16,
    )


def in_jax(angles, material, field, nx, ny, nz):
    theta, phi = angles.reshape(-1, 2).T.reshape(2, nx, ny, nz)
    J, D, uniaxial, cubic = material
    m = jnp.stack([jnp.sin(theta) * jnp.cos(phi), jnp.sin(theta) * jnp.sin(phi), jnp.cos(theta)])

    def bonds(a, b, p, q):
        return -J * (a * b).sum() - D * (a[p] * b[q] - a[q] * b[p]).sum()

    return (
        bonds(m, jnp.roll(m, -1, 1), 1, 2)
        + bonds(m, jnp.roll(m, -1, 2), 2, 0)
        + bonds(m[..., :-1], m[..., 1:], 0, 1)
        + cubic * (m**4).sum()
        - uniaxial * (m[2] ** 2).sum()
        - field @ m.sum((1, 2, 3))
    )
