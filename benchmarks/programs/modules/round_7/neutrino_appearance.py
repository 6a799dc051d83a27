"""Three-flavour electron neutrino appearance in matter at a long baseline."""
import cmath
from math import cos, sin

import numpy as np
from scipy.ndimage import gaussian_filter1d

BASELINE = 1285.0  # km
DENSITY = 2.848  # g / cm^3
THETA12, DM21 = 0.5836, 7.42e-5


def rotation(i, j, theta, delta=0.0):
    U = np.eye(3, dtype=complex)
    U[i, i] = U[j, j] = cos(theta)
    U[i, j] = sin(theta) * cmath.exp(-1j * delta)
    U[j, i] = -U[i, j].conjugate()
    return U


def appearance(pars, energy, anti=False):
    U = (rotation(1, 2, pars["theta23"]) @ rotation(0, 2, pars["theta13"], pars["delta"])
         @ rotation(0, 1, THETA12))
    if anti:
        U = U.conj()
    M2 = U @ np.diag([0, DM21, 1e-3 * pars["dm31"]]) @ U.conj().T
    H = np.tile(M2, (len(energy), 1, 1))
    H[:, 0, 0] += (-1 if anti else 1) * 7.63e-5 * DENSITY * energy
    w, V = np.linalg.eigh(H)
    phase = np.exp(-2j * 1.267 * w * BASELINE / energy[:, None])
    return np.abs(np.einsum("ek,ek,ek->e", V[:, 0], phase, V[:, 1].conj())) ** 2


def spectrum(pars, energy, flux, anti):
    return pars["norm"] * gaussian_filter1d(flux * appearance(pars, energy, anti), 1.0) + 4.0


def objective(pars, energy, flux, observed):
    chi2 = ((pars["norm"] - 1) / 0.05) ** 2
    chi2 += ((sin(2 * pars["theta13"]) ** 2 - 0.0856) / 0.003) ** 2
    for anti, n in zip((False, True), observed):
        mu = spectrum(pars, energy, flux, anti)
        chi2 += 2 * np.sum(mu - n + n * np.log(n / mu))
    return chi2


def inputs():
    rng = np.random.default_rng(18)
    energy = np.linspace(0.8, 5.0, 15)
    flux = 2500 * np.exp(-0.5 * ((energy - 2.5) / 1.2) ** 2)
    true = dict(theta23=0.84, theta13=0.149, delta=-1.6, dm31=2.51, norm=1.0)
    observed = [np.maximum(rng.poisson(spectrum(true, energy, flux, a)), 1) for a in (False, True)]
    return dict(true, theta23=0.8, delta=-1.1, dm31=2.45, norm=1.02), energy, flux, observed
