"""Phase-marginalised likelihood of a TaylorF2 inspiral in coloured detector noise."""
import numpy as np
from scipy.special import i0e

MSUN_S = 4.925491e-6
MPC_S = 1.029271e14


def aligo_psd(f):
    x = f / 215.0
    return 1e-49 * (x**-4.14 - 5 / x**2 + 111 * (1 - x**2 + x**4 / 2) / (1 + x**2 / 2))


def pn_coefficients(eta, chi):
    beta = (113 - 76 * eta) * chi / 12
    return [1.0, 0.0, 3715 / 756 + 55 * eta / 9, 4 * beta - 16 * np.pi,
            15293365 / 508032 + 27145 * eta / 504 + 3085 * eta**2 / 72]


def taylor_f2(f, chirp_mass, mass_ratio, chi_eff, distance, tc_ms, inclination):
    eta = mass_ratio / (1 + mass_ratio) ** 2
    mc = chirp_mass * MSUN_S
    v = np.cbrt(np.pi * mc * eta ** (-3 / 5) * f)
    series = np.polynomial.polynomial.polyval(v, pn_coefficients(eta, chi_eff))
    psi = 2e-3 * np.pi * f * tc_ms - np.pi / 4 + 3 / (128 * eta * v**5) * series
    amp = np.sqrt(5 / 24) * np.pi ** (-2 / 3) * mc ** (5 / 6) * f ** (-7 / 6) / (distance * MPC_S)
    hplus = 0.5 * (1 + np.cos(inclination) ** 2) * amp * np.exp(-1j * psi)
    return hplus, -1j * np.cos(inclination) * amp * np.exp(-1j * psi)


def objective(params, f, strain, antenna):
    weight = 4 * (f[1] - f[0]) / aligo_psd(f)
    hp, hc = taylor_f2(f, **params)
    dh, hh = 0j, 0.0
    for ifo, (fplus, fcross) in antenna.items():
        h = fplus * hp + fcross * hc
        dh += np.sum(weight * strain[ifo] * h.conjugate())
        hh += np.sum(weight * np.abs(h) ** 2)
    return -(np.log(i0e(abs(dh))) + abs(dh) - hh / 2 + 2 * np.log(params["distance"]))


def inputs():
    rng = np.random.default_rng(150914)
    f = np.arange(25.0, 200.0, 1.0)
    true = dict(chirp_mass=9.0, mass_ratio=0.7, chi_eff=0.15, distance=600.0, tc_ms=1.0, inclination=0.6)
    antenna = {"H1": (0.6, 0.45), "L1": (-0.5, -0.55)}
    hp, hc = taylor_f2(f, **true)
    strain = {k: a * hp + b * hc + np.sqrt(aligo_psd(f)) / 2 * (rng.normal(size=f.size) + 1j * rng.normal(size=f.size))
              for k, (a, b) in antenna.items()}
    return {**true, "chirp_mass": 9.01, "distance": 680.0, "tc_ms": 1.3}, f, strain, antenna
