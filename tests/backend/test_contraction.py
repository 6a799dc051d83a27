"""A product that cancels exactly in Python does so here, wherever the difference goes."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import adnb
from adnb.toolchain.machine import current_machine

X = np.random.default_rng(0).uniform(0.5, 2, 67)
"""Enough for lanes and for a scalar remainder."""

USES = """
def uses(x: Array[float], squares: Array[float], found: Out[Array[Array[float]]]):
    for i in range(len(x)):
        found[0, i] = x[i] * x[i] - squares[i]
        found[1, i] = sqrt(squares[i] - x[i] * (x[i] + 0.0))
        found[2, i] -= x[i] * max(x[i], 0.0)
"""


@pytest.mark.parametrize("precision", [32, 64])
def test_results(precision):
    x = X.astype(f"float{precision}")
    found = np.tile(x * x, (3, 1))
    adnb.compile(USES, precision=precision).uses(x, x * x, found)
    assert_array_equal(found, 0)


SLOPES = {
    "sqrt(gap)": 0,
    "gap**0.3": 0,
    "acos(1 - 1e9 * gap)": 0,
    "exp(log(gap) / 100)": 0,
    "1 / (1 + 1e-30 / gap)": 0,
    "floor(gap)": 0,
    "int(1e30 * gap)": 0,
    "(1.0 if gap == 0 else 2.0)": 1,
    "deep(gap, 2)": 0,
}


def test_gradients_see_the_same_zero():
    """Each use has a product of its own, which nothing but the gradient needs."""
    lines = "".join(
        f"    for i in range(x.shape[1]):\n"
        f"        gap = x[{k}, i] * x[{k}, i] - squares[i]\n        s += w[{k}, i] * {use}\n"
        for k, use in enumerate(SLOPES)
    )
    f = adnb.compile(f"""
def deep(gap: float, n: int) -> float:
    return sqrt(gap) if n == 0 else deep(gap, n - 1)

def f(w: Array[Array[float]], x: Array[Array[float]], squares: Array[float]) -> float:
    s = 0.0
{lines}    return s
""").f
    x = np.tile(X, (len(SLOPES), 1))
    assert_array_equal(adnb.grad(f)(x, x, X * X).T, np.tile(list(SLOPES.values()), (len(X), 1)))


def test_through_memory_and_a_loop_and_as_the_value_beside_a_gradient():
    m = adnb.compile("""
def stored(w: Array[float], x: Array[float], squares: Array[float]) -> float:
    rest = squares.copy()
    for k in range(len(w) // len(x)):
        for i in range(len(x)):
            rest[i] -= x[i] * x[i]
    return sum(w * w * sqrt(rest))

def cross(a: Array[float], b: Array[float]) -> float:
    return exp(a[0]) * b[1] - a[1] * b[0]
""")
    assert_array_equal(adnb.grad(m.stored)(X, X, X * X), 0)
    assert adnb.value_and_grad(m.cross)([0.0, 0.3], [0.7, 0.3 * 0.7])[0] == 0


@pytest.mark.skipif(not current_machine().target.fma, reason="the CPU cannot fuse")
def test_the_chain_rule_is_fused():
    f = adnb.compile("""
def f(p: Array[float], x: Array[Array[float]]) -> float:
    s = 0.0
    for i in range(len(x)):
        z = 0.0
        for j in range(len(p)):
            z += p[j] * x[i, j]
        s += log(1 + exp(z))
    return s
""").f
    assert "fma" not in f.show("c")
    c = adnb.grad(f).show("c")
    assert "fma" in c and "FACTOR" not in c
