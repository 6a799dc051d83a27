"""Inverse Ising likelihood on a narrow torus, normalised exactly by the transfer matrix."""
import numpy as np

WIDTH, LENGTH = 3, 6
STATES = 1 - 2 * ((np.arange(2**WIDTH)[:, None] >> np.arange(WIDTH)) & 1)


def transfer_matrix(Jx, Jy, Jd, h):
    column = Jy * (STATES * np.roll(STATES, 1, axis=1)).sum(axis=1) + STATES @ h
    diagonal = STATES @ (np.roll(STATES, 1, axis=1) + np.roll(STATES, -1, axis=1)).T
    return np.exp(Jx * STATES @ STATES.T + Jd * diagonal + 0.5 * (column[:, None] + column))


def log_partition(T):
    scale = T.max()
    return LENGTH * np.log(scale) + np.log(np.trace(np.linalg.matrix_power(T / scale, LENGTH)))


def correlation_length(T):
    lam = np.sort(np.abs(np.linalg.eigvalsh(T)))
    return 1 / np.log(lam[-1] / lam[-2])


def energy(s, Jx, Jy, Jd, h):
    right = np.roll(s, -1, axis=0)
    local = Jx * right + Jy * np.roll(s, -1, axis=1) + h
    local += Jd * (np.roll(right, 1, axis=1) + np.roll(right, -1, axis=1))
    return -np.sum(s * local)


def objective(theta, samples, xi_measured):
    Jx, Jy, Jd, *fields = theta
    couplings = Jx, Jy, Jd, np.array(fields)
    T = transfer_matrix(*couplings)
    nll = np.mean([energy(s, *couplings) for s in samples]) + log_partition(T)
    return nll + 0.5 * (correlation_length(T) - xi_measured) ** 2


def inputs():
    rng = np.random.default_rng(407)
    samples = rng.choice([-1, 1], size=(8, LENGTH, WIDTH), p=[0.3, 0.7])
    return np.r_[0.3, 0.22, 0.05, rng.normal(0.05, 0.05, WIDTH)], samples, 1.4
