"""Checks that one test before a loop stands for, though not every iteration makes them."""

import numpy as np
import pytest

from tests.plain import Plain

pytestmark = pytest.mark.usefixtures("threads")


def test_a_check_under_a_branch_on_floats():
    plain = Plain("""
def f(x: Array[float], y: Array[float]) -> float:
    total = 0.0
    for i in range(len(x)):
        if x[i] > 0.0:
            total += x[i] * y[i]
    return total
""")
    assert "a check failed" not in plain.f.show("c")
    x = np.linspace(1, -1, 100)
    plain.assert_value(x, x)
    plain.assert_value(x, x[:50])
    with pytest.raises(IndexError, match="index 49 "):
        plain.f(x, x[:49])


def test_a_check_that_was_hoisted_from_a_loop_that_may_be_empty():
    plain = Plain("""
def f(x: Array[float], y: Array[float], n: int) -> float:
    total = 0.0
    for i in range(n):
        for j in range(len(y)):
            total += exp(x[i] * y[j])
    return total
""")
    assert "a check failed" not in plain.f.show("c")
    x = np.linspace(1, -1, 40)
    plain.assert_value(x, x[:3], 40)
    plain.assert_value(x, x[:0], 10**6)
    with pytest.raises(IndexError, match="index 40 "):
        plain.f(x, x[:3], 41)
