"""`scipy.special`, and the functions of `math` that stand on it."""

import math

import numpy as np
import pytest
from scipy import special as sp

import adnb

from .against_originals import array, assert_derivatives, case, complex_array, test_of

inf, nan = np.inf, np.nan
LINE = (np.array([-inf, -800, -30, -1, -1e-200, 0, 1e-200, 0.5, 1, 30, 800, inf, nan]),)
# An array longer than 8 needs no code of its own, which keeps these tests quick.
POSITIVE = array(9, low=0.2, high=4)
UNIT = array(9, low=0.02, high=0.98)
PAIRS = tuple(np.array(np.meshgrid(*[[-1, 0, 1e-100, 0.5, 1, 3]] * 2)).reshape(2, -1))


def paths(names):
    return " ".join(f"scipy.special.{name}" for name in names.split())


CASES = {
    paths("logsumexp softmax log_softmax"): case(
        lambda x: (sp.logsumexp(x), sp.softmax(x), sp.log_softmax(x)),
        array(9),
        edges=[(np.tile(cells, 5),) for cells in ([1000.0, 999, -inf], [-inf, -inf], [nan, 1])],
    ),
    paths("logsumexp softmax log_softmax") + " along an axis": case(
        lambda x: (sp.logsumexp(x, axis=1), sp.logsumexp(x, 0, keepdims=True), sp.softmax(x, -1), sp.log_softmax(x, 0)),
        array(9, 10),
        edges=[(np.tile([[1000.0, -inf], [-1000, 3]], (5, 5)),)],
    ),
    paths("logsumexp") + " with weights": case(
        lambda b, x: (sp.logsumexp(x, b=b, return_sign=True), sp.logsumexp([b[0], b[1]])),
        np.array([0.5, 0, -2]),
        array(3),
        edges=[(np.array([0.0, 1, 1]), np.array([2000.0, 1, 2]))],
    ),
    paths("expit log_expit softplus logit expm1 log1p"): case(
        lambda x: (sp.expit(x), sp.log_expit(x), sp.softplus(x), sp.logit(x), sp.expm1(x), sp.log1p(x)),
        UNIT,
        edges=[LINE],
    ),
    paths("xlogy xlog1py entr rel_entr kl_div huber pseudo_huber"): case(
        lambda x, y: (
            (sp.xlogy(x, y), sp.xlog1py(x, y), sp.entr(x), sp.rel_entr(x, y), sp.kl_div(x, y)),
            (sp.huber(y, x), sp.pseudo_huber(y, x)),
        ),
        POSITIVE,
        POSITIVE[::-1] + 0.1,
        edges=[PAIRS, (POSITIVE * nan, POSITIVE), (POSITIVE, POSITIVE * nan)],
    ),
    paths("erf erfc erfcx erfinv erfcinv dawsn ndtr log_ndtr ndtri"): case(
        lambda x: (
            (sp.erf(x), sp.erfc(x), sp.erfcx(x), sp.erfinv(x), sp.erfcinv(x), sp.dawsn(x)),
            (sp.ndtr(x), sp.log_ndtr(x), sp.log_ndtr(-9 * x), sp.ndtri(x)),
        ),
        UNIT,
        edges=[LINE],
    ),
    paths("wofz voigt_profile"): case(
        lambda z: (sp.wofz(z), sp.voigt_profile(z.real, 1 + z.imag, 0.3), sp.voigt_profile(z[0].real, 0, 0.3)),
        complex_array(9),
    ),
    paths("gammaln gamma loggamma gammasgn psi digamma polygamma multigammaln factorial"): case(
        lambda x: (
            (sp.gammaln(x), sp.gamma(x), sp.loggamma(x), sp.gammasgn(x), sp.psi(x), sp.digamma(x[0])),
            (sp.polygamma(2, x), sp.multigammaln(abs(x) + 2, 3), sp.factorial(x)),
        ),
        POSITIVE,
        edges=[(np.tile([-2.5, 1e-50, 200, nan], 3),)],
    ),
    paths("betaln beta binom comb"): case(
        lambda x, n: (
            sp.betaln(x, 2 * x),
            sp.beta(x, 1.5),
            sp.binom(x + 5, x / 2),
            sp.comb(n, 2),
            sp.comb(2, n, repetition=True),
        ),
        POSITIVE,
        np.tile([-1, 0, 1, 2, 50], 2),
        edges=[(np.tile([1e-9, 1e9], 5), np.arange(9))],
    ),
    paths("gammainc gammaincc gammaincinv gammainccinv betainc betaincc betaincinv stdtr stdtrit"): case(
        lambda x, a: (
            (sp.gammainc(a, x), sp.gammaincc(a, x), sp.gammaincinv(a, x), sp.gammainccinv(a, x)),
            (sp.betainc(a, 2, x), sp.betaincc(a, 2, x), sp.betaincinv(a, 2, x), sp.stdtr(a, x), sp.stdtrit(a, x)),
        ),
        UNIT,
        2.5,
        edges=[(*LINE, 2.5), (UNIT, -1.0)],
    ),
    paths("j0 j1 y0 y1 i0 i1 i0e i1e k0 k1 k0e k1e"): case(
        lambda x: (
            (sp.j0(x), sp.j1(x), sp.y0(x), sp.y1(x), sp.i0(x), sp.i1(x), sp.i0e(x), sp.i1e(-x)),
            (sp.k0(x), sp.k1(x), sp.k0e(x), sp.k1e(x)),
        ),
        np.tile([0.08, 0.7, 2.5], 3),
        edges=[LINE],
    ),
    paths("jv jn yv iv kv ive kve"): case(
        lambda x, v: (sp.jv(v, x), sp.jn(2, x), sp.yv(v, x), sp.iv(v, x), sp.kv(v, x), sp.ive(v, x), sp.kve(v, x)),
        POSITIVE + 0.5,
        1.5,
        edges=[(*LINE, 0.0)],
    ),
    paths("exp1 expi exprel ellipk ellipe hyp1f1 hyp2f1"): case(
        lambda x: (
            sp.exp1(x),
            sp.expi(x),
            sp.exprel(x),
            sp.ellipk(x),
            sp.ellipe(x),
            sp.hyp1f1(1, 2.5, x),
            sp.hyp2f1(1, 2, 3.5, x),
        ),
        np.tile([0.05, 0.3, 0.8], 3),
        edges=[(np.tile([-30, 0, 1, nan], 3),)],
    ),
    "math.gamma math.erfc": case(lambda x: (math.gamma(x), math.erfc(x)), 2.7, edges=[(-2.0,), (-2.5,), (26.0,)]),
}
test_against_originals = test_of(CASES)


def test_a_rule_serves_any_order():
    third = adnb.grad(adnb.grad(adnb.grad(lambda x: sp.jv(0.5, x))))
    np.testing.assert_allclose(third(1.3), sp.jvp(0.5, 1.3, 3), rtol=1e-12)


def test_slopes_stay_right_in_the_tails_and_at_zero():
    slopes = adnb.grad(
        lambda x: sp.log_ndtr(x[0]) + sp.erfcx(x[1]) + sp.expit(x[2]) + sp.i1(x[3]) + sp.xlogy(x[4], 2.0)
    )
    expected = [1e8, -1e-16 / math.sqrt(math.pi), 0.25, 0.5, math.log(2)]
    np.testing.assert_allclose(slopes(np.array([-1e8, 1e8, 0, 0, 0])), expected, rtol=1e-12)


def test_a_missing_derivative_is_an_error():
    def f(x, a):
        return sp.jv(a, x)

    assert_derivatives(f, 1.5, 2.0)
    with pytest.raises(adnb.CompileError, match="`jv` has no derivative by `v`"):
        adnb.grad(f, wrt=1)(1.5, 2.0)


def test_a_long_loop_of_special_functions_in_either_width():
    total = adnb.value_and_grad(lambda x: np.sum(sp.ndtr(x)))
    for x in array(100_000), array(1001).astype(np.float32):
        value, slope = total(x)
        np.testing.assert_allclose(value, sp.ndtr(x).sum(), rtol=1e-5)
        np.testing.assert_allclose(slope, np.exp(-x * x / 2) / math.sqrt(2 * math.pi), rtol=1e-5)
        assert slope.dtype == x.dtype
