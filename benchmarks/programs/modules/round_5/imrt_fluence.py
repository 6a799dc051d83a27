"""Fluence-map objective for IMRT with gEUD, NTCP and smoothed dose-volume terms."""
import numpy as np
from scipy import ndimage
from scipy.special import erf

PRESCRIPTION = 60.0  # Gy
FRACTIONS = 30
ORGANS = {"cord": dict(a=12.0, td50=50.0, m=0.18, ab=2.0), "parotid": dict(a=1.2, td50=32.0, m=0.4, ab=3.0)}


def eqd2(dose, alpha_beta):
    return dose * (dose / FRACTIONS + alpha_beta) / (2 + alpha_beta)


def geud(dose, a):
    return np.power(np.mean(np.power(dose, a)), 1 / a)


def ntcp(dose, a, td50, m, ab):
    t = (geud(eqd2(dose, ab), a) - td50) / (m * td50)
    return 0.5 * (1 + erf(t / np.sqrt(2)))


def objective(fluence, influence, masks):
    primary = np.tensordot(fluence, influence, axes=2)
    dose = 0.8 * primary + 0.2 * ndimage.gaussian_filter(primary, sigma=1.2, mode="nearest")
    ptv = dose[masks["ptv"]]
    cost = np.mean(np.maximum(PRESCRIPTION - ptv, 0) ** 2)
    cost += 0.4 * np.mean((ptv - 1.05 * PRESCRIPTION).clip(min=0) ** 2)
    cost += 0.1 * (np.percentile(ptv, 5) - 0.95 * PRESCRIPTION) ** 2
    for name, pars in ORGANS.items():
        cost -= 20 * np.log1p(-ntcp(dose[masks[name]], **pars))
    v30 = np.mean(0.5 + 0.5 * np.tanh((dose[~masks["ptv"]] - 30) / 3))
    return cost + 5 * v30 + 0.01 * np.sum(np.diff(fluence, axis=1) ** 2)


def inputs():
    rng = np.random.default_rng(60)
    Y, X = np.mgrid[-6:6:13j, -6:6:13j]
    influence = np.zeros((3, 6) + X.shape)
    for b, th in enumerate(np.radians([10, 130, 250])):
        u, v = X * np.cos(th) + Y * np.sin(th), -X * np.sin(th) + Y * np.cos(th)
        for j, offset in enumerate(np.linspace(-2.5, 2.5, 6)):
            influence[b, j] = np.exp(-0.04 * (v + 8) - (u - offset) ** 2 / 0.9)
    masks = {"ptv": X**2 + Y**2 < 6, "cord": X**2 + (Y - 4) ** 2 < 2, "parotid": (X + 4) ** 2 + Y**2 < 3}
    return rng.uniform(14, 19, (3, 6)), influence, masks
