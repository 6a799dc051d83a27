import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 2, "loops", "tetrahedra (the length of the beam)"


def inputs(scale=1.0):
    g = np.random.default_rng(103)
    nx = max(1, round(100 * scale))
    index = np.arange((nx + 1) * 49).reshape(nx + 1, 7, 7)
    rest = np.indices(index.shape).reshape(3, -1).T * 0.1 + g.uniform(-0.01, 0.01, (index.size, 3))
    walks = np.array([np.cumsum([0, a, b, 57 - a - b]) for a in (49, 7, 1) for b in (49, 7, 1) if a != b])
    tets = (index[:-1, :-1, :-1].reshape(-1, 1, 1) + walks).reshape(-1, 4)
    x = rest * [1.05, 0.98, 0.98] + 0.1 * np.sin(rest[:, :1]) + g.uniform(-0.005, 0.005, rest.shape)
    return np.ascontiguousarray(x), g.uniform(50, 150, len(tets)), np.ascontiguousarray(rest), tets, 0.35, 9.8


def in_jax(x, young, rest, tets, poisson, weight):
    def cross(a, b):
        return [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]

    def dot(a, b):
        return sum(p * q for p, q in zip(a, b))

    def edges(corners):
        return [[corners[k][i] - corners[0][i] for i in range(3)] for k in (1, 2, 3)]

    corners = [[c[t] for c in x.T] for t in tets.T]
    s, m = edges(corners), edges([[c[t] for c in rest.T] for t in tets.T])
    adjugate = [cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1])]
    det = dot(m[0], adjugate[0])
    stretch = sum(sum(s[k][i] * adjugate[k][j] for k in range(3)) ** 2 for i in range(3) for j in range(3)) / det**2
    log_j = jnp.log(dot(s[0], cross(s[1], s[2])) / det)
    mu, lam = young / (2 * (1 + poisson)), young * poisson / ((1 + poisson) * (1 - 2 * poisson))
    psi = 0.5 * mu * (stretch - 3) - mu * log_j + 0.5 * lam * log_j**2
    return (jnp.abs(det) / 6 * (psi + weight * 0.25 * sum(c[2] for c in corners))).sum()
