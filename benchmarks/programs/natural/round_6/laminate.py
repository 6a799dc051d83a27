import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE = 2, "loops"
UNIT = "2,000 panels of 12 plies under 6 load cases"


def inputs(scale=1.0):
    g = np.random.default_rng(62)
    n = round(2000 * scale)
    angles = np.radians(np.tile([0.0, 45.0, -45.0, 90.0], 3) + 8 * g.standard_normal((n, 12)))
    q = np.array([[181.8, 2.9, 0.0], [2.9, 10.3, 0.0], [0.0, 0.0, 7.2]])
    limits = np.array([1.5, 1.2, 0.04, 0.246, 0.068])
    return angles, g.uniform(0.1, 0.25, (n, 12)), q, limits, 0.2 * g.standard_normal((n, 6, 3))


def in_jax(angles, thickness, q, limits, loads):
    def times(a, b):  # small matrices are nested lists of arrays, with panels along the last axis
        return [[sum(u * v for u, v in zip(row, column)) for column in zip(*b)] for row in a]

    c, s = jnp.cos(2 * angles.T), jnp.sin(2 * angles.T)
    cc, ss = 0.5 + 0.5 * c, 0.5 - 0.5 * c
    t = [[cc, ss, 0.5 * s], [ss, cc, -0.5 * s], [-s, s, c]]
    qt = times([[q[i, j] for j in range(3)] for i in range(3)], t)
    a = [[(thickness.T * entry).sum(0) for entry in row] for row in times(list(zip(*t)), qt)]
    cofactors = [
        [a[i - 2][j - 2] * a[i - 1][j - 1] - a[i - 2][j - 1] * a[i - 1][j - 2] for j in range(3)] for i in range(3)
    ]
    determinant = sum(u * v for u, v in zip(a[0], cofactors[0]))
    compliance = [[entry / determinant for entry in row] for row in zip(*cofactors)]
    strain = times(compliance, [[load[:, None]] for load in loads.T])
    (along,), (across,), (shear,) = times(qt, strain)
    xt, xc, yt, yc, ultimate = 1 / limits
    fibre = (along * jnp.where(along >= 0, xt, xc)) ** 2
    matrix = (across * jnp.where(across >= 0, yt, yc)) ** 2 + (shear * ultimate) ** 2
    return thickness.sum() + ((fibre**2 + matrix**2).sum((0, 1)) ** 0.25).sum()
