import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 2, "arrays", "multiply-adds (pupil and image sides go as its cube root)"


def inputs(scale=1.0):
    g = np.random.default_rng(108)
    n, m = 2 * round(48 * scale ** (1 / 3)), round(48 * scale ** (1 / 3))
    p = np.polynomial.legendre.legvander(np.linspace(-1, 1, n), 5).T
    modes = np.array([np.outer(p[i], p[j]) for i in range(6) for j in range(6 - i)][1:])
    return (
        0.3 * g.standard_normal(20),
        g.uniform(4e4, 6e4, 7),
        modes,
        np.linspace(-3, 3, 7),
        g.poisson(25, (7, m, m)).astype(float),
        m / 6,
        2.0,
    )


def in_jax(coefficients, flux, modes, defocus, images, field_of_view, background):
    x, u = np.linspace(-1, 1, modes.shape[1]), field_of_view * np.linspace(-1, 1, images.shape[1])
    r2 = x[:, None] ** 2 + x**2
    pupil, angle = ((r2 <= 1) & (r2 >= 0.04)).astype(float), np.pi * jnp.outer(x, u)
    C, S = jnp.cos(angle), jnp.sin(angle)
    phase = jnp.tensordot(coefficients, modes, 1) + defocus[:, None, None] * (2 * r2 - 1)
    re, im = pupil * jnp.cos(phase), pupil * jnp.sin(phase)
    for _ in range(2):
        re, im = (re @ C + im @ S).mT, (im @ C - re @ S).mT
    intensity = re**2 + im**2
    model = (flux / intensity.sum((1, 2)))[:, None, None] * intensity + background
    return (model - images * jnp.log(model)).sum()
