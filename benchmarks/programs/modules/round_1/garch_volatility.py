"""GJR-GARCH(1,1) with standardised Student-t innovations."""
import numpy as np
from scipy.special import gammaln


def variance_path(eps, omega, alpha, gamma, beta):
    T = len(eps)
    sigma2 = np.empty(T)
    sigma2[0] = np.var(eps)
    for t in range(1, T):
        shock = eps[t - 1] ** 2
        sigma2[t] = omega + (alpha + gamma * (eps[t - 1] < 0)) * shock + beta * sigma2[t - 1]
    return sigma2


def objective(params, returns):
    mu, omega, alpha, gamma, beta, nu = params
    if omega <= 0 or nu <= 2 or alpha + gamma / 2 + beta >= 1:
        return 1e10
    eps = returns - mu
    sigma2 = variance_path(eps, omega, alpha, gamma, beta)
    const = gammaln((nu + 1) / 2) - gammaln(nu / 2) - 0.5 * np.log(np.pi * (nu - 2))
    ll = const - 0.5 * np.log(sigma2) - (nu + 1) / 2 * np.log1p(eps**2 / (sigma2 * (nu - 2)))
    return -np.sum(ll)


def inputs():
    rs = np.random.RandomState(2008)
    return np.array([0.03, 0.06, 0.04, 0.08, 0.85, 7.0]), 0.9 * rs.standard_t(6, size=150)
