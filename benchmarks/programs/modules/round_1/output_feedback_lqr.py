"""Infinite-horizon quadratic cost of a static output feedback gain."""
from collections import namedtuple

import numpy as np
import scipy.linalg as la

Plant = namedtuple("Plant", "A B C")


def objective(k, plant, Q, R):
    A, B, C = plant
    K = k.reshape(B.shape[1], C.shape[0])
    Acl = A - B @ K @ C
    if np.max(la.eigvals(Acl).real) >= 0:
        return np.inf
    P = la.solve_continuous_lyapunov(Acl.T, -(Q + C.T @ K.T @ R @ K @ C))
    return np.trace(P)


def inputs():
    A = np.array([[0, 1, 0, 0], [-3, -0.3, 1, 0.1], [0, 0, 0, 1], [1, 0.1, -2, -0.4]])
    B = np.array([[0, 0], [1, 0], [0, 0], [0, 0.7]])
    C = np.eye(4)[[0, 1, 3]]
    k0 = np.array([0.3, 0.8, 0.05, 0.1, -0.05, 0.9])
    return k0, Plant(A, B, C), np.diag([5.0, 1, 5, 1]), 0.5 * np.eye(2)
