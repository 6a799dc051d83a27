"""Finite-element updating of a two-span bridge deck from measured frequencies and mode shapes."""
import numpy as np
from scipy import linalg

N_EL = 8
L = 7.5  # element length, m
EI0, RHO_A = 6.0e10, 9.0e3
SUPPORTS = [0, 2 * 3, 2 * N_EL]

KE = np.array([[12, 6 * L, -12, 6 * L],
               [6 * L, 4 * L**2, -6 * L, 2 * L**2],
               [-12, -6 * L, 12, -6 * L],
               [6 * L, 2 * L**2, -6 * L, 4 * L**2]]) / L**3
ME = np.array([[156, 22 * L, 54, -13 * L],
               [22 * L, 4 * L**2, 13 * L, -3 * L**2],
               [54, 13 * L, 156, -22 * L],
               [-13 * L, -3 * L**2, -22 * L, 4 * L**2]]) * L / 420


def modes(theta, n_modes):
    ndof = 2 * (N_EL + 1)
    K, M = np.zeros((ndof, ndof)), np.zeros((ndof, ndof))
    for e in range(N_EL):
        s = slice(2 * e, 2 * e + 4)
        K[s, s] += EI0 * theta[e] * KE
        M[s, s] += RHO_A * ME
    K[[1, -1], [1, -1]] += 1e9 * theta[N_EL:]  # abutment rotational springs
    free = np.setdiff1d(np.arange(ndof), SUPPORTS)
    w2, vec = linalg.eigh(K[free][:, free], M[free][:, free])
    shapes = np.zeros((ndof, n_modes))
    shapes[free] = vec[:, :n_modes]
    return np.sqrt(w2[:n_modes]) / (2 * np.pi), shapes[::2]


def mac(a, b):
    return np.dot(a, b) ** 2 / (np.dot(a, a) * np.dot(b, b))


def objective(theta, f_meas, shapes_meas, sensors):
    f, shapes = modes(theta, len(f_meas))
    J = np.sum((f / f_meas - 1) ** 2)
    J += sum(1 - mac(a, b) for a, b in zip(shapes[sensors].T, shapes_meas.T))
    return 100 * J + 0.1 * np.var(theta[:N_EL])


def inputs():
    rng = np.random.default_rng(411)
    truth = np.ones(N_EL + 2)
    truth[5] = 0.7
    sensors = [1, 2, 4, 5, 6, 7]
    f, shapes = modes(truth, 3)
    return rng.uniform(0.9, 1.1, N_EL + 2), f, shapes[sensors] * rng.normal(1, 0.02, (6, 3)), sensors
