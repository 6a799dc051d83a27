"""Mogi point source misfit to InSAR line-of-sight displacements with correlated noise."""
import numpy as np

POISSON = 0.25


def mogi(east, north, x0, y0, depth, dV):
    dx, dy = east - x0, north - y0
    theta = np.arctan2(dy, dx)
    rho = np.sqrt(dx**2 + dy**2)
    C = (1 - POISSON) * dV / np.pi / (rho**2 + depth**2) ** 1.5
    return np.vstack((C * rho * np.cos(theta), C * rho * np.sin(theta), C * depth))


def objective(m, east, north, d_obs, Cd_inv, heading=-12.0, incidence=39.0):
    h, i = np.deg2rad([heading, incidence])
    look = np.array([-np.sin(i) * np.cos(h), np.sin(i) * np.sin(h), np.cos(i)])
    u = mogi(east, north, *(m[:3] * 1e3), m[3] * 1e6)
    r = d_obs - (look.dot(u) + m[4])
    return 0.5 * r.T.dot(Cd_inv).dot(r)


def inputs():
    rng = np.random.default_rng(1958)
    e, n = rng.uniform(-8e3, 8e3, (2, 40))
    Cd = 0.003**2 * np.exp(-np.hypot(e[:, None] - e, n[:, None] - n) / 2e3)
    d = 0.8 * mogi(e, n, 400, -300, 3500, 4e6)[2] + rng.multivariate_normal(np.zeros(40), Cd)
    return np.array([0.1, 0.2, 3.0, 3.2, 0.001]), e, n, d, np.linalg.inv(Cd)
