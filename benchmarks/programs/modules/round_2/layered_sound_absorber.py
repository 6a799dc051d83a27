"""Diffuse-field absorption of a perforated panel over porous layers, by transfer matrices."""
from functools import reduce

import numpy as np
from scipy.special import jv

RHO, C0, ETA = 1.204, 343.2, 1.82e-5
Z0 = RHO * C0


def miki(f, resistivity):
    X = 1e3 * f / resistivity
    Zc = Z0 * (1 + 5.50 * X**-0.632 - 8.43j * X**-0.632)
    k = 2 * np.pi * f / C0 * (1 + 7.81 * X**-0.618 - 11.41j * X**-0.618)
    return Zc, k


def panel_impedance(omega, diameter, thickness, porosity):
    """Maa's micro-perforated panel, with end corrections."""
    s = diameter / 2 * np.sqrt(-1j * omega * RHO / ETA)
    tube = 1j * omega * RHO * thickness / (1 - 2 * jv(1, s) / (s * jv(0, s)))
    ends = np.sqrt(2 * omega * RHO * ETA) / 2 + 0.85j * omega * RHO * diameter
    return (tube + ends) / porosity


def layer_matrix(Zc, k, kx, depth):
    kz = np.sqrt(k**2 - kx**2)
    Z = Zc * k / kz
    cos, sin = np.cos(kz * depth), np.sin(kz * depth)
    T = np.array([[cos, 1j * Z * sin], [1j * sin / Z, cos]])
    return np.moveaxis(T, (0, 1), (-2, -1))


def objective(x, freqs, noise_db):
    diameter, thickness, porosity = x[0] * 1e-3, x[1] * 1e-3, x[2] / 100
    layers = x[3:].reshape(-1, 2)  # depth in mm, flow resistivity in kPa s/m^2
    nodes, weights = np.polynomial.legendre.leggauss(8)
    half_range = np.radians(78) / 2
    f, theta = np.meshgrid(freqs, half_range * (nodes + 1), indexing="ij")
    omega = 2 * np.pi * f
    kx = omega / C0 * np.sin(theta)

    T = reduce(np.matmul, [layer_matrix(*miki(f, 1e3 * r), kx, 1e-3 * d) for d, r in layers])
    Zs = T[..., 0, 0] / T[..., 1, 0] + panel_impedance(omega, diameter, thickness, porosity)
    reflection = (Zs * np.cos(theta) - Z0) / (Zs * np.cos(theta) + Z0)
    alpha = np.average(1 - np.abs(reflection) ** 2, axis=1, weights=weights * np.sin(2 * theta[0]))

    reflected_level = 10 * np.log10(np.sum((1 - alpha) * 10 ** (noise_db / 10)))
    return reflected_level + 0.02 * layers[:, 0].sum()


def inputs():
    rng = np.random.default_rng(343)
    freqs = 1000 * 2.0 ** (np.arange(-7, 5) / 3)
    noise_db = 72 - 3 * np.log2(freqs / 500) ** 2 + rng.normal(0, 1, freqs.size)
    return np.array([0.6, 1.0, 2.5, 25.0, 12.0, 35.0, 28.0]), freqs, noise_db
