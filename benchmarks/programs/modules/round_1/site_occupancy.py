"""Single-season occupancy model (MacKenzie et al. 2002), missed visits coded as NaN."""
import numpy as np
from scipy.special import expit as plogis


def objective(par, y, forest, wind):
    psi = plogis(par[0] + par[1] * forest)
    p = plogis(par[2] + par[3] * wind)

    nll = 0
    for site in range(y.shape[0]):
        visited = ~np.isnan(y[site])
        history = y[site, visited]
        p_site = p[site, visited]
        lik = psi[site] * np.prod(p_site**history * (1 - p_site) ** (1 - history))
        if not history.any():  # never seen: might really be absent
            lik += 1 - psi[site]
        nll -= np.log(lik)
    return nll


def inputs():
    np.random.seed(4)
    forest = np.random.randn(30)
    wind = np.random.randn(30, 4)
    z = np.random.rand(30) < plogis(0.4 + forest)
    y = (z[:, None] & (np.random.rand(30, 4) < plogis(-0.6 * wind))).astype(float)
    y[np.random.rand(30, 4) < 0.1] = np.nan
    return np.array([0.2, 0.5, 0.1, -0.3]), y, forest, wind
