"""Full-information likelihood for a Mincer wage equation with selection into work."""
from typing import NamedTuple

import numpy as np
from scipy.stats import norm


class Params(NamedTuple):
    beta: np.ndarray
    gamma: np.ndarray
    log_sigma: float
    atanh_rho: float


def design(data):
    exper = data["exper"] / 10
    X = np.column_stack([np.ones(len(exper)), data["educ"], exper, exper**2])
    Z = np.hstack([X[:, :3], data["kids"].reshape(-1, 1)])
    return X, Z


def objective(params, data):
    X, Z = design(data)
    sigma, rho = np.exp(params.log_sigma), np.tanh(params.atanh_rho)
    works = ~np.isnan(data["lwage"])
    index = Z.dot(params.gamma)

    ll = np.empty(len(works))
    ll[~works] = norm.logcdf(-index[~works])
    u = (data["lwage"][works] - X[works].dot(params.beta)) / sigma
    ll[works] = norm.logpdf(u) - np.log(sigma)
    ll[works] += norm.logcdf((index[works] + rho * u) / np.sqrt(1 - rho**2))
    return -np.average(ll, weights=data["weight"])


def inputs():
    rng = np.random.default_rng(1979)
    n = 80
    data = {"educ": rng.integers(8, 19, n), "exper": rng.uniform(0, 35, n),
            "kids": rng.poisson(0.9, n), "weight": rng.uniform(0.5, 1.5, n)}
    X, Z = design(data)
    e = rng.multivariate_normal([0, 0], [[0.16, 0.18], [0.18, 1]], n)
    beta, gamma = np.array([0.8, 0.09, 0.35, -0.06]), np.array([-0.7, 0.11, 0.1, -0.45])
    data["lwage"] = np.where(Z @ gamma + e[:, 1] > 0, X @ beta + e[:, 0], np.nan)
    return Params(beta * 0.95, gamma * 1.1, -0.8, 0.3), data
