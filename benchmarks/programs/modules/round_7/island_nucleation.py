"""Rate equations for submonolayer island growth, compared with STM size histograms."""
import numpy as np

KB = 8.617333e-5  # eV / K
SMAX = 12


def grow(barrier, capture, exponent, temperature, flux, coverage=0.1, steps=40):
    """Irreversible aggregation, stepped semi-implicitly in coverage."""
    ratio = 1e12 * np.exp(-barrier / (KB * temperature)) / flux
    size = np.arange(1, SMAX + 1)
    sigma = capture * size**exponent
    sigma[-1] = 0.0  # the last bin collects all larger islands
    n = np.zeros(SMAX)
    h = coverage / steps
    for _ in range(steps):
        sink = ratio * (sigma[0] * n[0] + sigma @ n)
        n[0] = (n[0] + h) / (1 + h * sink)
        rate = h * ratio * n[0] * sigma
        for s in range(1, SMAX):
            n[s] = (n[s] + rate[s - 1] * n[s - 1]) / (1 + rate[s])
    return n


def objective(x, runs, sites=2e4):
    barrier, (capture, exponent) = x
    deviance = 0
    for temperature, flux, counts in runs:
        expected = sites * grow(barrier, capture, exponent, temperature, flux)[1:]
        seen = counts > 0
        deviance += 2 * np.sum(expected - counts)
        deviance += 2 * np.sum(counts[seen] * np.log(counts[seen] / expected[seen]))
    return deviance


def inputs():
    rng = np.random.default_rng(17)
    runs = []
    for T, flux in [(110.0, 0.01), (120.0, 0.02)]:
        runs.append((T, flux, rng.poisson(2e4 * grow(0.25, 2.0, 0.33, T, flux)[1:])))
    return (0.247, np.array([2.2, 0.3])), runs
