"""Chi-square of a collective Thomson scattering spectrum from a Maxwellian plasma."""
from collections import namedtuple

import numpy as np
from scipy.constants import e, epsilon_0, m_e, m_p
from scipy.special import wofz

Plasma = namedtuple("Plasma", "ne Te Ti drift")  # 1e24 m^-3, eV, eV, km/s

PROBE = 532e-9
ANGLE = np.deg2rad(90)


def plasma_dispersion(zeta):
    return 1j * np.sqrt(np.pi) * wofz(zeta)


def susceptibility(zeta, k, debye):
    return (1 + zeta * plasma_dispersion(zeta)) / (k * debye) ** 2


def form_factor(p, omega, Z=1, A=4):
    k = 4 * np.pi / PROBE * np.sin(ANGLE / 2)
    n = p.ne * 1e24
    ve = np.sqrt(2 * e * p.Te / m_e)
    vi = np.sqrt(2 * e * p.Ti / (A * m_p))
    xe = (omega / k - 1e3 * p.drift) / ve
    xi = omega / (k * vi)
    chi_e = susceptibility(xe, k, np.sqrt(epsilon_0 * p.Te / (n * e)))
    chi_i = susceptibility(xi, k, np.sqrt(epsilon_0 * p.Ti / (Z * n * e)))
    eps = 1 + chi_e + chi_i
    electrons = np.abs(1 - chi_e / eps) ** 2 * np.exp(-xe**2) / ve
    ions = Z * np.abs(chi_e / eps) ** 2 * np.exp(-xi**2) / vi
    return 2 * np.sqrt(np.pi) / k * (electrons + ions)


def spectrum(p, omega):
    instrument = np.hanning(7)
    s = np.convolve(form_factor(p, omega), instrument / instrument.sum(), mode="same")
    return s / s.mean()


def objective(p, omega, counts, sigma):
    return np.sum(((spectrum(p, omega) - counts) / sigma) ** 2)


def inputs():
    rng = np.random.default_rng(302)
    omega = np.linspace(-1.2e12, 1.2e12, 48)
    counts = spectrum(Plasma(2.0, 40.0, 15.0, 150.0), omega) + rng.normal(0, 0.05, 48)
    return Plasma(1.8, 36.0, 17.0, 100.0), omega, counts, 0.05
