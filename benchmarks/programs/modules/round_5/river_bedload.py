"""Exner bed evolution along a gravel reach with fractional bedload transport."""
import numpy as np

g = 9.81
R = 1.65
POROSITY = 0.35


def wilcock_crowe(phi):
    low = 0.002 * phi**7.5
    high = 14.0 * (1.0 - 0.894 / np.sqrt(np.maximum(phi, 1.35))) ** 4.5
    return np.where(phi < 1.35, low, high)


def bedload(eta, dx, q, manning, tau_ref, D, F):
    slope = np.clip(-np.gradient(eta, dx), 1e-5, None)
    depth = (manning * q / np.sqrt(slope)) ** 0.6
    ustar = np.sqrt(g * depth * slope)
    Dsm = np.exp(np.dot(F, np.log(D)))
    b = 0.67 / (1 + np.exp(1.5 - D / Dsm))
    ref = tau_ref * R * g * Dsm * (D / Dsm) ** b
    W = wilcock_crowe(ustar[:, np.newaxis] ** 2 / ref)
    return (W * F).sum(axis=1) * ustar**3 / (R * g)


def objective(x, eta0, survey, hydrograph, D, dx=100.0, dt=2e4):
    manning, tau_ref, feed = x[:3]
    F = np.exp(x[3:])
    F /= F.sum()
    eta = eta0.copy()
    for q in hydrograph:
        qs = bedload(eta, dx, q, manning, tau_ref, D, F)
        div = np.diff(qs, prepend=feed * 1e-4) / dx
        eta[:-1] -= dt / (1 - POROSITY) * div[:-1]
    return np.linalg.norm(eta - survey) ** 2


def inputs():
    rng = np.random.default_rng(21)
    eta0 = 10 - 0.5 * np.arange(15) + rng.normal(0, 0.04, 15)
    survey = eta0 + rng.normal(0, 0.05, 15)
    hydrograph = 1.5 + 2.0 * np.sin(np.linspace(0, np.pi, 10)) ** 2
    D = np.array([4, 11, 32, 90]) * 1e-3
    return np.array([0.035, 0.036, 3.0, -0.4, 0.2, 0.6, -0.1]), eta0, survey, hydrograph, D
