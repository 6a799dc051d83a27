"""Multimode Maxwell fit to oscillatory shear data with WLF time-temperature superposition."""
import numpy as np

T_REF = 443.0


def wlf(T, c1, c2):
    return 10 ** (-c1 * (T - T_REF) / (c2 + T - T_REF))


def complex_modulus(omega, g, tau):
    iwt = 1j * np.multiply.outer(omega, tau)
    return (iwt / (1 + iwt)) @ g


def objective(x, sweeps, eta0, alpha=0.05):
    log_g, log_tau, (c1, c2) = x
    g, tau = 10.0**log_g, 10.0**log_tau
    residuals = []
    for T, omega, storage, loss in sweeps:
        G = T / T_REF * complex_modulus(wlf(T, c1, c2) * omega, g, tau)
        residuals.extend([np.log10(G.real / storage), np.log10(G.imag / loss)])
    misfit = np.mean(np.concatenate(residuals) ** 2)
    creep = np.log10(np.inner(g, tau) / eta0) ** 2
    return misfit + 0.1 * creep + alpha * np.sum(np.diff(log_g, n=2) ** 2)


def inputs():
    rng = np.random.default_rng(315)
    log_tau = np.linspace(-2.5, 1.5, 5)
    log_g = np.array([5.2, 4.9, 4.4, 3.6, 2.4])
    omega = np.logspace(-1, 2, 10)
    sweeps = []
    for T in (423.0, 443.0, 473.0):
        G = T / T_REF * complex_modulus(wlf(T, 5.5, 130.0) * omega, 10**log_g, 10**log_tau)
        sweeps.append((T, omega, G.real * rng.lognormal(0, 0.03, 10), G.imag * rng.lognormal(0, 0.03, 10)))
    x = (log_g + rng.normal(0, 0.1, 5), log_tau + rng.normal(0, 0.1, 5), (5.0, 125.0))
    return x, sweeps, float(10**log_g @ 10**log_tau)
