"""Negative log posterior of a three-equation New Keynesian model, by the Kalman filter."""
import numpy as np
import scipy.linalg as la
from scipy import stats

NAMES = ("sigma", "kappa", "phi_pi", "phi_y", "rho_r", "rho_g", "rho_u", "sd_g", "sd_u", "sd_r")
BETA = 0.99
PRIORS = {
    "sigma": stats.gamma(9.0, scale=0.2),
    "kappa": stats.gamma(4.0, scale=0.04),
    "phi_pi": stats.norm(1.5, 0.25),
    "phi_y": stats.norm(0.125, 0.05),
    **{name: stats.beta(6, 3) for name in NAMES if name.startswith("rho")},
    **{name: stats.invgamma(3.0, scale=0.6) for name in NAMES if name.startswith("sd")},
}


def solve_model(p):
    """A E[z'] + B z + C z_lag + D eps = 0 with z = (y, pi, r, g, u), by time iteration."""
    A = np.zeros((5, 5))
    A[0, :2] = -1.0, -1.0 / p["sigma"]
    A[1, 1] = -BETA
    B = np.eye(5)
    B[0, 2:4] = [1.0 / p["sigma"], -1.0]
    B[1, [0, 4]] = [-p["kappa"], -1.0]
    B[2, :2] = -(1 - p["rho_r"]) * np.array([p["phi_y"], p["phi_pi"]])
    C = -np.diag([0.0, 0.0, p["rho_r"], p["rho_g"], p["rho_u"]])
    D = -np.eye(5)[:, [3, 4, 2]]

    T = np.zeros((5, 5))
    for _ in range(300):
        T_old, T = T, -la.solve(A @ T + B, C)
        if np.max(np.abs(T - T_old)) < 1e-13:
            break
    return T, -la.solve(A @ T + B, D)


def objective(theta, data):
    p = dict(zip(NAMES, theta))
    T, R = solve_model(p)
    Q = R @ np.diag(theta[-3:] ** 2) @ R.T
    Z, H = np.eye(3, 5), 0.01 * np.eye(3)

    state, P = np.zeros(5), la.solve_discrete_lyapunov(T, Q)
    loglik = 0.0
    for obs in data:
        v = obs - Z @ state
        chol = la.cho_factor(Z @ P @ Z.T + H, lower=True)
        logdet = 2 * np.log(np.diag(chol[0])).sum()
        loglik -= 0.5 * (len(v) * np.log(2 * np.pi) + logdet + v @ la.cho_solve(chol, v))
        gain = la.cho_solve(chol, Z @ P).T
        state = T @ (state + gain @ v)
        P = T @ (P - gain @ Z @ P) @ T.T + Q
        P = (P + P.T) / 2
    return -(loglik + sum(PRIORS[k].logpdf(val) for k, val in p.items()))


def inputs():
    rng = np.random.default_rng(2007)
    theta = np.array([1.7, 0.14, 1.6, 0.13, 0.7, 0.75, 0.5, 0.3, 0.15, 0.2])
    T, R = solve_model(dict(zip(NAMES, theta)))
    z, rows = np.zeros(5), []
    for _ in range(24):
        z = T @ z + R @ rng.normal(0, theta[-3:])
        rows.append(z[:3] + rng.normal(0, 0.1, 3))
    return theta * rng.uniform(0.93, 1.07, theta.size), np.array(rows)
