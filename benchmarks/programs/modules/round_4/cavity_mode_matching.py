"""Mode-matching loss of a two-lens telescope coupling a laser into a plano-concave cavity."""
from functools import reduce

import numpy as np

WAVELENGTH = 1.064e-3  # mm


class Element:
    def __init__(self, A, B, C, D):
        self.matrix = np.array([[A, B], [C, D]], dtype=float)

    def __matmul__(self, other):
        return Element(*(self.matrix @ other.matrix).ravel())

    def propagate(self, q):
        (A, B), (C, D) = self.matrix
        return (A * q + B) / (C * q + D)

    def eigenmode(self):
        (A, B), (C, D) = self.matrix
        m = (A + D) / 2
        assert abs(m) < 1, "cavity is unstable"
        return 1 / complex((D - A) / (2 * B), -np.sqrt(1 - m * m) / abs(B))


class Space(Element):
    def __init__(self, d):
        super().__init__(1, d, 0, 1)


class Lens(Element):
    def __init__(self, f):
        super().__init__(1, 0, -1 / f, 1)


def system(*elements):
    return reduce(lambda total, el: el @ total, elements)


def overlap(q1, q2):
    return 2 * np.sqrt(q1.imag * q2.imag) / abs(q1 - np.conj(q2))


def objective(x, waists, track, mirror_radius):
    d1, d2, f1, f2, length = x
    telescope = system(Space(d1), Lens(f1), Space(d2), Lens(f2), Space(track - d1 - d2))
    q_cavity = system(Space(length), Lens(mirror_radius / 2), Space(length)).eigenmode()
    coupling = np.prod([overlap(telescope.propagate(1j * np.pi * w**2 / WAVELENGTH), q_cavity) for w in waists])
    return -10 * np.log10(coupling)


def inputs():
    rng = np.random.default_rng(408)
    x = np.array([150.0, 260.0, 150.0, 100.0, 120.0]) + rng.normal(0, 3, 5)
    return x, (0.38, 0.44), 650.0, 300.0
