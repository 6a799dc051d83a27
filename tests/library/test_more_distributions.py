"""The rarer distributions of `scipy.stats`, and the moments and upper quantiles of all."""

import numpy as np
from scipy import stats

from .against_originals import array, case, long_test_of
from .test_stats import COVARIANCE, POINTS, continuous, discrete, everything, of_counts

FAR = np.array([-40, -6, -1.5, 0, 1e-6, 1.5, 2.4, 9, np.nan])


def spread(d):
    return d.mean(), d.var(), d.std(), d.median(), d.isf(1e-30), d.isf(0.3), d.isf(0), d.interval(0.9)


def in_full(d, x):
    return everything(d, x), d.mean(), d.var(), d.isf(x / 2.5)


def by_shape(function, shape, *others):
    """Its derivatives are by the shape and the points together."""
    return case(
        lambda p: function(p[0], p[1:]), np.r_[shape, POINTS], edges=[(np.r_[x, FAR],) for x in others], rtol=1e-8
    )


CASES = {
    "scipy.stats.gumbel_r": continuous(lambda x, s: in_full(stats.gumbel_r(0.5, s), x)),
    "scipy.stats.gumbel_l": continuous(lambda x, s: in_full(stats.gumbel_l(0.5, s), x)),
    "scipy.stats.rayleigh": continuous(lambda x, s: in_full(stats.rayleigh(0.5, s), x)),
    "scipy.stats.halfcauchy": case(
        lambda x: everything(stats.halfcauchy(0.5, 2), x), POINTS, edges=[(FAR,)], rtol=1e-9
    ),
    "scipy.stats.genextreme": by_shape(lambda c, x: in_full(stats.genextreme(c), x), 0.1, 0.3, -0.3, 1.5, -2, 0.0),
    "scipy.stats.genextreme at the shape 0": by_shape(lambda c, x: stats.genextreme.logpdf(x, c), 0.0),
    "scipy.stats.genpareto": by_shape(lambda c, x: in_full(stats.genpareto(c), x), 0.0, 0.3, -0.3, -1, 2, 0.0),
    "scipy.stats.pareto": by_shape(lambda b, x: in_full(stats.pareto(b, -0.5), x), 2.5, 1.5, 0.5, -1),
    "scipy.stats.f": by_shape(lambda n, x: in_full(stats.f(n, 2 * n, 0.1), x), 3.0, 0.5, -1),
    "scipy.stats.truncnorm": by_shape(lambda a, x: in_full(stats.truncnorm(a, a + 3), x), -0.5, -8, 8, 0),
    "scipy.stats.truncnorm on one side": by_shape(lambda a, x: in_full(stats.truncnorm(a, np.inf), x), 0.1, -3, 7),
    "scipy.stats.skewnorm": by_shape(
        lambda a, x: [
            (d.logpdf(x), d.cdf(x / 2), d.logcdf(-x / 9 - 0.7), d.sf(x / 9), d.var()) for d in [stats.skewnorm(a)]
        ],
        *(3.0, 0, -1),
    ),
    "scipy.stats.vonmises": by_shape(lambda k, x: stats.vonmises.logpdf(x, k, 0.3), 2.0, 0, 1000, -1),
    "scipy.stats.geom": discrete(
        lambda p, k: (of_counts(stats.geom(p / 2), k + 1), stats.geom.mean(p), stats.geom.var(p))
    ),
    "scipy.stats.betabinom": discrete(lambda p, k: [(of_counts(d, k), d.var()) for d in [stats.betabinom(5, p, 2)]]),
    "scipy.stats.multinomial": case(
        lambda p, k: (stats.multinomial.logpmf(k, 5, p / p.sum()), stats.multinomial(5, p / p.sum()).pmf(k[0])),
        *(POINTS[:3], np.array([[1, 2, 2], [0, 0, 5]])),
        edges=[(np.array([1.0, 1, 0]), np.array([[1, 4, 0], [1, 1, 1]])), (POINTS[:3], np.array([[-1, 4, 2]] * 2))],
    ),
    "scipy.stats.multivariate_t": case(
        lambda c, x: (stats.multivariate_t.logpdf(x, x[0], c, 3 + c[0, 0]), stats.multivariate_t(shape=c).pdf(x[1])),
        *(COVARIANCE, array(4, 3)),
    ),
    "scipy.stats.wishart": case(lambda c: stats.wishart.logpdf(c @ c.T, 3 + c[0, 0], c + c.T), COVARIANCE),
    "scipy.stats.norm moments on the line": case(
        lambda s: [spread(d(0.5, s)) for d in (stats.norm, stats.laplace, stats.logistic, stats.uniform)],
        2.0,
        edges=[(-1.0,)],
        smooth=False,
    ),
    "scipy.stats.gamma moments by a shape": case(
        lambda s: [spread(d(s, 0.5)) for d in (stats.gamma, stats.chi2, stats.invgamma, stats.weibull_min, stats.t)],
        2.5,
        edges=[(0.5,), (1.5,), (-1.0,)],
        smooth=False,
    ),
    "scipy.stats.beta moments": case(
        lambda s: (
            (spread(stats.beta(s, 2)), spread(stats.lognorm(s)), spread(stats.expon(s)), spread(stats.halfnorm(s))),
            [
                (d.mean(), d.std())
                for d in (stats.poisson(s), stats.binom(4, s), stats.nbinom(3, s), stats.bernoulli(s))
            ],
        ),
        0.4,
        smooth=False,
    ),
    "scipy.stats.t tails by their shapes": case(
        lambda p, x: (
            (stats.gamma.logcdf(x, p[0]), stats.beta.sf(x / 2, p[1], p[2]), stats.t.logsf(x, p[3])),
            (stats.chi2.ppf(0.3, p[4]), stats.nbinom.cdf(3, p[5], 0.4)),
        ),
        *(POINTS, POINTS),
    ),
}
test_against_originals = long_test_of(CASES)
