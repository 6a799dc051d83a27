"""Marginal likelihood of Samejima's graded response model with a latent regression."""
import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import expit, logsumexp
from scipy.stats import lognorm

NODES, WEIGHTS = hermegauss(11)
WEIGHTS = WEIGHTS / WEIGHTS.sum()
MISSING = -1


def ordered(raw):
    """First threshold is free, the rest are log increments."""
    return np.cumsum(np.hstack([raw[:, :1], np.exp(raw[:, 1:])]), axis=1)


def category_probs(theta, slopes, thresholds):
    # result: person x node x item x category
    above = expit(slopes[:, np.newaxis] * (theta[..., np.newaxis, np.newaxis] - thresholds))
    return -np.diff(above, axis=-1, prepend=1.0, append=0.0)


def objective(params, responses, covariates):
    slopes, raw_thresholds, gamma = params
    theta = np.add.outer(covariates @ gamma, NODES)
    probs = category_probs(theta, slopes, ordered(raw_thresholds))

    answered = responses != MISSING
    index = np.where(answered, responses, 0)[:, None, :, None]
    chosen = np.take_along_axis(probs, index, axis=-1).squeeze(-1)
    conditional = np.sum(np.log(chosen) * answered[:, None, :], axis=2)
    marginal = logsumexp(conditional, b=WEIGHTS, axis=1)
    return -marginal.sum() - lognorm.logpdf(slopes, s=0.5).sum()


def inputs():
    rng = np.random.default_rng(1969)
    n_persons, n_items = 40, 5
    slopes = rng.lognormal(0.2, 0.25, n_items)
    raw = np.column_stack([rng.normal(-1.1, 0.3, n_items), rng.normal(0, 0.2, (n_items, 2))])
    covariates = rng.standard_normal((n_persons, 2))
    gamma = np.array([0.4, -0.25])
    ability = covariates @ gamma + rng.standard_normal(n_persons)
    latent = ability[:, None] + rng.logistic(size=(n_persons, n_items)) / slopes
    responses = (latent[:, :, None] > ordered(raw)).sum(axis=2)
    responses[rng.random(responses.shape) < 0.08] = MISSING
    return (slopes, raw, gamma), responses, covariates
