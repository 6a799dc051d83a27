"""Restricted Hartree-Fock energy of H2 as a function of bond length and Gaussian exponents."""
from itertools import product

import numpy as np
from scipy.linalg import eigh
from scipy.special import hyp1f1


def boys(t):
    return hyp1f1(0.5, 1.5, -t)


def integrals(exponents, centres, nuclei):
    n = len(exponents)
    S, H, P = np.zeros((n, n)), np.zeros((n, n)), np.zeros((n, n))
    p = np.add.outer(exponents, exponents)
    for i, j in product(range(n), repeat=2):
        a, b = exponents[i], exponents[j]
        mu = a * b / p[i, j]
        r2 = (centres[i] - centres[j]) ** 2
        P[i, j] = (a * centres[i] + b * centres[j]) / p[i, j]
        S[i, j] = (4 * mu / p[i, j]) ** 0.75 * np.exp(-mu * r2)
        H[i, j] = mu * (3 - 2 * mu * r2) * S[i, j]
        for z in nuclei:
            H[i, j] -= 2 * np.sqrt(p[i, j] / np.pi) * S[i, j] * boys(p[i, j] * (P[i, j] - z) ** 2)
    left = p[:, :, None, None]
    rho = left * p / (left + p)
    eri = 2 * np.sqrt(rho / np.pi) * np.einsum("ij,kl->ijkl", S, S)
    eri *= boys(rho * (P[:, :, None, None] - P) ** 2)
    return S, H, eri


def objective(x, n_occ=1, max_iter=50):
    bond = x[0]
    nuclei = np.array([-0.5, 0.5]) * bond
    exponents = np.tile(np.exp(x[1:]), 2)
    S, H, eri = integrals(exponents, np.repeat(nuclei, len(x) - 1), nuclei)

    D = np.zeros_like(H)
    for _ in range(max_iter):
        F = H + 2 * np.einsum("pqrs,rs->pq", eri, D) - np.einsum("prqs,rs->pq", eri, D)
        _, C = eigh(F, S)
        D_new = C[:, :n_occ] @ C[:, :n_occ].T
        if np.allclose(D, D_new, rtol=0, atol=1e-11):
            break
        D = D_new
    return np.trace(D @ (H + F)) + 1 / bond


def inputs():
    rng = np.random.default_rng(406)
    return (np.array([1.45, np.log(1.3), np.log(0.23)]) + rng.normal(0, 0.03, 3),)
