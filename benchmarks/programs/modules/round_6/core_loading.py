"""Two-group slab diffusion: flatten the power shape by zoning enrichment at a target k-effective."""
import numpy as np
from scipy.linalg import lu_factor, lu_solve


def cross_sections(enrichment, boron):
    return dict(
        D=(1.42, 0.38),
        removal=(0.0265 + 4e-4 * enrichment, 0.048 + 0.0135 * enrichment + 1.1e-2 * boron),
        nu_fission=(0.0032 + 0.0011 * enrichment, 0.162 * enrichment / (1 + 0.11 * enrichment) / 3.2),
        scatter=0.0175,
    )


def loss_operator(D, sigma, h):
    n = len(sigma)
    A = np.zeros((n, n))
    for i in range(n):
        A[i, i] = sigma[i] + 2 * D / h**2
        if i > 0:
            A[i, i - 1] = -D / h**2
        if i < n - 1:
            A[i, i + 1] = -D / h**2
    A[0, 0] -= D / h**2  # reflective centre line
    return A


def objective(x, cells_per_zone, burnup, half_width=60.0, k_target=1.0):
    enrichment = np.repeat(x[:-1], cells_per_zone) * np.exp(-0.012 * burnup)
    xs = cross_sections(enrichment, x[-1])
    h = half_width / enrichment.size
    fast, thermal = (lu_factor(loss_operator(D, s, h)) for D, s in zip(xs["D"], xs["removal"]))

    source, k = np.ones(enrichment.size), 1.0
    for _ in range(40):
        phi1 = lu_solve(fast, source / k)
        phi2 = lu_solve(thermal, xs["scatter"] * phi1)
        new = xs["nu_fission"][0] * phi1 + xs["nu_fission"][1] * phi2
        k *= new.sum() / source.sum()
        source = new
    power = source / source.mean()
    return power.max() + np.std(power) + 200 * (k - k_target) ** 2


def inputs():
    rng = np.random.default_rng(235)
    return np.array([2.4, 2.7, 3.1, 3.6, 0.9]), 4, rng.uniform(0, 15, 16)
