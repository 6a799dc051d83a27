"""Negative log-likelihood of a statistical catch-at-age stock assessment."""
import numpy as np
from scipy import stats
from scipy.special import expit, gammaln

NYEAR, NAGE = 8, 5
AGES = np.arange(1, NAGE + 1)
M = 0.2
WEIGHT = 4.0 * (1 - np.exp(-0.35 * (AGES + 0.2))) ** 3
MATURITY = np.array([0.0, 0.3, 0.8, 1.0, 1.0])


def population(x):
    R0, q = np.exp(x[:2])
    steep = 0.2 + 0.8 * expit(x[2])
    sel = expit(np.log(19) * (AGES - x[3]) / x[4])
    F = np.exp(x[5:5 + NYEAR])[:, np.newaxis] * sel
    rec_dev = x[5 + NYEAR:]
    Z = F + M

    surv = np.exp(-M * (AGES - 1))
    surv[-1] /= 1 - np.exp(-M)
    ssb0 = R0 * np.sum(surv * WEIGHT * MATURITY)

    N = np.zeros((NYEAR, NAGE))
    N[0] = R0 * surv
    for y in range(1, NYEAR):
        ssb = np.dot(N[y - 1], WEIGHT * MATURITY)
        N[y, 0] = 4 * steep * R0 * ssb / (ssb0 * (1 - steep) + ssb * (5 * steep - 1))
        N[y, 0] *= np.exp(rec_dev[y - 1])
        N[y, 1:] = N[y - 1, :-1] * np.exp(-Z[y - 1, :-1])
        N[y, -1] += N[y - 1, -1] * np.exp(-Z[y - 1, -1])
    catch = F / Z * N * (1 - np.exp(-Z))
    return catch, q * (N * sel) @ WEIGHT, rec_dev


def objective(x, landings, survey, age_comp):
    catch, index, rec_dev = population(x)
    nll = -stats.norm.logpdf(np.log(landings), np.log(catch @ WEIGHT), 0.05).sum()
    nll -= stats.lognorm.logpdf(survey, 0.2, scale=index).sum()
    p = catch / catch.sum(axis=1, keepdims=True)
    nll -= np.sum(age_comp * np.log(p) - gammaln(age_comp + 1))
    return nll + 0.5 * np.sum((rec_dev / 0.5) ** 2)


def inputs():
    rng = np.random.default_rng(306)
    x = np.r_[6.0, -3.0, 0.8, 2.3, 1.4, rng.normal(-1.4, 0.2, NYEAR), rng.normal(0, 0.3, NYEAR - 1)]
    catch, index, _ = population(x)
    comp = np.array([rng.multinomial(60, c / c.sum()) for c in catch])
    return x + rng.normal(0, 0.04, x.size), catch @ WEIGHT, index * rng.lognormal(0, 0.2, NYEAR), comp
