"""NumPy's, `math`'s and Python's functions of real numbers, one element at a time."""

import math

import numpy as np

from tests.library.against_originals import array, case, test_of

EXTREMES = np.array([0.0, -0.0, 1.0, -1.0, 1e-300, -1e-20, 1e17, 1e19, -1e200, 1.7e308, np.inf, -np.inf, np.nan])
HALVES = np.array([0.5, 1.5, 2.5, -0.5, -3.5, 0.49999999999999994, 2.0**52 + 1, 2.0**51 + 0.5, 0.125, 250.0])
ALL_PAIRS = tuple(each.ravel() for each in np.meshgrid(EXTREMES, EXTREMES))
X, Y, INTS = array(12, low=-3, high=3), array(12, low=0.5, high=2, seed=1), np.arange(-6, 6)


def numpy(names):
    return " ".join(f"numpy.{name}" for name in names.split())


def written_to_out(x, y):
    total = np.zeros(len(x))
    np.add(x, y, out=total)
    np.clip(total, -1, 1, out=total)
    return np.divide(x, y, out=np.ones_like(x), where=x > 0), total


def limits(x):
    double, single = np.finfo(float), np.finfo(x.dtype)
    floats = [(f.eps, f.epsneg, f.tiny, f.smallest_subnormal, f.max, f.min, f.resolution) for f in (double, single)]
    return floats, single.bits, np.iinfo(np.int32).max, np.iinfo(int).min, np.euler_gamma


def ramp(x, slope):
    return slope * x if x > 0 else 0.0


CASES = {
    numpy("add subtract multiply divide true_divide negative positive reciprocal float_power"): case(
        lambda x, y: (
            (np.add(x, y), np.subtract(x, 1), np.multiply(2, y), np.divide(x, y), np.true_divide(1, 2)),
            (np.negative(x), np.positive(x), np.reciprocal(y), np.float_power(y, x), np.add([1, 2], [3, 4])),
        ),
        X,
        Y,
    ),
    "numpy.add with out": case(written_to_out, X, Y),
    numpy("mod remainder fmod floor_divide divmod"): case(
        lambda x, y: (np.mod(x, y), np.remainder(x, -2), np.fmod(x, y), np.floor_divide(x, y), np.divmod(x, 2)),
        X,
        Y,
        edges=[(np.array([-4.0, 5.0, np.inf, -1.0]), np.array([2.0, 0.0, 1.0, np.inf]))],
    ),
    numpy("equal not_equal less less_equal greater greater_equal logical_and logical_or logical_xor logical_not"): case(
        lambda x, y: (
            (np.equal(x, y), np.not_equal(x, y), np.less(x, y), np.less_equal(x, y), np.greater(x, y)),
            (np.greater_equal(x, y), np.logical_and(x, y), np.logical_or(x > 0, y), np.logical_xor(x, y)),
            (np.logical_not(x), np.logical_not(x[0] > 0)),
        ),
        *ALL_PAIRS,
        smooth=False,
    ),
    numpy("bitwise_and bitwise_or bitwise_xor invert") + " and other functions of ints": case(
        lambda n: (
            (np.bitwise_and(n, 3), np.bitwise_or(n, 3), np.bitwise_xor(n, 3), np.invert(n), np.invert(n > 0)),
            (np.sign(n), np.fmod(n, 4), np.divide(1, n), np.round(n * 5, -1), np.round(n), np.trunc(n), np.rint(n)),
        ),
        INTS,
    ),
    numpy("rint round around trunc fix modf sign"): case(
        lambda x: (np.rint(x), x.round(2), np.around(x, -2), np.trunc(x), np.fix(x), np.modf(x), np.sign(x)),
        X,
        edges=[(HALVES,), (EXTREMES,)],
        rtol=1e-16,
    ),
    numpy("signbit copysign heaviside fmax fmin logaddexp logaddexp2"): case(
        lambda x, y: (
            (np.signbit(x), np.copysign(x, y), np.heaviside(x, y), np.fmax(x, y), np.fmin(x, y)),
            (np.logaddexp(x, y), np.logaddexp2(x, y)),
        ),
        X,
        Y,
        edges=[ALL_PAIRS],
    ),
    "numpy.logaddexp at ties": case(lambda x, y: np.logaddexp(x, y), X, X.copy()),
    numpy("clip nan_to_num isposinf isneginf"): case(
        lambda x: (
            (np.clip(x, a_min=0, a_max=None), np.clip(x, max=1.0), x.clip(0), x.clip(min=-1, max=1)),
            (np.nan_to_num(x), np.nan_to_num(x, nan=2.0, posinf=3.0, neginf=-4.0), np.isposinf(x), np.isneginf(x)),
        ),
        X,
        edges=[(EXTREMES,)],
    ),
    numpy("log2 log10 exp2 cbrt arccosh acosh"): case(
        lambda x: (np.log2(x), np.log10(x), np.exp2(x), np.cbrt(-x), np.arccosh(x), np.acosh(x + 1)),
        Y + 1,
        edges=[(EXTREMES,), (1 + np.array([1e-15, 1e-9, -1e-9]),)],
        rtol=1e-14,
    ),
    "numpy.log2 and its kin are exact at powers": case(
        lambda twos, tens, n: (np.log2(twos), np.log10(tens), np.exp2(n), np.cbrt(n**3)),
        2.0 ** np.arange(-1074, 1024),
        np.array([float(f"1e{k}") for k in range(-307, 309)]),
        np.arange(-1000, 1000),
        smooth=False,
        rtol=0,
    ),
    numpy("arcsinh asinh arctanh atanh sinc deg2rad radians rad2deg degrees"): case(
        lambda x: (
            (np.arcsinh(x), np.asinh(x[0]), np.arctanh(x), np.atanh(x[0]), np.sinc(np.clip(x, -9.5, 9.5))),
            (np.deg2rad(x), np.radians(x), np.rad2deg(x), np.degrees(x)),
        ),
        np.array([0.0, 1e-9, -0.03, 0.033, 0.5, -0.9]),
        edges=[(EXTREMES,)],
        rtol=1e-12,
    ),
    "numpy.arcsinh and others keep float32": case(
        lambda x: [
            each.dtype == np.float32
            for each in (np.arcsinh(x), np.sign(x), np.round(x, 1), np.log10(x), np.sinc(x), np.var(x), np.cumsum(x))
        ],
        X.astype(np.float32),
        smooth=False,
    ),
    "numpy.unwrap": case(
        lambda p: (np.unwrap(p), np.unwrap(p, axis=0, period=4.0), np.unwrap(p.astype(int), period=4)),
        array(3, 9, low=-9, high=9),
        edges=[(np.array([[0, np.pi, 0, 2, 4, 2]]),)],
    ),
    numpy("isclose allclose array_equal"): case(
        lambda x, y: (
            (np.isclose(x, y), np.isclose(x, y, atol=0, equal_nan=True), np.allclose(x, x + 1e-10), np.isclose(1, 1)),
            (np.array_equal(x, y), np.array_equal(x, x[1:]), np.array_equal(x, x, equal_nan=True)),
        ),
        X,
        Y,
        edges=[ALL_PAIRS],
        smooth=False,
    ),
    numpy("isscalar ndim shape size float64 float32 int64 int32"): case(
        lambda a: (
            (
                np.isscalar(a),
                np.isscalar(a[0, 0]),
                np.ndim(a),
                np.ndim(1.0),
                np.shape([1, 2]),
                np.size(a),
                np.size(a, 1),
            ),
            (np.float64(a > 0), np.float32(a), np.int64(a), np.int32(a)),
        ),
        array(2, 3, high=9),
        smooth=False,
    ),
    numpy("finfo iinfo euler_gamma"): case(limits, X.astype(np.float32), smooth=False, rtol=0),
    numpy("select piecewise"): case(
        lambda x: (
            np.select([x < -1, x < 1, x < 2], [x**2, 3, -x], default=7.0),
            np.piecewise(x, [x < 0, x > 2], [lambda t: t**2, 5.0, np.sqrt]),
            np.piecewise(x[0], [x[0] < 0], [np.sin, np.cos]),
        ),
        X,
    ),
    "numpy.vectorize": case(
        lambda x, y: (
            np.vectorize(ramp)(x[:, None], y),
            np.vectorize(ramp, otypes=[float])(x[0], 2),
            np.vectorize(lambda t: (t * t, t > 0))(x),
        ),
        X,
        Y,
    ),
    "numpy.apply_along_axis": case(
        lambda a: (np.apply_along_axis(np.sum, 0, a), np.apply_along_axis(lambda v, k: v[:k] ** 2, 1, a, 2)),
        array(2, 3, 4),
    ),
    "builtins.round builtins.divmod": case(
        lambda x, n: (round(x), round(x, 2), round(x, -1), round(n, -1), round(n), divmod(x, 2), divmod(n, 4)),
        2.5,
        25,
        edges=[(2.675, 35), (0.285, -25), (-0.125, 26), (1.115, 0), (25.0, -14), (math.nan, 1)],
        smooth=False,
        rtol=0,
    ),
    "math.log2 math.log10 math.exp2 math.cbrt math.asinh math.acosh math.atanh math.radians math.degrees": case(
        lambda x: (
            (math.log2(x), math.log10(x), math.exp2(x), math.cbrt(x), math.asinh(x), math.acosh(x)),
            (math.atanh(1 / x), math.radians(x), math.degrees(x)),
        ),
        2.5,
    ),
    "math.copysign math.trunc math.fmod math.modf math.isclose math.hypot math.dist": case(
        lambda x, y: (
            (math.copysign(x, y), math.trunc(x), math.fmod(x, y), math.modf(x), math.isclose(x, y)),
            (math.isclose(x, y, abs_tol=9), math.hypot(x, y, 2), math.dist((x, y), (1, 2))),
        ),
        -7.5,
        2.0,
        edges=[(1.0, 1 + 1e-10), (3.0, -1e200)],
    ),
    "math.fsum math.prod": case(
        lambda x: (math.fsum(x), math.fsum(t * t for t in x[:2]), math.prod(x[:3]), math.prod(x.shape, start=2)),
        X,
        edges=[(np.array([1e100, 1.0, -1e100, 1e-100]),), (np.array([1e-16, 1, 1e16]),)],
        rtol=0,
    ),
    "math.factorial math.perm math.comb math.gcd math.lcm math.isqrt": case(
        lambda n, k: (
            math.factorial(k),
            math.perm(n, 3),
            math.comb(n, k),
            math.gcd(n, -k),
            math.lcm(n, k),
            math.isqrt(n),
        ),
        12,
        8,
        edges=[(0, 0), (3, 20), (80, 20), (5, -1)],
    ),
}
test_against_originals = test_of(CASES)
