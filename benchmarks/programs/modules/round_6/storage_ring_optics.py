"""Match the tunes, beta functions and dispersion of a storage-ring cell with its quadrupoles."""
from functools import reduce
from math import acos, cos, cosh, pi, sin, sinh, sqrt

import numpy as np


class Element:
    def __init__(self, length, k1=0.0, angle=0.0):
        self.length, self.k1, self.h = length, k1, angle / length

    def matrix(self, plane):
        L = self.length
        h = self.h if plane == "x" else 0.0
        K = self.k1 + h**2 if plane == "x" else -self.k1
        if abs(K) < 1e-12:
            return np.array([[1, L, 0], [0, 1, 0], [0, 0, 1]])
        w = sqrt(abs(K))
        C, S = (cos(w * L), sin(w * L) / w) if K > 0 else (cosh(w * L), sinh(w * L) / w)
        return np.array([[C, S, h * (1 - C) / K], [-K * S, C, h * S], [0, 0, 1]])


def build_cell(x):
    kf, kd, kc, gap = x
    half = [Element(1.0), Element(0.3, k1=kf), Element(gap), Element(0.3, k1=kd),
            Element(0.4), Element(1.2, angle=pi / 16), Element(0.8), Element(0.15, k1=kc)]
    return half + half[::-1]


def periodic_optics(cell, plane):
    maps = [e.matrix(plane) for e in cell]
    M = reduce(lambda total, m: m @ total, maps, np.identity(3))
    half_trace = np.trace(M[:2, :2]) / 2
    if abs(half_trace) >= 1:
        raise ValueError(f"unstable in {plane}: cos(mu) = {half_trace:.3f}")
    mu = acos(half_trace) if M[0, 1] > 0 else 2 * pi - acos(half_trace)
    beta, alpha = M[0, 1] / sin(mu), (M[0, 0] - M[1, 1]) / (2 * sin(mu))
    sigma = np.array([[beta, -alpha], [-alpha, (1 + alpha**2) / beta]])
    betas = []
    for m in maps:
        sigma = m[:2, :2] @ sigma @ m[:2, :2].T
        betas.append(sigma[0, 0])
    eta = np.linalg.inv(np.eye(2) - M[:2, :2]) @ M[:2, 2]
    return mu / (2 * pi), np.array(betas), eta[0]


def objective(x, tunes):
    cell = build_cell(x)
    penalty = 0.0
    for plane, goal in zip("xy", tunes):
        tune, betas, eta = periodic_optics(cell, plane)
        penalty += 100 * (tune - goal) ** 2 + 0.02 * np.linalg.norm(betas, 6) + 0.1 * eta**2
    return penalty


def inputs():
    rng = np.random.default_rng(7)
    return np.array([1.3, -1.45, 0.9, 0.45]) + rng.normal(0, 0.01, 4), (0.31, 0.18)
