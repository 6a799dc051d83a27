"""Mean reflectance of a dielectric stack by the characteristic matrix method."""
import numpy as np
from numpy import cos, pi, sin


def layer_matrix(n, d, lam):
    delta = 2 * pi * n * d / lam
    return np.array([[cos(delta), 1j * sin(delta) / n],
                     [1j * n * sin(delta), cos(delta)]])


def reflectance(thicknesses, indices, lam, n_sub, n_air=1.0):
    M = np.eye(2, dtype=complex)
    for d, n in zip(thicknesses, indices):
        M = M @ layer_matrix(n, d, lam)
    B, C = M @ np.array([1, n_sub])
    r = (n_air * B - C) / (n_air * B + C)
    return abs(r) ** 2


def objective(d_nm, indices, wavelengths):
    bk7 = lambda lam: 1.5046 + 4200.0 / lam**2
    return 100 * np.mean([reflectance(d_nm, indices, lam, bk7(lam)) for lam in wavelengths])


def inputs():
    return np.array([92.0, 118.0, 35.0, 14.0]), [1.38, 2.1, 1.38, 2.1], np.linspace(420, 680, 14)
