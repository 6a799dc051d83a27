"""Posterior of a log-parabola contrast sensitivity function from forced-choice trials."""
import numpy as np
from scipy import special, stats


def log_sensitivity(freq, gain, peak, bandwidth):
    return gain - np.log10(2) * (2 * (np.log2(freq) - np.log2(peak)) / bandwidth) ** 2


def p_correct(params, freq, contrast):
    threshold = np.power(10.0, -log_sensitivity(freq, params["gain"], params["peak"], params["bandwidth"]))
    dprime = (contrast / threshold) ** params["slope"]
    p = stats.norm.cdf(dprime / np.sqrt(2))
    return params["lapse"] / 2 + (1 - params["lapse"]) * p


def log_prior(params):
    lp = stats.beta.logpdf(params["lapse"], 1.5, 30)
    lp += stats.gamma.logpdf(params["slope"], a=4, scale=0.4)
    lp += stats.norm(loc=2.0, scale=0.5).logpdf(params["gain"])
    return lp


def objective(params, trials):
    if not 0 < params["lapse"] < 0.5:
        return np.inf
    p = p_correct(params, trials["freq"], trials["contrast"])
    k, n = trials["correct"], trials["n"]
    loglik = special.xlogy(k, p) + special.xlog1py(n - k, -p) + np.log(special.comb(n, k))
    return -(loglik.sum() + log_prior(params))


def inputs():
    rng = np.random.default_rng(310)
    freq, contrast = np.meshgrid([0.5, 1, 2, 4, 8, 16], np.geomspace(0.004, 0.06, 4))
    trials = np.zeros(freq.size, dtype=[("freq", float), ("contrast", float), ("n", int), ("correct", int)])
    trials["freq"], trials["contrast"], trials["n"] = freq.ravel(), contrast.ravel(), 25
    truth = dict(gain=2.1, peak=3.0, bandwidth=3.2, slope=1.5, lapse=0.02)
    trials["correct"] = rng.binomial(25, p_correct(truth, trials["freq"], trials["contrast"]))
    return dict(gain=2.0, peak=2.6, bandwidth=3.5, slope=1.3, lapse=0.03), trials
