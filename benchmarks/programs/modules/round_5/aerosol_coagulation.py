"""Brownian coagulation of a lognormal aerosol on a sectional grid, fitted to SMPS counts."""
import numpy as np
from scipy.constants import Boltzmann, pi

MEAN_FREE_PATH = 66e-9  # m
VISCOSITY = 1.81e-5  # Pa s


def cunningham(d):
    kn = 2 * MEAN_FREE_PATH / d
    return 1 + kn * (1.257 + 0.4 * np.exp(-1.1 / kn))


def fuchs_kernel(d, rho, T):
    D = Boltzmann * T * cunningham(d) / (3 * pi * VISCOSITY * d)
    c = np.sqrt(8 * Boltzmann * T / (pi * rho * pi / 6 * d**3))
    ell = 8 * D / (pi * c)
    g = ((d + ell) ** 3 - (d**2 + ell**2) ** 1.5) / (3 * d * ell) - d
    dsum, Dsum = np.add.outer(d, d), np.add.outer(D, D)
    gij = np.hypot(g[:, None], g[None, :])
    cij = np.hypot(c[:, None], c[None, :])
    return 2 * pi * Dsum * dsum / (dsum / (dsum + 2 * gij) + 8 * Dsum / (cij * dsum))


def splitting_factors(v):
    vsum = np.add.outer(v, v)
    return np.array([np.interp(vsum, v, row) for row in np.eye(len(v))])


def objective(x, d, counts, T=293.15, dt=30.0, nsteps=12):
    log_n, log_dg, sigma_g, density, log_wall = x
    z = (np.log(d * 1e9) - log_dg) / np.log(sigma_g)
    n = np.exp(-0.5 * z**2)
    n *= 1e6 * 10**log_n / n.sum()
    K = fuchs_kernel(d, 1e3 * density, T)
    f = splitting_factors(pi / 6 * d**3)
    for _ in range(nsteps):
        gain = 0.5 * np.einsum("kij,ij,i,j->k", f, K, n, n)
        loss = K @ n + 10**log_wall
        n = (n + dt * gain) / (1 + dt * loss)
    return np.mean((np.log1p(n * 1e-6) - np.log1p(counts)) ** 2)


def inputs():
    rng = np.random.default_rng(11)
    d = np.geomspace(10e-9, 500e-9, 14)
    counts = 5e4 * np.exp(-0.5 * (np.log(d / 75e-9) / 0.5) ** 2) * rng.lognormal(0, 0.1, d.size)
    return np.array([5.6, np.log(60.0), 1.7, 1.4, -3.6]), d, counts
