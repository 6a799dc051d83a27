import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE = 3, "arrays"
UNIT = "3,000 reflections of 60 atoms"


def inputs(scale=1.0):
    g = np.random.default_rng(68)
    n = round(3000 * scale)
    metric = np.linalg.inv([[196.0, 0.0, -40.0], [0.0, 289.0, 0.0], [-40.0, 0.0, 361.0]])
    a = np.array([[2.31, 1.02, 1.59, 0.87], [3.0, 1.8, 1.5, 0.7], [3.05, 2.29, 1.55, 0.87], [6.91, 5.2, 1.44, 1.59]])
    b = np.array([[20.8, 10.2, 0.57, 51.7], [16.0, 7.0, 0.4, 40.0], [13.3, 5.7, 0.32, 32.9], [1.47, 22.2, 0.25, 56.2]])
    hkl, observed = g.integers(-14, 15, (n, 3)).astype(float), g.exponential(400.0, n)
    atoms = g.random((60, 3)), g.uniform(1.5, 4.0, 60), g.uniform(0.8, 1.0, 60)
    return *atoms, hkl, metric, a, b, g.choice(4, 60, p=[0.65, 0.1, 0.2, 0.05]), observed, 10 + np.sqrt(observed)


def in_jax(xyz, b_iso, occupancy, hkl, metric, a, b, element, observed, sigma):
    s2 = 0.25 * ((hkl @ metric) * hkl).sum(1)
    factors = (a * jnp.exp(-b * s2[:, None, None])).sum(2)
    mate = xyz * np.array([-1.0, 1.0, -1.0]) + np.array([0.0, 0.5, 0.5])
    waves = 2.0 * np.pi * hkl
    terms = jnp.exp(-jnp.outer(s2, b_iso)) * (jnp.cos(waves @ xyz.T) + jnp.cos(waves @ mate.T))
    by_element = terms @ (occupancy[:, None] * (element[:, None] == jnp.arange(len(a))))
    intensity = (2.0 * (by_element * factors).sum(1)) ** 2
    weight = 1.0 / (sigma**2 + (0.05 * observed) ** 2)
    scale = (weight * observed * intensity).sum() / (weight * intensity**2).sum()
    wr2 = jnp.sqrt((weight * (observed - scale * intensity) ** 2).sum() / (weight * observed**2).sum())
    return wr2 + 1e-3 * (jnp.diff(b_iso) ** 2).mean()
