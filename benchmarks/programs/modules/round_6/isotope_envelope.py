"""Poisson fit of overlapping peptide isotope envelopes with 15N labelling in a TOF spectrum."""
import numpy as np
from scipy.special import voigt_profile, xlogy

PROTON, NEUTRON_SHIFT = 1.007276, 1.00286
NATURAL = {"C": [0.9893, 0.0107], "H": [0.999885, 0.000115], "N": [0.99636, 0.00364],
           "O": [0.99757, 0.00038, 0.00205]}
MASS = {"C": 12.0, "H": 1.007825, "N": 14.003074, "O": 15.994915}
NPEAKS = 8


def convolve_power(p, n):
    result = np.array([1.0])
    while n:
        if n & 1:
            result = np.convolve(result, p)[:NPEAKS]
        p = np.convolve(p, p)[:NPEAKS]
        n >>= 1
    return result


def envelope(formula, n15):
    table = dict(NATURAL, N=[1 - n15, n15])
    dist = [1.0]
    for element, count in formula.items():
        dist = np.convolve(dist, convolve_power(table[element], count))[:NPEAKS]
    return dist / dist.sum()


def spectrum(x, mz, peptides):
    n15, ppm, resolution, gamma, background = x[:5]
    model = np.full_like(mz, background)
    for log_area, (formula, z) in zip(x[5:], peptides):
        mono = sum(MASS[e] * n for e, n in formula.items())
        centres = ((mono + NEUTRON_SHIFT * np.arange(NPEAKS)) / z + PROTON) * (1 + 1e-6 * ppm)
        sigma = centres / (1e3 * resolution) / 2.3548
        model += np.exp(log_area) * voigt_profile(mz[:, None] - centres, sigma, gamma) @ envelope(formula, n15)
    return model


def objective(x, mz, counts, peptides):
    mu = spectrum(x, mz, peptides)
    return 2 * np.sum(mu - counts + xlogy(counts, counts / mu))


def inputs():
    rng = np.random.default_rng(15)
    peptides = [({"C": 50, "H": 71, "N": 13, "O": 12}, 2), ({"C": 47, "H": 74, "N": 12, "O": 15}, 2)]
    mz = np.linspace(523.4, 527.4, 160)
    counts = rng.poisson(spectrum(np.array([0.06, 4.0, 5.0, 0.012, 3.0, 5.0, 4.3]), mz, peptides))
    return np.array([0.05, 1.0, 4.6, 0.015, 3.5, 4.9, 4.4]), mz, counts, peptides
