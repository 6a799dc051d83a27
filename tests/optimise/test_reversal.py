"""Loops over pairs, whose inner loop counts from its far end so that all lanes reach the same partner."""

import numpy as np
import pytest

import adnb
from tests.plain import Plain

pytestmark = pytest.mark.usefixtures("threads")
PAIRS = """
def f(x: Array[float], n: int) -> float:
    total = 0.0
    for i in range(n):
        t = 0.0
        for j in range({}):
            {}
        total += {}
    return total
"""


@pytest.mark.parametrize(
    ("span", "body", "term"),
    [
        ("i + 1, n", "t += exp(-(x[i] - x[j]) ** 2)", "t"),
        # The order of the pairs matters, and the reverse needs a tape with a cell for each.
        ("i, n - 1", "t = sin(t + x[i]) * x[j + 1] + 0.01 * j", "t * t"),
    ],
)
def test_pairs_keep_their_order(span, body, term):
    plain = Plain(PAIRS.format(span, body, term))
    assert "--)" in plain.f.show("c") and "reverse" not in plain.f.show("loops")
    for n in (0, 1, 2, 7, 8, 9, 16, 17, 50):
        x = np.random.default_rng(n).normal(size=n)
        plain.assert_value(x, n)
        plain.assert_gradient(x, n)


def test_the_first_pair_that_fails_gives_the_error():
    f = Plain(PAIRS.format("i + 1, n", "t += exp(-(x[i] - x[j]) ** 2)", "t")).f
    with pytest.raises(IndexError, match="index 30 "):
        f(np.ones(30), 50)


def test_an_end_that_has_wrapped():
    f = adnb.compile("""
def f(x: Array[float], a: int32, b: int32) -> float:
    total, end = 0.0, int(a * b)
    for i in range(len(x)):
        for j in range(i + 1, end):
            total += x[i] * j
    return total
""").f
    assert f(np.ones(20), 4, 2**30 + 5) == f(np.ones(20), 4, 5) == sum(j * j for j in range(20))
