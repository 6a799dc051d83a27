"""Felsenstein pruning under the Kimura two-parameter substitution model."""
from collections import Counter

import numpy as np

BASES = "AGCT"


def transition_matrix(t, kappa):
    b = t / (kappa + 2)
    tv = 0.25 - 0.25 * np.exp(-4 * b)
    ts = 0.25 + 0.25 * np.exp(-4 * b) - 0.5 * np.exp(-2 * (kappa + 1) * b)
    P = np.full((4, 4), tv)
    P[0, 1] = P[1, 0] = P[2, 3] = P[3, 2] = ts
    np.fill_diagonal(P, 1 - ts - 2 * tv)
    return P


def partials(node, column, matrices):
    if isinstance(node, int):
        return np.eye(4)[BASES.index(column[node])]
    out = np.ones(4)
    for child, edge in node:
        out = out * matrices[edge].dot(partials(child, column, matrices))
    return out


def objective(x, tree, alignment):
    kappa = np.exp(x[0])
    matrices = [transition_matrix(t, kappa) for t in np.exp(x[1:])]
    patterns = Counter(zip(*alignment))
    return -sum(n * np.log(partials(tree, col, matrices).mean()) for col, n in patterns.items())


def inputs():
    tree = ((0, 0), (1, 1), (((2, 2), (3, 3)), 4))
    alignment = ["ACGTTAGCCATGACTTAGCA", "ACGTCAGCCATGACTTGGCA",
                 "ATGTCAGCTATGCCTTAGCA", "ATGACAGCTATGCCTCAGCG"]
    return np.log([3.0, 0.06, 0.05, 0.03, 0.12, 0.15]), tree, alignment
