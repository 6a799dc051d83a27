"""Optimal-estimation cost for a temperature and humidity retrieval from infrared radiances."""
import numpy as np
from scipy import constants as const
from scipy.linalg import cho_factor, cho_solve

C1 = 2 * const.h * const.c**2 * 1e11
C2 = const.h * const.c / const.k * 100
P_EDGES = np.linspace(1000.0, 100.0, 7)  # hPa, surface first
WAVENUMBER = np.array([680.0, 705.0, 730.0, 900.0, 1350.0, 1500.0])
K_CO2 = np.array([9.0, 3.5, 1.2, 0.02, 0.05, 0.01])
K_H2O = np.array([0.05, 0.05, 0.08, 0.03, 1.4, 6.0])


def planck(nu, T):
    return C1 * nu**3 / np.expm1(C2 * nu / T)


def brightness_temperature(nu, radiance):
    return C2 * nu / np.log1p(C1 * nu**3 / radiance)


def forward(state, zenith, emissivity=0.97):
    T, logq = np.split(state, 2)
    dp = -np.diff(P_EDGES) / P_EDGES[0]
    p_mid = 0.5 * (P_EDGES[1:] + P_EDGES[:-1])
    tau = np.outer(K_CO2, dp * p_mid / 1013.25 * np.sqrt(296.0 / T))
    tau += np.outer(K_H2O, dp * np.exp(logq))
    trans = np.exp(-tau / np.cos(np.radians(zenith)))
    source = planck(WAVENUMBER[:, None], T[None, :]) * (1 - trans)

    down = np.zeros(len(WAVENUMBER))
    for k in reversed(range(T.size)):
        down = down * trans[:, k] + source[:, k]
    up = emissivity * planck(WAVENUMBER, T[0] + 2.0) + (1 - emissivity) * down
    for k in range(T.size):
        up = up * trans[:, k] + source[:, k]
    return brightness_temperature(WAVENUMBER, up)


def objective(state, observed, prior, prior_cov, zenith):
    dy = (observed - forward(state, zenith)) / 0.3
    dx = state - prior
    return 0.5 * (dy @ dy + dx @ cho_solve(cho_factor(prior_cov), dx))


def inputs():
    rng = np.random.default_rng(301)
    prior = np.r_[np.linspace(286, 220, 6), np.linspace(2.0, -2.5, 6)]
    corr = 0.5 ** np.abs(np.subtract.outer(np.arange(6), np.arange(6)))
    cov = np.kron(np.diag([4.0, 0.09]), corr)
    observed = forward(rng.multivariate_normal(prior, cov), 25.0)
    return rng.multivariate_normal(prior, 0.2 * cov), observed, prior, cov, 25.0
