"""Residual variance of two equivalent current dipoles in a three-shell spherical head."""
import numpy as np
from scipy import linalg

RADIUS = 9.0  # cm
SIGMA = 0.33
# Berg's approximation: eccentricity and magnitude factors
BERG = ((0.4407, 0.4677), (0.8937, 0.0818), (-0.0572, 0.1115))


def sphere_leadfield(r0, electrodes):
    d = electrodes - r0
    dn = linalg.norm(d, axis=1, keepdims=True)
    proj = np.einsum("ij,ij->i", electrodes, d)[:, None]
    lf = 2 * d / dn**3 + (electrodes * dn + d * RADIUS) / (RADIUS * dn * (RADIUS * dn + proj))
    return lf / (4 * np.pi * SIGMA)


def leadfield(positions, electrodes):
    blocks = [sum(lam * sphere_leadfield(mu * r0, electrodes) for mu, lam in BERG) for r0 in positions]
    G = np.hstack(blocks)
    return G - G.mean(axis=0)


def objective(positions, electrodes, eeg, noise_cov):
    L = linalg.cholesky(noise_cov, lower=True)
    G = linalg.solve_triangular(L, leadfield(positions, electrodes), lower=True)
    Y = linalg.solve_triangular(L, eeg, lower=True)
    moments = np.linalg.pinv(G) @ Y
    return 100 * linalg.norm(Y - G @ moments, "fro") ** 2 / np.sum(Y**2)


def inputs():
    rng = np.random.default_rng(311)
    i = np.arange(19)
    z = (i + 0.5) / 19
    phi = i * np.pi * (3 - np.sqrt(5))
    electrodes = RADIUS * np.c_[np.sqrt(1 - z**2) * np.cos(phi), np.sqrt(1 - z**2) * np.sin(phi), z]
    truth = np.array([[4.0, 0.5, 3.0], [-4.2, -0.3, 3.5]])
    eeg = leadfield(truth, electrodes) @ rng.normal(0, 500, (6, 8)) + rng.normal(0, 0.3, (19, 8))
    noise_cov = 0.09 * (np.eye(19) + 0.2 * np.exp(electrodes @ electrodes.T / RADIUS**2 - 1))
    return truth + rng.normal(0, 0.6, (2, 3)), electrodes, eeg - eeg.mean(0), noise_cov
