"""The distributions of `scipy.stats`."""

import numpy as np
from scipy import stats

from tests.sizes import size

from .against_originals import array, case, test_of

POINTS = np.linspace(0.6, 1.9, 9)
EDGES = np.array([-np.inf, -40, 0, 0.5, 0.5 + 1e-9, 2, 2.5, 40, np.nan])
COUNTS = np.array([-1, 0, 1, 1.5, 2, 5, 6, 40, np.nan])
COVARIANCE = np.array([[2.0, 0.3, -0.4], [0.3, 1, 0.2], [-0.4, 0.2, 1.5]])


def summary(d, x):
    return d.logpdf(x), d.cdf(x), d.logsf(x), d.ppf(x / 2.5)


def everything(d, x):
    return *summary(d, x), d.pdf(x), d.sf(x), d.logcdf(x)


def of_counts(d, k):
    return d.logpmf(k), d.pmf(k), d.cdf(k), d.logsf(k)


methods = size(summary, everything)


def continuous(function):
    return case(function, POINTS, 2.0, edges=[(EDGES, 2.0), (POINTS, -1.0)], rtol=1e-9)


def discrete(function):
    return case(function, 0.3, np.zeros(9), edges=[(p, COUNTS) for p in (0.3, 0.0, 1.0, -0.1)])


CASES = {
    "scipy.stats.norm": continuous(lambda x, s: methods(stats.norm(0.5, scale=s), x)),
    "scipy.stats.norm in full": continuous(lambda x, s: everything(stats.norm(scale=s), x)),
    "scipy.stats.t": continuous(lambda x, s: methods(stats.t(3.5, 0.5, s), x)),
    "scipy.stats.laplace": continuous(lambda x, s: methods(stats.laplace(0.5, s), x)),
    "scipy.stats.cauchy": continuous(lambda x, s: methods(stats.cauchy(0.5, s), x)),
    "scipy.stats.logistic": continuous(lambda x, s: methods(stats.logistic(0.5, s), x)),
    "scipy.stats.expon": continuous(lambda x, s: methods(stats.expon(0.5, s), x)),
    "scipy.stats.halfnorm": continuous(lambda x, s: methods(stats.halfnorm(0.5, s), x)),
    "scipy.stats.lognorm": continuous(lambda x, s: methods(stats.lognorm(s=0.7, loc=0.5, scale=s), x)),
    "scipy.stats.gamma": continuous(lambda x, s: methods(stats.gamma(a=s, loc=0.5), x)),
    "scipy.stats.chi2": continuous(lambda x, s: methods(stats.chi2(3, 0.5, s), x)),
    "scipy.stats.invgamma": continuous(lambda x, s: methods(stats.invgamma(3, 0.5, s), x)),
    "scipy.stats.weibull_min": continuous(lambda x, s: methods(stats.weibull_min(1.5, 0.5, s), x)),
    "scipy.stats.uniform": continuous(lambda x, s: methods(stats.uniform(0.5, s), x)),
    "scipy.stats.beta": continuous(lambda x, s: methods(stats.beta(1, 2.5, 0.5, s), x)),
    "scipy.stats.poisson": discrete(lambda p, k: of_counts(stats.poisson(3 * p), k)),
    "scipy.stats.binom": discrete(lambda p, k: of_counts(stats.binom(5, p), k)),
    "scipy.stats.bernoulli": discrete(lambda p, k: of_counts(stats.bernoulli(p), k)),
    "scipy.stats.nbinom": discrete(lambda p, k: of_counts(stats.nbinom(2.5, p), k)),
    "scipy.stats.gamma by its parameters": case(
        lambda p, x, k: (
            stats.gamma.logpdf(x, p[0], scale=p[1]),
            stats.t.logpdf(x[0], df=p[2], loc=p[:2]),
            stats.beta.pdf(0.3, p[0], p[1]),
            stats.nbinom.logpmf(k, p[2], p[0]),
        ),
        POINTS,
        POINTS + 1,
        np.arange(9),
    ),
    "scipy.stats.multivariate_normal": case(
        lambda c, x: (
            stats.multivariate_normal.logpdf(x, x[0], c),
            stats.multivariate_normal(cov=c).pdf(x[1]),
            stats.multivariate_normal.logpdf(x, mean=c[0], cov=c[1, 1]),
            stats.multivariate_normal.pdf(x[0], 0.5, c[0, 0]),
        ),
        COVARIANCE,
        array(4, 3),
        edges=[(-COVARIANCE, array(4, 3)), (COVARIANCE, array(4, 2))],
    ),
    "scipy.stats.dirichlet": case(
        lambda alpha, x: (stats.dirichlet.logpdf(x, alpha), stats.dirichlet(alpha).pdf(x[:, 0])),
        POINTS[:3],
        np.array([[0.2, 0.1], [0.3, 0.1], [0.5, 0.8]]),
        edges=[(POINTS[:3], np.full((3, 2), 0.5))],
    ),
}
test_against_originals = test_of(CASES)
