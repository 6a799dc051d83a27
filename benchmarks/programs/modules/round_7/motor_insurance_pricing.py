"""Joint frequency-severity likelihood for a motor tariff with policy limits."""
import numpy as np
from scipy.special import gammaincc, gammaln, xlogy


def negbin_loglik(n, mean, r):
    p = r / (r + mean)
    return gammaln(n + r) - gammaln(r) - gammaln(n + 1) + r * np.log(p) + xlogy(n, 1 - p)


def severity_loglik(paid, mean, shape, limit):
    z = shape * paid / mean
    density = shape * np.log(z) - z - np.log(paid) - gammaln(shape)
    tail = np.log(gammaincc(shape, shape * limit / mean))
    return np.where(paid >= limit, tail, density)


def objective(theta, X, region, exposure, counts, paid, limit):
    k = X.shape[1]
    b_freq, b_sev, u, dispersion = np.split(theta, [k, 2 * k, len(theta) - 2])
    r, shape = np.exp(dispersion)

    frequency = exposure * np.exp(X @ b_freq + u[region])
    owner = np.repeat(np.arange(len(counts)), counts)
    severity = np.exp(X[owner] @ b_sev)

    ll = negbin_loglik(counts, frequency, r).sum()
    ll += severity_loglik(paid, severity, shape, limit).sum()
    credibility = 0.5 * np.dot(u, u) / 0.2**2
    return float(credibility - ll)


def inputs():
    rng = np.random.default_rng(6)
    n = 80
    X = np.column_stack([np.ones(n), rng.normal(size=n), rng.integers(0, 2, n)])
    region = rng.integers(0, 4, n)
    exposure = rng.uniform(0.3, 1.0, n)
    counts = rng.poisson(exposure * np.exp(X @ [-0.6, -0.3, 0.4]))
    paid = np.minimum(rng.gamma(1.6, 1.8, counts.sum()), 6.0)
    theta = np.r_[-0.5, -0.2, 0.3, 1.0, 0.05, -0.1, rng.normal(0, 0.1, 4), 0.8, 0.4]
    return theta, X, region, exposure, counts, paid, 6.0
