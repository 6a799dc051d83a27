"""Bar-and-hinge potential energy of a loaded Miura-ori sheet."""
from collections import defaultdict
from itertools import combinations

import numpy as np
from numpy.linalg import norm


def dihedral(p, i, j, k, l):
    """Angle in [0, 2 pi) about edge i-j between wing vertices k and l."""
    axis = p[j] - p[i]
    m = np.cross(axis, p[k] - p[i])
    n = np.cross(axis, p[l] - p[i])
    return np.arctan2(np.dot(np.cross(m, n), axis) / norm(axis), np.dot(m, n)) % (2 * np.pi)


class Sheet:
    def __init__(self, nodes, quads, k_fold=0.1, k_facet=1.0, ea=100.0):
        self.nodes, self.ea = nodes, ea
        wings = defaultdict(list)
        diagonals = set()
        for a, b, c, d in quads:
            diagonals.add(tuple(sorted((a, c))))
            for tri in ((a, b, c), (a, c, d)):
                for edge in combinations(sorted(tri), 2):
                    wings[edge].extend(set(tri) - set(edge))
        self.bars = np.array(list(wings))
        self.rest = self.lengths(nodes)
        self.hinges = [(e + tuple(w), k_facet if e in diagonals else k_fold)
                       for e, w in wings.items() if len(w) == 2]

    def lengths(self, p):
        return norm(p[self.bars[:, 1]] - p[self.bars[:, 0]], axis=1)

    def energy(self, p):
        strain = self.lengths(p) / self.rest - 1
        total = 0.5 * self.ea * np.sum(self.rest * strain**2)
        for ids, k in self.hinges:
            total += 0.5 * k * (dihedral(p, *ids) - dihedral(self.nodes, *ids)) ** 2
        return total


def objective(u, sheet, free, load):
    p = sheet.nodes.copy()
    p[free] += u
    return sheet.energy(p) - np.sum(load * u)


def inputs():
    rng = np.random.default_rng(20)
    nodes = np.array([[0.8 * i + 0.45 * (j % 2), 0.8 * j, 0.55 * (i % 2)]
                      for i in range(4) for j in range(3)])
    quads = [(3 * i + j, 3 * i + j + 3, 3 * i + j + 4, 3 * i + j + 1)
             for i in range(3) for j in range(2)]
    load = np.zeros((9, 3))
    load[-3:, 0] = -0.2
    return rng.normal(0, 0.02, (9, 3)), Sheet(nodes, quads), np.arange(3, 12), load
