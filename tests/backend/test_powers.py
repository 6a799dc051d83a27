"""Small constant powers, which are products, a root and a division: their values are C's, and so are their slopes."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import adnb

EXPONENTS = [n / 2 for n in range(-9, 10)]
SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, -1.0, -4.0, 1.0, 4.0]


def c_power(x, exponent):
    """NumPy takes a short cut of its own for a scalar exponent of 0.5."""
    with np.errstate(all="ignore"):
        return np.power(x, np.full_like(x, exponent))


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_values(dtype):
    rows = "".join(f"        out[{row}, i] = x[i] ** {exponent}\n" for row, exponent in enumerate(EXPONENTS))
    f = adnb.compile(f"def f(x: Array[{dtype}], out: Array[Array[{dtype}]]):\n    for i in range(len(x)):\n{rows}").f
    assert "pow(" not in f.show("c") and "powf(" not in f.show("c") and "lanes" in f.show("loops")

    def powers(x):
        f(x, out := np.empty((len(EXPONENTS), len(x)), dtype))
        return out

    special, info = np.array(SPECIAL * 8, dtype), np.finfo(dtype)
    expected = np.array([c_power(special, exponent) for exponent in EXPONENTS])
    for found in powers(special), np.hstack([powers(x[None]) for x in special]):
        assert_array_equal(found, expected)
        assert_array_equal(np.signbit(found[expected == 0]), np.signbit(expected[expected == 0]))
    wide = (2 ** np.linspace(info.minexp - 20, info.maxexp - 0.1, 5001)).astype(dtype)
    expected = np.array([c_power(wide, exponent) for exponent in EXPONENTS])
    assert_allclose(powers(wide), expected, rtol=5 * info.eps, atol=info.tiny)


@pytest.mark.parametrize("exponent", [-1.5, -0.5, 0.5, 1.5, 2.5, 3.0])
def test_derivatives_of_any_order(exponent):
    f, factor = adnb.compile(f"def f(x: float) -> float:\n    return x ** {exponent}").f, 1.0
    points = np.array([0.0, 0.3, 7.0, np.inf])
    for order in range(3):
        f, factor = adnb.grad(f), factor * (exponent - order)
        assert_allclose([f(x) for x in points], factor * c_power(points, exponent - order - 1), rtol=1e-14)


@pytest.mark.parametrize("exponent", [-3.5, -1.5, -0.5, 0.5, 1.5])
def test_a_power_and_its_slope_share_one_root_and_one_division(exponent):
    f = adnb.compile(f"def f(x: float) -> float:\n    return x ** {exponent}").f
    slow = re.findall(r"= (sqrt|div|pow)\(", adnb.value_and_grad(f).show("reverse"))
    assert sorted(slow) == ["div"] * (exponent < 1) + ["sqrt"]
