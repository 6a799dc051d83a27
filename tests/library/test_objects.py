"""SciPy's and NumPy's classes, built in compiled code."""

import numpy as np
from numpy.polynomial import Chebyshev, Legendre, Polynomial
from scipy import interpolate as ip
from scipy.spatial.transform import Rotation

from .against_originals import array, case, complex_array, long_test_of, paths_in

paths = paths_in("scipy.interpolate")
KNOTS = np.cumsum(array(9, low=0.3, high=1))
VALUES = array(9)
POINTS = np.linspace(0.1, 7.0, 11)
STAIRS = np.array([0.0, 0, 1, 1, 1, 2, 3, 4, 4])
AWKWARD = [(STAIRS, KNOTS, np.r_[KNOTS, np.nan]), (VALUES[:2], KNOTS[:2], POINTS), (VALUES, KNOTS[::-1], POINTS)]
TURNS = np.array([[0.0, 0, 0], [1e-3, 2e-2, 0], [3.1, 0.2, 0], [0, 3, 0.1], [0.1, 0, -3], [0, np.pi / 2, 0]])


def curve(function, edges=AWKWARD):
    return case(function, VALUES, KNOTS, POINTS, edges=edges, rtol=1e-9)


def calculus(spline, x):
    return spline(x), spline(x[3], 1), spline.derivative(2)(x), spline.antiderivative()(x), spline.integrate(0.2, 4.0)


def fitpack_calculus(spline, x):
    return spline(x), spline(x, 1), spline.derivative()(x), spline.antiderivative()(x), spline.integral(0.2, 4.0)


def series_calculus(p, x):
    return p(x), p.deriv(2).coef, p.integ(2, [1.0], 0.5).coef, (2 * p - p.deriv() / 3 + 1)(x[0]), p.degree()


def forms(r):
    return r.as_quat(), r.as_matrix(), r.as_rotvec(), r.magnitude(), r.as_quat(True, scalar_first=True)


CASES = {
    paths("PchipInterpolator pchip_interpolate"): curve(
        lambda y, x, at: (ip.PchipInterpolator(x, y)(at), ip.pchip_interpolate(x, np.outer([1, -2], y), at, 1, axis=1))
    ),
    paths("PchipInterpolator") + " by its knots": case(lambda x, y: ip.PchipInterpolator(x, y)(2.0), KNOTS, VALUES),
    paths("Akima1DInterpolator"): curve(
        lambda y, x, at: (
            np.nan_to_num(ip.Akima1DInterpolator(x, y)(at), nan=7.0),
            ip.Akima1DInterpolator(x, np.outer(y, [1, 2]), method="makima", extrapolate=True)(at),
        )
    ),
    paths("CubicHermiteSpline"): curve(lambda y, x, at: ip.CubicHermiteSpline(x, y, y * y)(at)),
    paths("BSpline"): curve(lambda c, t, at: calculus(ip.BSpline(t, c, 2), at)),
    paths("BSpline") + " without extrapolation": case(
        lambda c, t, at: (calculus(ip.BSpline(t, c, 3, False), at), calculus(ip.BSpline(t, c, 2, "periodic"), at)),
        *(VALUES, KNOTS, POINTS),
        smooth=False,
    ),
    paths("make_interp_spline"): curve(lambda y, x, at: calculus(ip.make_interp_spline(x, y), at)),
    paths("make_interp_spline") + " of any degree": case(
        lambda x, y, k: ip.make_interp_spline(x, y, k, axis=1)(np.array([0.9, 2.0, 7.0])),
        *(KNOTS, array(2, 9), 2),
        edges=[(KNOTS, array(2, 9), k) for k in (0, 1, 4, 5)],
        rtol=1e-9,
    ),
    paths("make_interp_spline") + " with conditions": curve(
        lambda y, x, at: (
            ip.make_interp_spline(x, y, bc_type="natural")(at),
            ip.make_interp_spline(x, y, bc_type=([(1, y[0])], "clamped"))(at),
        )
    ),
    paths("interp1d") + " by parabolas": curve(
        lambda y, x, at: ip.interp1d(x, y, "quadratic", fill_value="extrapolate")(at)
    ),
    paths("splrep splev"): case(
        lambda y, x, at, der, ext: ip.splev(at, ip.splrep(x, y), der, ext),
        *(VALUES, KNOTS, POINTS, 0, 0),
        edges=[(VALUES, KNOTS, POINTS, der, ext) for der in (0, 1, 4) for ext in range(4)],
        rtol=1e-9,
    ),
    paths("UnivariateSpline InterpolatedUnivariateSpline"): curve(
        lambda y, x, at: (
            fitpack_calculus(ip.InterpolatedUnivariateSpline(x, y, ext="const"), at),
            ip.UnivariateSpline(x, y, k=2, s=0)(at),
        ),
        edges=[],
    ),
    paths("RectBivariateSpline"): case(
        lambda z, x, at: [
            (s(at, at[:3]), s.ev(at, z[0, 0] + 2, dx=1)) for s in [ip.RectBivariateSpline(x, x[:5], z, ky=2)]
        ],
        *(array(9, 5), KNOTS, POINTS),
        rtol=1e-9,
    ),
    paths("RegularGridInterpolator interpn"): case(
        lambda at, x, z: (
            ip.RegularGridInterpolator((x, x[4::-1]), z, bounds_error=False, fill_value=None)(at),
            ip.RegularGridInterpolator([x, x[:5]], z, "nearest", False, 3.0)((at[:, :1], at[:, 1])),
            ip.RegularGridInterpolator((x,), z * at[0, 0], bounds_error=False, fill_value=0)(at[0]),
            ip.interpn((x, x[:5]), z, at[0]),
        ),
        *(np.r_[[[1.0, 2.0]], array(9, 2, low=0, high=4)], KNOTS, array(9, 5)),
        edges=[(np.tile([[a, 2.0], [np.nan, 1], [KNOTS[-1], KNOTS[0]]], (3, 1)), KNOTS, array(9, 5)) for a in (1, -1)],
    ),
    "numpy.poly1d": case(
        lambda c, x: [
            (p(x), p.deriv()(x), p.integ(k=2).coeffs, (2 * p * p - p / 3 + 1)(x), (p**2)[1], p.order, np.polyval(p, x))
            for p in [np.poly1d(c)]
        ],
        *(array(4), POINTS / 7),
        edges=[(np.array([0.0, 0, 1, 2]), POINTS)],
    ),
    "numpy.poly numpy.roots": case(
        lambda c: (np.poly(c), np.roots(c) + 0j, np.poly(c.reshape(2, 2)), np.poly1d(c, True)(0.3)),
        array(4),
        edges=[(np.array([0.0, 1, 2, 0]),)],
        rtol=1e-9,
    ),
    "numpy.roots of complex coefficients": case(lambda c: np.roots(c), complex_array(4)),
    "numpy.polynomial.Polynomial numpy.polynomial.polynomial.Polynomial": case(
        lambda c, x: (
            series_calculus(Polynomial(c, [0, 7]), x),
            (np.polynomial.polynomial.Polynomial(c) ** 2 * Polynomial([1, 2])).coef,
        ),
        *(array(5), POINTS),
    ),
    "numpy.polynomial.Chebyshev numpy.polynomial.chebyshev.Chebyshev": case(
        lambda y, x: series_calculus(Chebyshev.fit(x, y, 4), x), VALUES, KNOTS, rtol=1e-9
    ),
    "numpy.polynomial.Legendre numpy.polynomial.legendre.Legendre": case(
        lambda c, x: series_calculus(Legendre(c, window=(0, 0.2)), x), array(5), POINTS
    ),
    "scipy.spatial.transform.Rotation": case(
        lambda v: (forms(Rotation.from_rotvec(v)), Rotation.from_rotvec(v).apply(np.eye(3), inverse=True)),
        array(3),
        edges=[(turn,) for turn in TURNS],
    ),
    "scipy.spatial.transform.Rotation near the identity": case(
        lambda v: (Rotation.from_rotvec(v) * Rotation.identity()).inv().as_rotvec(), np.zeros(3)
    ),
    "scipy.spatial.transform.Rotation in a stack": case(
        lambda q, v: [
            (forms(r), r.apply(v), r.apply(v[0]), (r * r[2].inv()).as_quat(), (r[0] ** 0.5 * r[1:]).as_matrix(), len(r))
            for r in [Rotation.from_quat(q, scalar_first=True)]
        ],
        *(array(9, 4), array(9, 3)),
        edges=[(np.zeros((9, 4)), array(9, 3)), (array(9, 4), array(10, 3))],
    ),
    "scipy.spatial.transform.Rotation from matrices": case(
        lambda m: Rotation.from_matrix(m).as_quat(),
        Rotation.from_rotvec(TURNS).as_matrix() + 0.1 * array(6, 3, 3),
        edges=[(Rotation.from_rotvec(TURNS).as_matrix(),), (-Rotation.from_rotvec(TURNS).as_matrix(),)],
    ),
    "scipy.spatial.transform.Rotation by Euler's angles": case(
        lambda a: (
            [Rotation.from_euler(seq, a).as_quat() for seq in ("xyz", "ZXZ")],
            [Rotation.from_euler(seq, a).as_euler(seq) for seq in ("xzy", "ZYX", "zxz", "YXY")],
            Rotation.from_euler("y", a[0], degrees=True).as_euler("xyz", degrees=True),
        ),
        array(3),
        edges=[(np.array([0.3, middle, 0.5]),) for middle in (0, np.pi / 2, -np.pi / 2, np.pi)],
        rtol=1e-9,
    ),
}
test_against_originals = long_test_of(CASES)
