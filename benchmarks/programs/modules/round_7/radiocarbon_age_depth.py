"""Bacon-style age-depth posterior for a radiocarbon-dated lake core."""
import numpy as np
from scipy import stats
from scipy.interpolate import CubicSpline

CAL_BP = np.arange(0.0, 8001.0, 100.0)
C14_BP = 0.9 * CAL_BP + 60 * np.sin(CAL_BP / 310) + 25 * np.cos(CAL_BP / 130)
calibration = CubicSpline(CAL_BP, C14_BP)


def ages_at(depths, top_age, rates, edges):
    knots = top_age + np.concatenate(([0.0], np.cumsum(rates * np.diff(edges))))
    return np.interp(depths, edges, knots)


def objective(x, edges, depths, c14, lab_error):
    top_age, reservoir = 100 * x[:2]
    rates = np.exp(x[2:])  # yr / cm
    ages = ages_at(depths, top_age, rates, edges)

    curve_error = 12.0 + 0.003 * ages
    scale = np.hypot(lab_error, curve_error)
    loglik = stats.t.logpdf(c14, df=6, loc=calibration(ages) + reservoir, scale=scale)

    logprior = stats.gamma.logpdf(rates, a=1.5, scale=20 / 1.5).sum()
    logprior += stats.norm.logpdf(reservoir, 150, 80)
    logprior -= 0.5 * np.sum(np.diff(x[2:]) ** 2) / 0.4**2
    return -(loglik.sum() + logprior)


def inputs():
    rng = np.random.default_rng(2)
    edges = np.linspace(0, 240, 9)
    depths = np.sort(rng.uniform(5, 235, 12))
    error = rng.uniform(25, 60, 12)
    c14 = calibration(200 + 21 * depths) + 140 + rng.normal(0, error)
    x = np.r_[1.8, 1.2, np.log(20) + rng.normal(0, 0.15, 8)]
    return x, edges, depths, c14, error
