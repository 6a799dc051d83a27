"""Complex nonlinear least squares for a battery electrode's impedance at several temperatures."""
import numpy as np
import scipy.constants as const

FARADAY = const.physical_constants["Faraday constant"][0]
NAMES = ["R_ohm", "L", "R_sei", "Q_sei", "i0", "Q_dl", "R_d", "tau_d"]


def parallel(*branches):
    return 1 / sum(1 / z for z in branches)


def cpe(omega, Q, alpha):
    return 1 / (Q * (1j * omega) ** alpha)


def finite_warburg(omega, R, tau):
    s = np.sqrt(1j * omega * tau)
    return R * np.tanh(s) / s


def impedance(x, freq, T):
    p = dict(zip(NAMES, 10.0 ** x[:len(NAMES)]))
    alpha_sei, alpha_dl, Ea = x[len(NAMES):]
    omega = 2 * np.pi * freq
    i0 = p["i0"] * np.exp(-Ea * const.e / const.k * (1 / T - 1 / 298.15))
    faradaic = const.R * T / (FARADAY * i0) + finite_warburg(omega, p["R_d"], p["tau_d"])
    Z = p["R_ohm"] + 1j * omega * p["L"]
    Z += parallel(p["R_sei"], cpe(omega, p["Q_sei"], alpha_sei))
    Z += parallel(faradaic, cpe(omega, p["Q_dl"], alpha_dl))
    return Z


def objective(x, freq, spectra):
    chi2 = 0.0
    for T, measured in spectra.items():
        Z = impedance(x, freq, T)
        r = (Z - measured) / abs(measured)
        chi2 += np.sum(r.real**2 + r.imag**2)
        chi2 += 0.5 * np.sum((np.angle(Z) - np.angle(measured)) ** 2)
    return chi2


def inputs():
    rng = np.random.default_rng(31)
    freq = np.logspace(-2, 4, 25)
    true = np.array([-1.5, -7.0, -1.8, -1.2, -0.2, 0.2, -1.3, 1.3, 0.85, 0.78, 0.55])
    spectra = {T: impedance(true, freq, T) * (1 + 0.01 * (rng.normal(size=25) + 1j * rng.normal(size=25)))
               for T in (283.15, 298.15, 313.15)}
    return true + rng.normal(0, 0.04, true.size), freq, spectra
