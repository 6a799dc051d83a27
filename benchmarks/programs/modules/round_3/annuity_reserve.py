"""Risk-loaded reserve for a book of life contracts under Gompertz-Makeham mortality."""
import math
from functools import cached_property

import numpy as np
from scipy.stats import norm


class LifeTable:
    omega = 110

    def __init__(self, A, B, c, interest):
        self.A, self.B, self.c = A, B, c
        self.v = 1 / (1 + interest)

    @cached_property
    def qx(self):
        ages = np.arange(self.omega)
        hazard = self.A + self.B * self.c**ages * (self.c - 1) / math.log(self.c)
        return np.append(-np.expm1(-hazard), 1.0)

    def death_distribution(self, age):
        q = self.qx[age:]
        alive = np.concatenate(([1.0], np.cumprod(1 - q[:-1])))
        return alive * q

    def moments(self, kind, age, term):
        prob = self.death_distribution(age)
        k = np.arange(len(prob))
        if kind == "annuity":
            pv = np.cumsum(self.v**k)
        elif kind == "term":
            pv = np.where(k < term, self.v ** (k + 1), 0.0)
        elif kind == "endowment":
            pv = self.v ** np.minimum(k + 1, term)
        else:
            raise ValueError(f"unknown contract {kind!r}")
        mean = np.average(pv, weights=prob)
        return mean, np.average((pv - mean) ** 2, weights=prob)


def objective(basis, policies, level=0.995):
    table = LifeTable(math.exp(basis[0]), math.exp(basis[1]), basis[2], basis[3])
    best_estimate = variance = 0.0
    for kind, age, term, amount in policies:
        mean, var = table.moments(kind, age, term)
        best_estimate += amount * mean
        variance += amount**2 * var
    return float(best_estimate + norm.ppf(level) * math.sqrt(variance))


def inputs():
    rng = np.random.default_rng(307)
    policies = [(kind, int(rng.integers(40, 70)), int(rng.integers(10, 25)), float(rng.uniform(1, 10)))
                for kind in ["annuity", "term", "endowment"] * 2]
    return np.array([-8.4, -12.8, 1.124, 0.035]), policies
