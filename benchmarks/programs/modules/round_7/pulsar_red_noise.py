"""Marginalised timing likelihood of a binary pulsar with white and red noise."""
import numpy as np
import scipy.linalg as sl

YEAR = 365.25 * 86400
PB = 67.825 * 86400


def roemer(t, a1, ecc, omega):
    M = np.mod(2 * np.pi * t / PB, 2 * np.pi)
    E = M + ecc * np.sin(M)
    for _ in range(30):
        dE = (E - ecc * np.sin(E) - M) / (1 - ecc * np.cos(E))
        E = E - dE
        if np.max(np.abs(dE)) < 1e-13:
            break
    return a1 * (np.sin(omega) * (np.cos(E) - ecc) + np.sqrt(1 - ecc**2) * np.cos(omega) * np.sin(E))


def fourier_basis(t, nmodes):
    f = np.arange(1, nmodes + 1) / np.ptp(t)
    F = np.empty((len(t), 2 * nmodes))
    F[:, ::2] = np.sin(2 * np.pi * np.outer(t, f))
    F[:, 1::2] = np.cos(2 * np.pi * np.outer(t, f))
    return F, np.repeat(f, 2)


def objective(x, toas, delays, errors, backend):
    """Delays and errors are in microseconds."""
    log_amp, gamma, log_equad = x[3:6]
    efac = x[6:]
    r = delays - roemer(toas, *x[:3])

    F, f = fourier_basis(toas, 5)
    phi = 1e12 * 10 ** (2 * log_amp) / (12 * np.pi**2) * YEAR**3 * (f * YEAR) ** -gamma * f[0]
    C = (F * phi) @ F.T
    C[np.diag_indices_from(C)] += (efac[backend] * errors) ** 2 + 10 ** (2 * log_equad)

    cf = sl.cho_factor(C, lower=True)
    M = np.vander(toas / YEAR, 3)
    CiM = sl.cho_solve(cf, M)
    S, d = M.T @ CiM, CiM.T @ r
    logdet = 2 * np.log(np.diag(cf[0])).sum() + np.linalg.slogdet(S)[1]
    return 0.5 * (r @ sl.cho_solve(cf, r) - d @ np.linalg.solve(S, d) + logdet)


def inputs():
    rng = np.random.default_rng(19)
    toas = np.sort(rng.uniform(0, 6 * YEAR, 36))
    errors = rng.uniform(0.5, 1.5, 36)
    delays = roemer(toas, 40.0, 0.2, 1.1) + np.sin(toas / YEAR * 2) + rng.normal(0, errors)
    x = np.array([39.5, 0.21, 1.08, -13.0, 3.8, -0.6, 1.1, 0.95])
    return x, toas, delays, errors, rng.integers(0, 2, 36)
