"""Complex arithmetic, the elementary functions of complex numbers, and `cmath`."""

import cmath

import numpy as np

import adnb
from tests.library.against_originals import array, case, complex_array, test_of

Z, W, X = complex_array(6), complex_array(6, seed=1), array(6)
CUTS = np.array([complex(x, y) for x, y in [(-4, 0.0), (-4, -0.0), (4, 0.0), (4, -0.0), (0.0, 3), (-0.0, -3)]])
EXTREMES = np.array([1e300 + 1e300j, -1e-300 + 1e-300j, 1e-200 - 1e200j, 1 + 1e-9j, -1e-9 + 1e-9j, 3e150])


def in_place(z, x):
    z = z.copy()
    z *= x
    z[0] += 1j
    z.imag[1:] = x[1:]
    return z


CASES = {
    "core.complex_add core.complex_sub core.complex_neg core.complex_pos": case(
        lambda z, x: (z + x[:, None], 2 - z, x - 1j, z[0] + x, -z, +z[0], [1, 2] + z[:2]), Z, X
    ),
    "core.complex_mul": case(
        lambda z, x: (z * z[:, None], x * z, 1j * x, z[0] * 2, -2j * x[0], (1 + 2j) * x, in_place(z, x)), Z, X
    ),
    "core.complex_truediv core.complex_map": case(
        lambda z, w: (z / w, 1 / w, z / w.real, z[0] / w[0], 1j / w.real), Z, W, edges=[(EXTREMES, EXTREMES + 1e-300)]
    ),
    "core.complex_pow numpy.power numpy.square": case(
        lambda z, w: (z**3, z**-2, z**0, z**0.5, z**1.5, 2**z, np.power(z, w), z ** np.arange(-1, 5), np.square(z)),
        Z,
        W,
        edges=[(CUTS, W), (np.array([1, 0, 0, 0, 1j, -1]), np.array([1j, 0, 2, 1 + 1j, 2, 0.5]))],
    ),
    "core.complex_eq core.complex_ne numpy.isnan numpy.isinf numpy.isfinite numpy.iscomplex numpy.isreal": case(
        lambda z: (z == z[0], z != 4, np.isnan(z), np.isinf(z), np.isfinite(z), np.iscomplex(z), np.isreal(z)),
        np.array([4, 1j, complex(0, np.nan), complex(np.inf, 0)]),
        smooth=False,
    ),
    "numpy.real numpy.imag numpy.conj numpy.conjugate numpy.angle numpy.abs builtins.abs "
    "numpy.iscomplexobj numpy.isrealobj": case(
        lambda z: (
            (
                np.real(z),
                np.imag(z),
                np.conj(z),
                z[0].conjugate(),
                z.real.conj(),
                np.angle(z),
                np.angle(z.real, deg=True),
            ),
            (np.abs(z), abs(z[0]), np.iscomplexobj(z), np.isrealobj(z), np.where(z.real > 0, z, 0)),
        ),
        Z,
        edges=[(CUTS,), (EXTREMES,), (0 * Z,)],
    ),
    "numpy.log numpy.sqrt on both sides of the cut": case(
        lambda z: (np.log(z), np.sqrt(z), np.sqrt(z * -1), np.sqrt(-z / 2)), Z, edges=[(CUTS,), (EXTREMES,)]
    ),
    "numpy.exp numpy.sin numpy.cos numpy.sinh numpy.cosh numpy.tan numpy.tanh": case(
        lambda z: (np.exp(z), np.exp(1j * z.real), np.sin(z), np.cos(z), np.sinh(z), np.cosh(z), np.tan(z), np.tanh(z)),
        Z,
        edges=[(400 * Z,), (1e-200 * Z,)],
    ),
    "numpy.expm1 numpy.log1p": case(lambda z: (np.expm1(z), np.log1p(z)), Z, edges=[(CUTS,)]),
    "numpy.asin numpy.acos numpy.atan": case(
        lambda z: (np.arcsin(z), np.arccos(z), np.arctan(z)), Z, edges=[(CUTS,), (1e100 * Z,), (1e-100 * Z,)]
    ),
    "cmath.phase cmath.polar cmath.rect cmath.exp cmath.log cmath.log10 cmath.sqrt cmath.isnan "
    "cmath.isinf cmath.isfinite cmath.isclose": case(
        lambda z: (
            (cmath.phase(z), cmath.polar(z), cmath.rect(2, z.real), cmath.exp(z), cmath.log(z, 2), cmath.log10(z)),
            (cmath.sqrt(z.real), cmath.isnan(z), cmath.isinf(z), cmath.isfinite(z), cmath.isclose(z, z + 1e-12)),
        ),
        -0.3 + 0.8j,
    ),
    "cmath.sin cmath.cos cmath.tan cmath.sinh cmath.cosh cmath.tanh": case(
        lambda z: (cmath.sin(z), cmath.cos(z), cmath.tan(z), cmath.sinh(z), cmath.cosh(z), cmath.tanh(z)), -0.3 + 0.8j
    ),
    "cmath.asin cmath.acos cmath.atan cmath.asinh cmath.acosh cmath.atanh": case(
        lambda z: (cmath.asin(z), cmath.acos(z), cmath.atan(z), cmath.asinh(z), cmath.acosh(z), cmath.atanh(z)),
        -0.3 + 0.8j,
        edges=[(complex(z),) for z in CUTS],
    ),
}

test_against_originals = test_of(CASES)


def test_the_squared_size_has_a_slope_of_zero_at_the_origin():
    slope = adnb.grad(lambda z: np.sum(abs(z) ** 2))(np.array([0, 1 + 2j]))
    np.testing.assert_allclose(slope, [0, 2 + 4j])


def test_literals_do_not_widen_single_precision():
    results = adnb.jit(lambda z: (1 / z, z / z.real, z**3, np.sqrt(z), 2j * z.real))(Z.astype(np.complex64))
    assert {each.dtype for each in results} == {np.dtype(np.complex64)}
