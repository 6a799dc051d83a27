import jax.numpy as jnp
import numpy as np

ACTIVE, STYLE, UNIT = 3, "arrays", "1,200 reflections, 60 atoms"
EDITS = {
    "objective": [
        "chi2 = np.mean(w * (f_obs - k * f_calc) ** 2)",
        "chi2 = np.mean(np.log1p(w * (f_obs - k * f_calc) ** 2))",
    ],
    "helper": ["solvent = 1.0 - 0.75 * np.exp(-200.0 * s2)", "solvent = 1.0 - 0.85 * np.exp(-200.0 * s2)"],
}


def inputs(scale=1.0):
    rng = np.random.default_rng(7)
    n, atoms = max(4, round(1200 * scale)), 60
    cell = np.array([24.0, 31.0, 36.0])
    hkl = rng.integers(-14, 15, (n, 3)).astype(float)
    hkl[:, 2] = rng.integers(1, 20, n)
    a = np.array([[2.31, 1.02, 1.59, 0.87], [12.21, 3.13, 2.01, 1.17], [3.05, 2.29, 1.55, 0.87]])
    b = np.array([[20.84, 10.21, 0.57, 51.65], [0.006, 9.89, 29.0, 0.58], [13.28, 5.70, 0.32, 32.91]])
    return (
        np.cumsum(rng.normal(0, 0.9, (atoms, 3)), axis=0) / cell,
        rng.uniform(8, 25, atoms),
        rng.uniform(0.8, 1.0, atoms),
        rng.integers(0, 3, atoms),
        a,
        b,
        cell,
        hkl,
        rng.rayleigh(15, n),
        rng.uniform(1, 3, n),
    )


def in_jax(frac, b_iso, occupancy, element, a, b, cell, hkl, f_obs, sigma):
    s2 = 0.25 * jnp.sum((hkl / cell) ** 2, axis=1)
    scattering = jnp.sum(a * jnp.exp(-b * s2[:, None, None]), axis=2)[:, element]
    weight = occupancy * scattering * jnp.exp(-jnp.outer(s2, b_iso))
    phase = 2 * jnp.pi * (hkl @ frac.T)
    f_calc = (1 - 0.75 * jnp.exp(-200 * s2)) * jnp.hypot(
        jnp.sum(weight * jnp.cos(phase), axis=1), jnp.sum(weight * jnp.sin(phase), axis=1)
    )
    w = 1 / sigma**2
    k = jnp.sum(w * f_obs * f_calc) / jnp.sum(w * f_calc**2)
    bonds = jnp.linalg.norm(jnp.diff(frac, axis=0) * cell, axis=1)
    return jnp.mean(w * (f_obs - k * f_calc) ** 2) + 50 * jnp.mean((bonds - 1.5) ** 2) + 0.01 * jnp.var(b_iso)
