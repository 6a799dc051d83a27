import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 3, "loops", "pixels"


def inputs(scale=1.0):
    g = np.random.default_rng(201)
    y, x = np.meshgrid(
        np.linspace(-1, 1, round(300 * scale**0.5)), np.linspace(-1, 1, round(400 * scale**0.5)), indexing="ij"
    )
    moving, fixed = (
        np.sin(7 * (x + s)) * np.cos(5 * y + 2 * x) + 0.02 * g.standard_normal(x.shape) for s in (0.0, 0.03)
    )
    return (
        np.eye(3) + 0.02 * g.standard_normal((3, 3)),
        np.array([0.03, -0.01]),
        np.array([1.05, 0.02]),
        moving,
        fixed,
        0.15,
    )


def in_jax(H, lens, exposure, moving, fixed, delta):
    rows, cols = fixed.shape
    u, v = jnp.linspace(-1, 1, cols), jnp.linspace(-1, 1, rows)[:, None]
    a, b, w = (h[0] * u + h[1] * v + h[2] for h in H)
    a, b = a / w, b / w
    r2 = a**2 + b**2
    k = 1 + lens[0] * r2 + lens[1] * r2**2
    x, y = (a * k + 1) * (cols - 1) / 2, (b * k + 1) * (rows - 1) / 2
    inside = (x >= 0) & (x < cols - 1) & (y >= 0) & (y < rows - 1)
    j, i = jnp.floor(x), jnp.floor(y)
    fx, fy, at = x - j, y - i, (i * cols + j).astype(jnp.int32)
    p00, p01, p10, p11 = (jnp.take(moving.ravel(), at + o, mode="clip") for o in (0, 1, cols, cols + 1))
    r = exposure[0] * ((1 - fy) * ((1 - fx) * p00 + fx * p01) + fy * ((1 - fx) * p10 + fx * p11)) + exposure[1] - fixed
    return (
        jnp.where(inside, jnp.where(abs(r) < delta, 0.5 * r**2, delta * (abs(r) - 0.5 * delta)), 0.0).sum()
        / inside.sum()
    )
