"""Interpolation, polynomials, numerical calculus, filters and distances."""

import numpy as np
import scipy.constants
from numpy.polynomial import chebyshev, legendre, polynomial
from scipy import integrate, interpolate, ndimage, signal
from scipy.spatial import distance

from adnb import library
from tests.library.against_originals import array, case, test_of
from tests.library.test_elementwise import numpy

KNOTS, VALUES, POINTS = np.cumsum(array(6, low=0.2)), array(6, seed=1), array(9, low=-1, high=5)
IMAGE, KERNEL = array(6, 7), array(3, 2)


def within(module, names):
    return " ".join(f"{module}.{name}" for name in names.split())


def spline(y, x, points):
    curve = interpolate.CubicSpline(x, y)
    return curve(points), curve(points[0], 1), curve.derivative(2)(points), curve.integrate(0.5, 2.0)


def other_splines(y, x, points):
    closed = y.copy()
    closed[-1] = y[0]
    periodic = interpolate.CubicSpline(x, closed, bc_type="periodic")
    mixed = interpolate.CubicSpline(x, y.T, axis=1, bc_type=("natural", (1, np.ones(2))), extrapolate=False)
    return periodic(points), periodic.integrate(-4.0, 9.0), mixed(np.clip(points, x[0], x[-1]))


CASES = {
    "numpy.interp": case(
        lambda fp, xp, x: (np.interp(x, xp, fp), np.interp(x[0], xp, fp, -5, 5), np.interp(x, xp, fp, period=2)),
        VALUES,
        KNOTS,
        POINTS,
        edges=[
            (VALUES, KNOTS, np.array([np.nan, *KNOTS])),
            (VALUES[:1], KNOTS[:1], POINTS),
            (VALUES, KNOTS[1:], POINTS),
        ],
    ),
    "numpy.gradient": case(
        lambda f, x: (np.gradient(f), np.gradient(f, x, axis=0, edge_order=2), np.gradient(f[0], 0.1, edge_order=2)),
        IMAGE,
        KNOTS,
        edges=[(IMAGE[:3], KNOTS[:3]), (IMAGE[:2], KNOTS[:2])],
    ),
    "numpy.trapezoid " + within("scipy.integrate", "trapezoid cumulative_trapezoid simpson"): case(
        lambda y, x: (
            (np.trapezoid(y, x, axis=0), integrate.trapezoid(y[0], dx=0.5), integrate.simpson(y, x=x, axis=0)),
            (integrate.cumulative_trapezoid(y, x, axis=0, initial=0), integrate.simpson(y[:, 0], dx=0.5)),
        ),
        IMAGE,
        KNOTS,
        edges=[(IMAGE[:n], KNOTS[:n]) for n in (1, 2, 3, 5)],
    ),
    numpy("convolve correlate"): case(
        lambda a, v: (np.convolve(a, v), np.convolve(a, v, "same"), np.correlate(a, v), np.correlate(a, v, "same")),
        POINTS,
        VALUES,
        edges=[(VALUES, POINTS), (VALUES[:3], VALUES), (POINTS, VALUES[:0])],
    ),
    numpy("hanning hamming blackman bartlett"): case(
        lambda n: (np.hanning(n), np.hamming(n), np.blackman(n), np.bartlett(n)), 8, edges=[(1,), (0,), (5,)]
    ),
    numpy("polyval polyder polyint polyadd polysub polymul vander"): case(
        lambda p, x: (
            (np.polyval(p, x), np.polyval([1, 2], x[0]), np.polyder(p, 2), np.polyint(p, k=3), np.vander(x, 3)),
            (np.polyadd(p, x), np.polysub(p, x), np.polymul(p, x)),
        ),
        VALUES,
        POINTS,
        edges=[(np.array([0.0, 2.0]), POINTS)],
    ),
    "numpy.polyfit numpy.polynomial.polynomial.polyfit": case(
        lambda y, x: (np.polyfit(x, y, 2), polynomial.polyfit(x, y, 1, w=x)), VALUES, KNOTS, rtol=1e-9
    ),
    within("numpy.polynomial", "polynomial.polyval chebyshev.chebval legendre.legval"): case(
        lambda c, x: (polynomial.polyval(x, c[0]), chebyshev.chebval(x, c), legendre.legval(x[0], c[0])),
        IMAGE,
        VALUES,
        edges=[(IMAGE[:1, :1], VALUES)],
    ),
    within("numpy.polynomial", "polynomial.polyvander chebyshev.chebvander legendre.legvander legendre.leggauss"): case(
        lambda x, n: (
            polynomial.polyvander(x, n),
            chebyshev.chebvander(x, n),
            legendre.legvander(x, n),
            legendre.leggauss(n),
        ),
        VALUES,
        5,
        edges=[(VALUES, 1), (VALUES, 40)],
    ),
    within("scipy.signal", "convolve correlate"): case(
        lambda a, v: (
            signal.convolve(a, v, "same"),
            signal.correlate(a, v, "valid"),
            signal.correlate(a[0], v[0], "same"),
        ),
        IMAGE,
        KERNEL,
        edges=[(KERNEL, IMAGE), (IMAGE[:2], KERNEL)],
    ),
    "scipy.signal.fftconvolve": case(lambda a, v: signal.fftconvolve(a, v, "same"), IMAGE, KERNEL, rtol=1e-9),
    within("scipy.signal", "convolve2d correlate2d"): case(
        lambda a, v: (
            signal.convolve2d(a, v, "same", "symm"),
            signal.correlate2d(a, v, "same"),
            signal.convolve2d(a, v, fillvalue=2),
        ),
        IMAGE,
        KERNEL,
    ),
    "scipy.signal.lfilter": case(
        lambda x, b: (signal.lfilter(b, [2, -0.5], x[0]), signal.lfilter([1], [1, 0.5, 0.1], x, axis=0, zi=x[:2])),
        IMAGE,
        VALUES,
    ),
    within("scipy.ndimage", "convolve correlate convolve1d correlate1d"): case(
        lambda a, w: (
            (ndimage.convolve(a, w, mode="constant", cval=2.0), ndimage.correlate(a, w, mode="wrap", origin=(1, 0))),
            (ndimage.convolve1d(a, w[0], 0, mode="mirror"), ndimage.correlate1d(a[0], w[:, 0], mode="nearest")),
        ),
        IMAGE,
        KERNEL,
        edges=[(KERNEL, IMAGE)],
    ),
    within("scipy.ndimage", "gaussian_filter gaussian_filter1d"): case(
        lambda a, sigma: (ndimage.gaussian_filter(a, sigma), ndimage.gaussian_filter1d(a[0], 1.2, order=3)),
        IMAGE,
        2.0,
        edges=[(IMAGE, 0.0)],
    ),
    within("scipy.ndimage", "uniform_filter uniform_filter1d laplace sobel"): case(
        lambda a: (ndimage.uniform_filter(a, (2, 3)), ndimage.laplace(a[0], mode="wrap"), ndimage.sobel(a, 0)), IMAGE
    ),
    "scipy.ndimage.map_coordinates": case(
        lambda at, a: (
            ndimage.map_coordinates(a, at, order=1, cval=3.0),
            ndimage.map_coordinates(a, [at[0], at[1]], order=1, mode="reflect"),
            ndimage.map_coordinates(a[0], at[:1], order=0, mode="nearest"),
        ),
        array(2, 30, low=-2, high=8),
        IMAGE,
        edges=[(np.array([[0.0, 5.0], [6.0, 0.0]]), IMAGE)],
    ),
    within("scipy.spatial.distance", "cdist pdist squareform"): case(
        lambda a: (
            (distance.cdist(a, a[:2]), distance.cdist(a, a, "minkowski", p=3), distance.pdist(a, "cosine")),
            distance.squareform(distance.squareform(distance.pdist(a, "sqeuclidean"))),
        ),
        IMAGE,
        edges=[(IMAGE[:1],)],
    ),
    within("scipy.spatial.distance", "euclidean sqeuclidean cityblock chebyshev minkowski cosine correlation"): case(
        lambda u, v: (
            (distance.euclidean(u, v), distance.sqeuclidean(u, v), distance.cityblock(u, v), distance.chebyshev(u, v)),
            (distance.minkowski(u, v, 1.5), distance.cosine(u, v), distance.correlation(u, v)),
        ),
        VALUES,
        KNOTS,
    ),
    "scipy.interpolate.interp1d": case(
        lambda y, x, points: (
            interpolate.interp1d(x[::-1], y, axis=0, fill_value="extrapolate")(points),
            interpolate.interp1d(x, y[:, 0], "previous", bounds_error=False, fill_value=(1, 2))(points),
            interpolate.interp1d(x, y[:, 0], "cubic")(points[-1]),
        ),
        IMAGE,
        KNOTS,
        np.array([*POINTS, 2.0]),
        edges=[(IMAGE, KNOTS, KNOTS), (IMAGE, KNOTS, KNOTS + 1)],
    ),
    "scipy.interpolate.CubicSpline scipy.interpolate.PPoly": case(
        spline, VALUES, KNOTS, POINTS, edges=[(VALUES[:n], KNOTS[:n], POINTS) for n in (1, 2, 3, 4)], rtol=1e-9
    ),
    "scipy.interpolate.CubicSpline with other ends": case(
        other_splines, array(6, 2), KNOTS, POINTS, edges=[(array(n, 2), KNOTS[:n], POINTS) for n in (2, 3)], rtol=1e-9
    ),
    within("scipy.constants", " ".join(library.public_names("scipy.constants"))): case(
        lambda x: x * scipy.constants.hbar / scipy.constants.k, 2.0
    ),
}
test_against_originals = test_of(CASES)
