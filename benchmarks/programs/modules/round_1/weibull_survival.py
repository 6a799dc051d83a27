"""Weibull accelerated failure time regression with right censoring."""
import numpy as np


def objective(theta, X, time, event):
    beta, log_sigma = theta[:-1], theta[-1]
    z = (np.log(time) - X @ beta) / np.exp(log_sigma)
    log_surv = -np.exp(z)
    log_dens = z + log_surv - log_sigma - np.log(time)
    return -(log_dens[event].sum() + log_surv[~event].sum())


def inputs():
    rng = np.random.default_rng(11)
    n = 80
    X = np.column_stack([np.ones(n), rng.normal(size=n), rng.integers(0, 2, n)])
    t = np.exp(X @ [2.0, -0.3, 0.5]) * rng.weibull(1.6, n)
    c = rng.uniform(2, 25, n)
    return np.array([1.8, -0.1, 0.2, -0.2]), X, np.minimum(t, c), t <= c
