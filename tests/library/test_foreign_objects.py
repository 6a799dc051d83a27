"""SciPy's and NumPy's own objects, made in Python and used in compiled code."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy import interpolate as ip
from scipy import stats
from scipy.spatial.transform import Rotation

import adnb
from tests.sizes import size

from .against_originals import array, assert_agrees, assert_derivatives

X, Y, TABLE = np.cumsum(array(9, low=0.3, high=1)), array(9), array(9, 9)
POINTS = np.linspace(1.0, 4.0, 9)
COVARIANCE = np.array([[2.0, 0.3, -0.4], [0.3, 1, 0.2], [-0.4, 0.2, 1.5]])


def called(f, x):
    return f(x)


def density(d, x):
    return d.logpdf(x)


def of_triples(d, x):
    return d.logpdf(x.reshape(3, 3)), d.pdf(x[:3])


OBJECTS = {
    "gamma": (stats.gamma(2, scale=0.3), density),
    "PchipInterpolator": (ip.PchipInterpolator(X, Y), called),
    "norm without parameters": (stats.norm(), density),
    "norm of arrays": (stats.norm(Y, list(X)), lambda d, x: (d.cdf(x), d.mean(), d.kwds, d.args[0])),
    "poisson": (stats.poisson(2.5), lambda d, x: x * d.logpmf(np.arange(9))),
    "multivariate_normal": (stats.multivariate_normal(Y[:3], COVARIANCE), of_triples),
    "multivariate_normal of one variable": (stats.multivariate_normal(1, 2), lambda d, x: (d.pdf(x), d.pdf(x[0]))),
    "multivariate_normal of variances": (
        stats.multivariate_normal(cov=stats.Covariance.from_diagonal(X[:3])),
        of_triples,
    ),
    "multivariate_t": (stats.multivariate_t(Y[:3], COVARIANCE, 4), of_triples),
    "dirichlet": (stats.dirichlet(X), lambda d, x: d.logpdf(x / x.sum())),
    "multinomial": (stats.multinomial(3, [0.2, 0.8]), lambda d, x: x * d.pmf([1, 2])),
    "wishart": (stats.wishart(4, COVARIANCE), lambda d, x: d.logpdf(np.diag(x[:3]))),
    "CubicSpline": (ip.CubicSpline(X, TABLE, axis=1), lambda f, x: (f(x, 1), f.derivative()(x), f.x)),
    "Akima1DInterpolator": (ip.Akima1DInterpolator(X, Y), called),
    "CubicHermiteSpline": (ip.CubicHermiteSpline(X, Y, X, extrapolate="periodic"), lambda f, x: f(3 * x)),
    "interp1d": (ip.interp1d(np.arange(9), TABLE), called),
    "interp1d with fills": (ip.interp1d(X, Y, bounds_error=False, fill_value=(1, 2)), lambda f, x: f(4 * x - 5)),
    "interp1d by a spline": (ip.interp1d(X, TABLE, "cubic", fill_value="extrapolate"), lambda f, x: f(3 * x)),
    "interp1d by steps": (ip.interp1d(X, Y, "previous", fill_value="extrapolate"), lambda f, x: x * f(3 * x)),
    "interp1d of order zero": (ip.interp1d(X, Y, "zero"), lambda f, x: x * f(x)),
    "BSpline": (ip.make_interp_spline(X, TABLE, 5, axis=1), called),
    "UnivariateSpline": (ip.UnivariateSpline(X, Y, s=0.5, ext=3), lambda f, x: (f(3 * x), f.derivative()(x))),
    "InterpolatedUnivariateSpline": (ip.InterpolatedUnivariateSpline(X, Y, k=1), called),
    "LSQUnivariateSpline": (ip.LSQUnivariateSpline(X, Y, [3.0]), called),
    "RectBivariateSpline": (ip.RectBivariateSpline(X, X, TABLE), lambda f, x: f.ev(x, x[::-1])),
    "RegularGridInterpolator": (ip.RegularGridInterpolator((X, X[::-1]), TABLE), lambda f, x: f((x, x[0]))),
    "poly1d": (np.poly1d([1, 2, 3]), lambda p, x: (p(x), p.deriv()(x))),
    "Polynomial": (np.polynomial.Polynomial(Y), called),
    "Chebyshev": (np.polynomial.Chebyshev.fit(X, Y, 4), called),
    "Legendre": (np.polynomial.Legendre(Y, [0, 5]), called),
    "Rotation": (Rotation.from_rotvec(Y[:3]), lambda r, x: (r * Rotation.from_rotvec(x[:3])).apply(x[3:6])),
    "a stack of rotations": (Rotation.from_rotvec(Y.reshape(3, 3)), lambda r, x: r.apply(x[:3])),
}


@pytest.mark.parametrize("name", list(OBJECTS)[: size(2, None)])
def test_as_a_global_and_as_an_argument(name):
    made, use = OBJECTS[name]

    def with_global(x):
        return use(made, x)

    assert_agrees(with_global, POINTS, rtol=1e-9)
    if "one variable" not in name:
        assert_agrees(use, made, POINTS, rtol=1e-9)
    if size(False, "arrays" not in name):
        assert_derivatives(with_global, POINTS + 0.01)


@dataclass
class Model:
    prior: object
    curves: list


def test_as_members_of_an_argument():
    def f(x, model):
        return model.prior.logpdf(x) + sum(curve(x) for curve in model.curves)

    compiled = adnb.jit(f)
    for count in [2, 40][: size(1, 2)]:
        for scale in 1.0, 2.0:
            model = Model(stats.norm(0.0, scale), [np.poly1d([scale, k]) for k in range(count)])
            assert_agrees(f, 1.5, model, compiled=compiled)


def test_a_change_to_a_global_is_followed():
    spline, prior = ip.PPoly(np.ones((2, 2)), [0.0, 1, 2]), stats.norm(scale=2.0)

    def f(x):
        return spline(x) + prior.logpdf(x)

    compiled = adnb.jit(f)
    for change in [
        lambda: None,
        lambda: spline.c.fill(3),
        lambda: spline.extend(np.zeros((2, 1)), np.array([3.0])),
        lambda: prior.kwds.update(scale=3.0),
    ]:
        change()
        assert_agrees(f, 2.5, compiled=compiled)


def test_a_write_to_a_stack_of_rotations_is_followed():
    stack = Rotation.identity(2)
    compiled = adnb.jit(lambda: stack.as_quat())
    compiled()
    stack[1] = Rotation.from_rotvec([1, 2, 3])
    np.testing.assert_array_equal(compiled(), stack.as_quat())


@pytest.mark.parametrize(
    ("made", "reason"),
    [
        (ip.PPoly(np.ones((2, 2)), [2.0, 1, 0]), "breakpoints decrease"),
        (ip.RegularGridInterpolator((X,), Y, "cubic"), "method 'cubic'"),
        (ip.interp1d(X, TABLE, bounds_error=False, fill_value=Y), "`fill_value` is an array"),
        (stats.levy(), "family `levy`"),
        (stats.multivariate_normal(cov=np.ones((2, 2)), allow_singular=True), "singular"),
    ],
)
def test_what_the_library_would_not_reproduce_is_refused(made, reason):
    with pytest.raises(adnb.CompileError, match=reason):
        adnb.jit(lambda x: made(x))(1.0)
