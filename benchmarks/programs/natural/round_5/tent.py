import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 2, "arrays", "a net of 200 x 200 points"


def inputs(scale=1.0):
    g = np.random.default_rng(510)
    n = round(200 * scale**0.5)
    x, y = np.meshgrid(0.1 * np.arange(n), 0.1 * np.arange(n), indexing="ij")
    frame = np.stack([x, y, (x - x.mean()) * (y - y.mean()) / (0.1 * n)], axis=-1)
    free = frame[1:-1, 1:-1].ravel() + 0.005 * g.standard_normal(3 * (n - 2) ** 2)
    return free, np.array([60.0, 45.0, 4.0, 0.3]), frame, 0.1001, 1.2, 3.0


def in_jax(free, stiffness, frame, spacing, weight, pressure):
    inner = free.reshape(len(frame) - 2, -1, 3)
    X = [frame[..., k].at[1:-1, 1:-1].set(inner[..., k]) for k in range(3)]  # one plane for each coordinate

    def dot(a, b):
        return sum(p * q for p, q in zip(a, b))

    def springs(edges):
        strain = jnp.sqrt(dot(edges, edges)) / spacing - 1
        return 0.5 * (jnp.where(strain > 0, 1.0, 0.05) * strain**2).sum()

    warp, weft = [c[1:] - c[:-1] for c in X], [c[:, 1:] - c[:, :-1] for c in X]
    a, b = [c[1:, 1:] - c[:-1, :-1] for c in X], [c[:-1, 1:] - c[1:, :-1] for c in X]
    shear = (dot([c[:, :-1] for c in warp], [c[:-1] for c in weft]) ** 2).sum() / spacing**4
    vector_area = [0.5 * (a[i] * b[j] - a[j] * b[i]) for i, j in ((1, 2), (2, 0), (0, 1))]
    area = jnp.sqrt(dot(vector_area, vector_area))
    normal = [c / area for c in vector_area]
    bending = (1 - sum(c[1:] * c[:-1] for c in normal)).sum() + (1 - sum(c[:, 1:] * c[:, :-1] for c in normal)).sum()
    height = 0.25 * (X[2][1:, 1:] + X[2][1:, :-1] + X[2][:-1, 1:] + X[2][:-1, :-1])
    return (
        stiffness @ jnp.stack([springs(warp), springs(weft), shear, bending])
        + (height * (weight * area - pressure * vector_area[2])).sum()
    )
