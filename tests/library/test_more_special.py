"""Special functions: slopes by their shapes, complex arguments, and orthogonal polynomials."""

import numpy as np
import pytest
from numpy.polynomial import hermite, hermite_e, laguerre
from scipy import special as sp

import adnb
from tests.sizes import size

from .against_originals import array, assert_derivatives, case, complex_array, long_test_of, paths_in
from .test_special import LINE, POSITIVE, UNIT

paths = paths_in("scipy.special")
DEGREES = np.array([0, 1, 2, 3, 4, 5, 8, 13, 30])
PLANE = 3 * complex_array(9)

CASES = {
    paths("gammainc gammaincc gammaincinv gammainccinv") + " by the shape": case(
        lambda a: (sp.gammainc(a, a[::-1]), sp.gammaincc(a, 2.0), sp.gammaincinv(a, 0.3), sp.gammainccinv(a, a / 5)),
        np.r_[POSITIVE, 1, 2],
    ),
    paths("betainc betaincc betaincinv betainccinv") + " by the shapes": case(
        lambda a, x: (
            (sp.betainc(a, a[::-1], x), sp.betaincc(2, a, a / 5)),
            (sp.betaincinv(a, 2, x), sp.betainccinv(a, a[::-1], x)),
        ),
        *(np.r_[POSITIVE[2:], 1, 2], UNIT),
    ),
    paths("stdtr stdtrit") + " by the degrees of freedom": case(
        lambda p: (sp.stdtr(p + 1, 4 * (p[::-1] - 2)), sp.stdtr(p[0], p[-1] - 2), sp.stdtrit(p + 1, 0.2)),
        np.r_[POSITIVE, 2],
    ),
    paths("kv kve iv ive") + " by the order": case(
        lambda v, x: (sp.kv(v, x), sp.kve(v, v + 3), sp.iv(v, x), sp.ive(v, v + 3)),
        *(np.linspace(-2, 2, 9), POSITIVE + 1),
    ),
    paths("erf erfc erfi erfcx dawsn exp1 expi") + " of complex numbers": case(
        lambda z: (sp.erf(z), sp.erfc(z[0]), sp.erfi(z), sp.erfcx(z), sp.dawsn(z), sp.exp1(z), sp.expi(z)), PLANE / 3
    ),
    paths("gamma loggamma psi") + " of complex numbers": case(
        lambda z: (sp.gamma(z), sp.loggamma(z), sp.psi(z), sp.psi(z[0] - 40 + 30j)), PLANE
    ),
    paths("hankel1 hankel2 jv yv iv kv ive kve"): case(
        lambda z: (
            (sp.hankel1(0, z), sp.hankel2(1.5, abs(z)), sp.jv(np.arange(9), z[0]), sp.yv(1, z)),
            (sp.iv(1, z), sp.kv(0.5, z), sp.ive(2, z), sp.kve(0, z)),
        ),
        PLANE,
    ),
    paths("spherical_jn spherical_yn spherical_in spherical_kn"): case(
        lambda x, n: (
            (
                sp.spherical_jn(n, x - x[0]),
                sp.spherical_jn(n, x + 1j, True),
                sp.spherical_yn(1, x + 1, derivative=True),
            ),
            (sp.spherical_in(n, x), sp.spherical_kn(0, x + 1), sp.spherical_kn(2, x[0] + 1, True)),
        ),
        *(POSITIVE, DEGREES),
    ),
    paths("lambertw sici fresnel airy"): case(
        lambda x: (
            sp.lambertw(x).real,
            sp.lambertw(-x[0], -1),
            sp.sici(x),
            sp.fresnel(x),
            sp.airy(-x),
            sp.airy(1j * x[0]),
        ),
        POSITIVE,
        edges=[(np.tile([0.0, -1, 30], 3),)],
    ),
    paths("zeta expn spence erfi ndtri_exp owens_t"): case(
        lambda x: (
            (sp.zeta(2.5, x), sp.zeta(3), sp.expn(np.arange(len(x)), x), sp.spence(x), sp.erfi(x / 3))
            + (sp.ndtri_exp(-x), sp.owens_t(x, x[::-1]))
        ),
        np.r_[POSITIVE, 1],
        edges=[LINE],
    ),
    paths("poch perm factorial2"): case(
        lambda x, n: (
            sp.poch(x, x / 2),
            sp.poch(x - x[0] - 1, 3),
            sp.perm(n, 2),
            sp.perm(5, 2, True),
            sp.factorial2(n),
        ),
        *(POSITIVE, DEGREES - 1),
    ),
    paths("boxcox boxcox1p inv_boxcox inv_boxcox1p"): case(
        lambda p, x: (sp.boxcox(x, p), sp.boxcox1p(x + p * p, p), sp.inv_boxcox(x / 5, p), sp.inv_boxcox1p(x / 5, p)),
        *(np.linspace(-1, 1, 9), POSITIVE),
        edges=[(np.full(13, power), *LINE) for power in (0.0, 0.5, -0.5)],
    ),
    paths("eval_legendre eval_chebyt eval_chebyu eval_hermite eval_hermitenorm eval_laguerre eval_genlaguerre"): case(
        lambda x, n: (
            (sp.eval_legendre(n, x), sp.eval_chebyt(n, x), sp.eval_chebyu(n, x), sp.eval_hermite(n % 4, x)),
            (sp.eval_hermitenorm(3, x[0]), sp.eval_laguerre(n, x), sp.eval_genlaguerre(n, x[::-1], x)),
        ),
        *(array(9), DEGREES),
        edges=[(3 * array(9), DEGREES), (array(9), -DEGREES)],
    ),
    paths("lpmv sph_harm_y"): case(
        lambda x, n, m: (sp.lpmv(m, n, x) / (1 + n * n), sp.sph_harm_y(n, m, 4 * x, x[::-1])),
        *(array(9), DEGREES, np.array([0, 1, -1, 2, -3, 5, 0, 1, -2])),
        edges=[(np.linspace(-1, 1, 9), DEGREES, np.full(9, m)) for m in (0, 3, -2)],
    ),
    paths("roots_legendre roots_hermite roots_hermitenorm roots_laguerre"): case(
        lambda n: (sp.roots_legendre(n), sp.roots_hermite(n), sp.roots_hermitenorm(n), sp.roots_laguerre(n)),
        10,
        edges=[(0,), (1,)],
    ),
    paths_in("numpy.polynomial")(
        "hermite.hermval hermite.hermgauss hermite_e.hermeval hermite_e.hermegauss laguerre.lagval laguerre.laggauss"
    ): case(
        lambda c: (
            hermite.hermval(hermite.hermgauss(5)[0], c),
            hermite_e.hermeval(hermite_e.hermegauss(5)[1], c),
            laguerre.lagval(laguerre.laggauss(3)[0], c.reshape(2, 2)),
        ),
        array(4),
    ),
}
test_against_originals = long_test_of(CASES)

SHAPES = np.array([1e-3, 0.1, 0.5, 1, 2, 3.7, 30, 400])[:, None]
SLOPES = {
    "gammainc": (lambda a, x: np.log(sp.gammainc(a, x)), SHAPES * np.array([0.3, 0.9, 1])),
    "gammaincc": (lambda a, x: np.log(sp.gammaincc(a, x)), SHAPES + np.array([0, 1.1, 10, 300])),
    "betainc": (lambda a, x: np.log(sp.betainc(a, 2.5, x)), np.array([0.2, 0.5, 0.9])),
    "betaincc": (lambda a, x: np.log(sp.betaincc(40, a, x)), np.array([0.7, 0.75, 0.8]) + 0.19 * (SHAPES < 9)),
    "stdtr": (lambda a, x: np.log(sp.stdtr(a, x)), np.array([-30, -2, -0.1, 0.5, 2])),
    "kve": (lambda a, x: np.log(sp.kve(a / 10, x)), np.array([1e-4, 0.1, 3, 700])),
    "ive": (lambda a, x: np.log(sp.ive(a / 10, x)), np.array([1e-4, 0.1, 3, 700])),
}


@pytest.mark.parametrize("name", list(SLOPES)[: size(1, None)])
def test_slopes_by_a_shape_are_accurate_far_out(name):
    f, x = SLOPES[name]
    a, x = (each.copy() for each in np.broadcast_arrays(SHAPES, x))
    h = 1e-3 * np.minimum(a, 10)
    expected = (8 * (f(a + h, x) - f(a - h, x)) - (f(a + 2 * h, x) - f(a - 2 * h, x))) / (12 * h)
    found = adnb.grad(lambda a, x: np.sum(f(a, x)))(a, x)
    np.testing.assert_allclose(found * h, expected * h, rtol=1e-8, atol=2e-13)


def test_a_missing_derivative_by_an_order_is_an_error():
    with pytest.raises(adnb.CompileError, match="`zeta` has no derivative by `x`"):
        adnb.grad(lambda s: sp.zeta(s))(2.5)
    if size(False, True):
        assert_derivatives(lambda q: sp.zeta(2.5, q), 1.5)
