"""Products and quotients that are made cheaper, but never at the cost of the function's own value."""

import numpy as np
import pytest

import adnb
from tests.plain import Plain


@pytest.mark.parametrize(("precision", "large"), [(64, 1e308), (32, 3e38)])
def test_a_product_is_not_regrouped_into_an_overflow(precision, large):
    source = "def f(x: Array[float], h: float):\n    for i in range(len(x)):\n        x[i] = h * (4.0 * x[i])"
    x = np.array([0.0, 2.0**-10] * 10, f"float{precision}")
    expected = x.dtype.type(large) * (4 * x)
    adnb.compile(source, precision=precision).f(x, large)
    assert x.tolist() == expected.tolist()


def test_a_step_size_takes_in_a_power_of_two():
    plain = Plain("""
def f(x: Array[float], steps: int) -> float:
    h, y = 1.0 / steps, x[0]
    for step in range(steps):
        y -= h * (2.0 * y)
    return y
""")
    loop = plain.f.show("c").rpartition("for (")[2]
    assert "0x1.0000000000000p+1" not in loop and "2.0" not in loop
    plain.assert_value(np.ones(1), 7)
    plain.assert_gradient(np.ones(1), 7)


def test_partial_derivatives_share_a_reciprocal():
    plain = Plain("""
def f(x: Array[float]) -> float:
    total = 0.0
    for i in range(1, len(x)):
        total += log(x[i]) + x[i - 1] / x[i]
    return total
""")
    plain.assert_gradient(np.linspace(0.5, 2, 41))
