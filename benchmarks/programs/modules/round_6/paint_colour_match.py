"""Kubelka-Munk pigment recipe that matches a target colour under two illuminants."""
import numpy as np
from scipy.interpolate import CubicSpline

WAVELENGTHS = np.arange(400, 701, 10)


def _lobe(mu, left, right):
    return np.exp(-0.5 * ((WAVELENGTHS - mu) / np.where(WAVELENGTHS < mu, left, right)) ** 2)


CMF = np.vstack([
    1.056 * _lobe(599.8, 37.9, 31.0) + 0.362 * _lobe(442.0, 16.0, 26.7) - 0.065 * _lobe(501.1, 20.4, 26.2),
    0.821 * _lobe(568.8, 46.9, 40.5) + 0.286 * _lobe(530.9, 16.3, 31.1),
    1.217 * _lobe(437.0, 11.8, 36.0) + 0.681 * _lobe(459.0, 26.0, 13.8),
])


def planck(kelvin):
    return (560 / WAVELENGTHS) ** 5 / np.expm1(1.4388e7 / (WAVELENGTHS * kelvin))


def to_lab(reflectance, illuminant):
    t = CMF @ (reflectance * illuminant) / (CMF @ illuminant)
    fx, fy, fz = np.piecewise(t, [t > (6 / 29) ** 3], [np.cbrt, lambda v: v * 841 / 108 + 4 / 29])
    return np.array([116 * fy - 16, 500 * (fx - fy), 200 * (fy - fz)])


def delta_e94(reference, sample):
    dL, da, db = reference - sample
    C1, C2 = np.hypot(*reference[1:]), np.hypot(*sample[1:])
    dH2 = da**2 + db**2 - (C1 - C2) ** 2
    return np.sqrt(dL**2 + ((C1 - C2) / (1 + 0.045 * C1)) ** 2 + dH2 / (1 + 0.015 * C1) ** 2)


def objective(recipe, measured_at, K, S, target, k1=0.04, k2=0.6):
    c = np.asarray(recipe, dtype=float)
    c = c / np.sum(c)
    ratio = np.exp(CubicSpline(measured_at, np.log((c @ K) / (c @ S)))(WAVELENGTHS))
    R = 1 + ratio - np.sqrt(ratio**2 + 2 * ratio)
    R = k1 + (1 - k1) * (1 - k2) * R / (1 - k2 * R)  # Saunderson correction
    errors = [delta_e94(to_lab(target, light), to_lab(R, light)) for light in map(planck, (6500, 2856))]
    return np.dot([1.0, 0.5], errors) + 10 * np.sqrt(np.mean(np.square(R - target)))


def inputs():
    rng = np.random.default_rng(1931)
    measured_at = np.linspace(400, 700, 11)
    K = 0.02 + np.array([0, 3, 2.5, 4])[:, None] * np.exp(-((measured_at - np.c_[[400, 440, 540, 630]]) / 55) ** 2)
    S = np.c_[[1.0, 0.3, 0.2, 0.15]] * rng.uniform(0.9, 1.1, (4, 11))
    target = 0.18 + 0.25 * np.exp(-((WAVELENGTHS - 510) / 60) ** 2)
    return np.array([0.8, 0.08, 0.03, 0.09]), measured_at, K, S, target
