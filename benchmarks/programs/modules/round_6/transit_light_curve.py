"""Small-planet transit with quadratic limb darkening and a Matern Gaussian-process baseline."""
import numpy as np
from scipy.linalg import cholesky, solve_triangular


def eccentric_anomaly(M, e):
    E = M + e * np.sin(M)
    for _ in range(6):
        E -= (E - e * np.sin(E) - M) / (1 - e * np.cos(E))
    return E


def separation(t, t0, period, a, b, e, w):
    E0 = 2 * np.arctan(np.sqrt((1 - e) / (1 + e)) * np.tan((np.pi / 2 - w) / 2))
    M = np.mod(2 * np.pi * (t - t0) / period + E0 - e * np.sin(E0), 2 * np.pi)
    E = eccentric_anomaly(M, e)
    f = 2 * np.arctan2(np.sqrt(1 + e) * np.sin(E / 2), np.sqrt(1 - e) * np.cos(E / 2))
    return a * (1 - e * np.cos(E)) * np.sqrt(1 - np.sin(w + f) ** 2 * (1 - (b / a) ** 2))


def flux(z, p, u1, u2):
    area = np.zeros_like(z)
    area[z <= 1 - p] = p**2
    limb = np.abs(z - 1) < p
    zl = z[limb]
    k0 = np.arccos((p**2 + zl**2 - 1) / (2 * p * zl))
    k1 = np.arccos((1 - p**2 + zl**2) / (2 * zl))
    area[limb] = (p**2 * k0 + k1 - 0.5 * np.sqrt(4 * zl**2 - (1 + zl**2 - p**2) ** 2)) / np.pi
    mu = np.sqrt(1 - np.minimum(z, 1 - p / 2) ** 2)
    return 1 - area * (1 - u1 * (1 - mu) - u2 * (1 - mu) ** 2) / (1 - u1 / 3 - u2 / 6)


def objective(theta, t, y, yerr, period):
    t0, p, a, b, e, w, u1, u2, ln_amp, ln_scale = theta
    resid = y - flux(separation(t, t0, period, a, b, e, w), p, u1, u2)
    r = np.sqrt(3) * np.abs(t[:, None] - t) / np.exp(ln_scale)
    K = np.exp(2 * ln_amp) * (1 + r) * np.exp(-r)
    K[np.diag_indices_from(K)] += yerr**2
    L = cholesky(K, lower=True)
    white = solve_triangular(L, resid, lower=True)
    return 0.5 * white @ white + np.log(L.diagonal()).sum()


def inputs():
    rng = np.random.default_rng(209458)
    t = np.linspace(-0.1, 0.1, 45)
    y = flux(separation(t, 0.0, 3.52, 8.8, 0.5, 0.1, 0.7), 0.12, 0.35, 0.22) + rng.normal(0, 4e-4, 45)
    theta = np.array([0.0007, 0.117, 8.7, 0.48, 0.11, 0.65, 0.33, 0.25, -7.8, -3.0])
    return theta, t, y, np.full(45, 4e-4), 3.52
