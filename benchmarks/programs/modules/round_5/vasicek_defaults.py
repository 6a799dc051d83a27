"""Likelihood of yearly default counts by rating grade in the one-factor Vasicek model."""
import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy import special, stats

NODES, WEIGHTS = hermegauss(24)
WEIGHTS = WEIGHTS / WEIGHTS.sum()
GRADES = ("BBB", "BB", "B", "CCC")


def conditional_pd(pd, rho, factor):
    return special.ndtr((stats.norm.ppf(pd) - np.sqrt(rho) * factor) / np.sqrt(1.0 - rho))


def basel_correlation(pd):
    w = (1 - np.exp(-50 * pd)) / (1 - np.exp(-50))
    return 0.12 * w + 0.24 * (1 - w)


def objective(theta: np.ndarray, defaults: np.ndarray, obligors: np.ndarray, gdp: np.ndarray) -> float:
    k = len(GRADES)
    pd = special.expit(theta[:k])
    rho = special.expit(theta[k:2 * k])
    if np.any(np.diff(pd) <= 0):
        return np.inf
    factor = NODES[None, :, None] + theta[-1] * gdp[:, None, None]
    p = conditional_pd(pd, rho, factor)
    logp = stats.binom.logpmf(defaults[:, None, :], obligors[:, None, :], p).sum(axis=2)
    loglik = special.logsumexp(logp, b=WEIGHTS, axis=1).sum()
    prior = stats.norm.logpdf(rho, loc=basel_correlation(pd), scale=0.05).sum()
    return -(loglik + prior)


def inputs():
    rng = np.random.default_rng(77)
    gdp = rng.normal(size=12)
    obligors = rng.integers(80, 300, (12, 4))
    pd = np.array([0.004, 0.015, 0.05, 0.2])
    defaults = rng.binomial(obligors, conditional_pd(pd, 0.12, rng.normal(size=(12, 1))))
    theta = np.concatenate([special.logit(pd * 1.1), [-1.7, -1.9, -2.0, -2.2], [0.2]])
    return theta, defaults, obligors, gdp
