"""Occam misfit for a one-dimensional magnetotelluric sounding."""
import numpy as np

MU0 = 4e-7 * np.pi


def impedance(rho, thickness, freqs):
    """Wait's recursion, from the basement up."""
    omega = 2 * np.pi * freqs
    Z = np.sqrt(1j * omega * MU0 * rho[-1])
    for j in reversed(range(len(thickness))):
        k = np.sqrt(1j * omega * MU0 / rho[j])
        Zj = k * rho[j]
        th = np.tanh(k * thickness[j])
        Z = Zj * (Z + Zj * th) / (Zj + Z * th)
    return Z


def response(m, thickness, freqs):
    Z = impedance(10.0**m, thickness, freqs)
    rho_a = np.abs(Z) ** 2 / (2 * np.pi * freqs * MU0)
    return np.log10(rho_a), np.angle(Z, deg=True)


def objective(m, thickness, freqs, data, errors, mu=2.0):
    predicted = np.hstack(response(m, thickness, freqs))
    W = np.diag(1 / errors)
    R = np.diff(np.eye(m.size), axis=0)
    return np.linalg.norm(W @ (data - predicted)) ** 2 + mu * m @ R.T @ R @ m


def inputs():
    rng = np.random.default_rng(3)
    thickness = np.geomspace(100, 5000, 6)
    freqs = np.logspace(-2, 3, 14)
    true = np.array([2.0, 2.2, 1.0, 0.7, 1.8, 2.7, 3.0])
    errors = np.repeat([0.04, 1.5], freqs.size)
    data = np.hstack(response(true, thickness, freqs)) + rng.normal(0, errors)
    return true + rng.normal(0, 0.2, 7), thickness, freqs, data, errors
