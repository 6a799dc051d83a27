"""Weighted least-squares refinement on F^2 of a small structure in P2(1)/c."""
import math
from collections import namedtuple

import numpy as np

Model = namedtuple("Model", "cell xyz u_iso scale")

# Cromer-Mann coefficients a, b, c
FORM_FACTORS = {
    "C": ([2.3100, 1.0200, 1.5886, 0.8650], [20.8439, 10.2075, 0.5687, 51.6512], 0.2156),
    "N": ([12.2126, 3.1322, 2.0125, 1.1663], [0.0057, 9.8933, 28.9975, 0.5826], -11.529),
    "O": ([3.0485, 2.2868, 1.5463, 0.8670], [13.2771, 5.7011, 0.3239, 32.9089], 0.2508),
}
SYMOPS = [
    (np.diag([1, 1, 1]), np.array([0, 0, 0])),
    (np.diag([-1, 1, -1]), np.array([0, 0.5, 0.5])),
    (np.diag([-1, -1, -1]), np.array([0, 0, 0])),
    (np.diag([1, -1, 1]), np.array([0, 0.5, 0.5])),
]
RESTRAINTS = [(0, 1, 1.33), (0, 2, 1.23)]


def metric_tensor(a, b, c, beta):
    ac = a * c * math.cos(math.radians(beta))
    return np.array([[a * a, 0, ac], [0, b * b, 0], [ac, 0, c * c]])


def intensities(model, elements, hkl):
    g_star = np.linalg.inv(metric_tensor(*model.cell))
    stol2 = np.einsum("ni,ij,nj->n", hkl, g_star, hkl) / 4
    F = np.zeros(len(hkl), dtype=complex)
    for el, site, u in zip(elements, model.xyz, model.u_iso):
        a, b, c = FORM_FACTORS[el]
        f = np.dot(a, np.exp(-np.outer(b, stol2))) + c
        f *= np.exp(-8 * np.pi**2 * u * stol2)
        for rot, trans in SYMOPS:
            F += f * np.exp(2j * np.pi * (hkl @ (rot @ site + trans)))
    return model.scale * (F * F.conj()).real


def objective(model, elements, hkl, fo2, sig):
    fc2 = intensities(model, elements, hkl)
    P = (np.maximum(fo2, 0) + 2 * fc2) / 3
    w = 1 / (sig**2 + (0.05 * P) ** 2 + 0.1 * P)
    total = np.sum(w * (fo2 - fc2) ** 2)
    g = metric_tensor(*model.cell)
    for i, j, target in RESTRAINTS:
        d = model.xyz[i] - model.xyz[j]
        total += ((math.sqrt(d @ g @ d) - target) / 0.02) ** 2
    return total / (len(hkl) + len(RESTRAINTS))


def inputs():
    rng = np.random.default_rng(14)
    elements = ["C", "N", "O"]
    xyz = np.array([[0.22, 0.13, 0.31], [0.40, 0.18, 0.36], [0.14, 0.02, 0.35]])
    true = Model(np.array([7.1, 9.3, 8.2, 103.5]), xyz, np.array([0.025, 0.03, 0.035]), 0.8)
    hkl = np.array([(h, k, l) for h in range(-2, 3) for k in range(1, 4) for l in range(4)])
    fo2 = intensities(true, elements, hkl)
    sig = 0.5 + 0.03 * fo2
    start = true._replace(xyz=xyz + rng.normal(0, 0.004, xyz.shape), scale=0.85)
    return start, elements, hkl, rng.normal(fo2, sig), sig
