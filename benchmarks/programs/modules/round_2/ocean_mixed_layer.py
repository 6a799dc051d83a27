"""Fit a Richardson-number mixing scheme in a 1-D ocean column to a CTD cast."""
import numpy as np
from scipy.linalg import solve_banded

G = 9.81
RHO0 = 1025.0
CP = 3990.0
CORIOLIS = 2 * 7.2921e-5 * np.sin(np.deg2rad(35.0))


def density(T, S):
    return RHO0 + 0.78 * (S - 35.0) - np.polyval([0.0045, 0.17, 0.0], T - 10.0)


def diffuse(field, kappa, dz, dt):
    """One backward Euler step with no-flux ends."""
    r = kappa * dt / dz**2
    ab = np.zeros((3, field.size))
    ab[0, 1:] = -r
    ab[2, :-1] = -r
    ab[1] = 1.0 + np.r_[0.0, r] + np.r_[r, 0.0]
    return solve_banded((1, 1), ab, field)


def objective(x, z, T0, S0, T_ctd, tau, dt=1200.0):
    nu0, kappa_b = 10.0 ** x[:2]
    alpha, efold, q_sw = x[2:]
    dz = z[1] - z[0]
    edges = np.append(z - dz / 2, z[-1] + dz / 2)
    heating = -np.diff(q_sw * np.exp(-edges / efold)) / (RHO0 * CP * dz)

    T, S = T0.copy(), S0.copy()
    u, v = np.zeros_like(T), np.zeros_like(T)
    c, s = np.cos(CORIOLIS * dt), np.sin(CORIOLIS * dt)
    for stress in tau:
        T += dt * heating
        u[0] += dt * stress / (RHO0 * dz)
        u, v = c * u + s * v, c * v - s * u
        N2 = G / RHO0 * np.diff(density(T, S)) / dz
        shear2 = (np.diff(u) ** 2 + np.diff(v) ** 2) / dz**2 + 1e-6
        damping = 1.0 + alpha * np.maximum(N2 / shear2, 0.0)
        nu = nu0 / damping**2 + 1e-4
        kappa = nu / damping + kappa_b
        T, S = diffuse(T, kappa, dz, dt), diffuse(S, kappa, dz, dt)
        u, v = diffuse(u, nu, dz, dt), diffuse(v, nu, dz, dt)
    return np.sqrt(np.mean((T - T_ctd) ** 2))


def inputs():
    rng = np.random.default_rng(11)
    z = np.arange(2.5, 80.0, 5.0)
    T0 = 17.0 - 3.0 * np.tanh((z - 35.0) / 18.0)
    S0 = 35.0 + 0.004 * z
    T_ctd = T0 + 0.05 * rng.standard_normal(z.size)
    tau = rng.uniform(0.08, 0.2, 18)
    return np.array([-2.0, -5.0, 5.0, 14.0, 220.0]), z, T0, S0, T_ctd, tau
