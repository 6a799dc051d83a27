"""Likelihood of laboratory first-price auction bids under a logit quantal response equilibrium."""
import numpy as np
from scipy.special import log_softmax, softmax

VALUES = np.array([4.0, 6.0, 8.0, 10.0])
BIDS = np.arange(0.0, 8.0)


def make_payoff(risk, joy, n_bidders):
    surplus = VALUES[:, None] - BIDS[None, :]
    utility = -np.expm1(-risk * surplus) / risk + joy

    def payoff(strategy):
        pmf = strategy.mean(axis=0)
        cdf = pmf.cumsum()
        below = cdf - pmf
        # ties are broken uniformly at random
        win = sum(cdf**k * below ** (n_bidders - 1 - k) for k in range(n_bidders)) / n_bidders
        return utility * win

    return payoff


def equilibrium(payoff, precision, damping=0.5, sweeps=40):
    strategy = np.ones((len(VALUES), len(BIDS))) / len(BIDS)
    for _ in range(sweeps):
        strategy = (1 - damping) * strategy + damping * softmax(precision * payoff(strategy), axis=1)
    return strategy


def objective(theta, sessions):
    log_precision, risk, joy = theta
    precision = np.exp(log_precision)
    loglik = 0
    for n_bidders, (value_idx, bid_idx) in sorted(sessions.items()):
        payoff = make_payoff(risk, joy, n_bidders)
        logp = log_softmax(precision * payoff(equilibrium(payoff, precision)), axis=1)
        loglik += logp[value_idx, bid_idx].sum()
    return -loglik


def inputs():
    rng = np.random.default_rng(309)
    sessions = {}
    for n in (2, 3):
        v = rng.integers(0, 4, 30)
        sessions[n] = (v, np.minimum(rng.binomial(VALUES[v].astype(int), 1 - 1 / n), 7))
    return np.array([0.7, 0.12, 0.2]), sessions
