"""Marginal likelihood of the three-parameter logistic item response model."""
import numpy as np
from scipy import special, stats

NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(15)
WEIGHTS = WEIGHTS / WEIGHTS.sum()


class ItemBank:
    D = 1.702

    def __init__(self, table):
        self.a = np.exp(table[:, 0])
        self.b = table[:, 1]
        self.c = special.expit(table[:, 2])

    def prob(self, theta):
        z = self.D * self.a * np.subtract.outer(theta, self.b)
        return np.clip(self.c + (1 - self.c) * special.expit(z), 1e-12, 1 - 1e-12)

    def log_prior(self):
        return (stats.lognorm.logpdf(self.a, 0.5).sum()
                + stats.norm(0, 2).logpdf(self.b).sum()
                + stats.beta.logpdf(self.c, 5, 17).sum())


def objective(table, responses):
    bank = ItemBank(table)
    p = bank.prob(NODES)
    y = responses[:, None, :]  # NaN marks an item that was not administered
    conditional = np.nansum(y * np.log(p) + (1 - y) * np.log1p(-p), axis=-1)
    marginal = special.logsumexp(conditional, b=WEIGHTS, axis=1)
    return -marginal.sum() - bank.log_prior()


def inputs():
    rng = np.random.default_rng(9)
    table = rng.normal([0, 0, -1.4], [0.2, 0.8, 0.2], (6, 3))
    p = ItemBank(table).prob(rng.normal(size=40))
    responses = (rng.random(p.shape) < p).astype(float)
    responses[rng.random(p.shape) < 0.1] = np.nan
    return table + rng.normal(0, 0.1, table.shape), responses
