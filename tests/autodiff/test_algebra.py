"""Linear algebra: its derivatives of first and second order, and which operands the reverse sweep copies."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import adnb

M = "Array[Array[float]]"
SOURCE = f"""
def each(a: {M}, b: {M}) -> float:
    low = cholesky(a)
    x = solve_triangular(low, b, lower=True) + solve_triangular(a, b) + solve(a, b) + solve(a.T, b)
    return sum(sin(x.T @ a @ x)) + logdet(a) + sum(low * low * low)

def many(a: Array[{M}], b: {M}) -> float:
    total = 0.0
    for i in range(len(a)):
        total += each(a[i], b)
    return total
"""


def in_numpy(a, b):
    low = np.linalg.cholesky(a)
    x = sum(np.linalg.solve(matrix, b) for matrix in (low, np.triu(a), a, a.T))
    return np.sin(x.T @ a @ x).sum() + np.linalg.slogdet(a)[1] + (low**3).sum()


def slope(function, x, direction, step=1e-6):
    return (function(x + step * direction) - function(x - step * direction)) / (2 * step)


@pytest.fixture(scope="module")
def m():
    return adnb.compile(SOURCE)


def matrices(*shape):
    """Not symmetric, and with rows that LU must swap, but positive definite by their lower triangles."""
    random, n = np.random.default_rng(0), shape[-1]
    scale = 1.0 + 3.0 * (np.arange(n) % 2)
    a = (np.eye(n) + 0.6 * random.random((*shape, n)) / n**0.5 + 0.3) * scale * scale[:, None]
    return a, random.normal(size=(n, 2)), random.normal(size=a.shape)


@pytest.mark.parametrize("n", [1, 3, 40])
def test_both_modes_and_second_order(m, n):
    a, b, direction = matrices(n)
    value, gradient = adnb.value_and_grad(m.each)(a, b)
    assert value == pytest.approx(in_numpy(a, b))
    assert (gradient * direction).sum() == pytest.approx(slope(lambda x: in_numpy(x, b), a, direction), rel=1e-6)
    assert adnb.jvp(m.each)(a, b, direction)[1] == pytest.approx((gradient * direction).sum())
    curvature = adnb.hvp(m.each)(a, b, direction)
    assert_allclose(curvature, slope(lambda x: adnb.value_and_grad(m.each)(x, b)[1], a, direction), atol=1e-4)
    assert_allclose(adnb.vjp(adnb.grad(m.each))(a, b, direction)[1], curvature, atol=1e-8)


@pytest.mark.parametrize("n", [3, 13])
def test_many_matrices_in_a_parallel_loop(m, n):
    a, b, _ = matrices(21, n)
    gradient = adnb.value_and_grad(m.many)
    value, found = gradient(a, b)
    assert value == pytest.approx(sum(in_numpy(each, b) for each in a))
    assert_allclose(found, [adnb.value_and_grad(m.each)(each, b)[1] for each in a], rtol=1e-9, atol=1e-12)
    assert "lanes and on threads" in m.many.show("loops")


@pytest.mark.parametrize(
    ("active", "overwritten", "saved"),
    [
        ("ab", "", "copies nothing"),
        ("a", "a", "copies nothing"),
        ("b", "b", "copies nothing"),
        ("a", "b", "saves a copy of `b`"),
        ("b", "a", "saves a copy of `a`"),
        ("ab", "a", "saves a copy of `a`"),
        ("b", "ab", "saves a copy of `a`"),
        ("ab", "ab", "saves a copy of `a` and `b`"),
    ],
)
def test_an_operand_is_saved_only_if_it_is_overwritten_and_needed(active, overwritten, saved):
    writes = "".join(f"    {name}[0, 0] = 0.0\n" for name in overwritten)
    source = f"def f(a: {M}, b: {M}) -> float:\n    c = a[:, ::2] @ b\n{writes}    return sum(c) + a[0, 0] * b[0, 0]"
    gradient = adnb.grad(adnb.compile(source).f, wrt=tuple(active))
    assert f"multiply_add at line 2 of `f`: {saved}\n" in gradient.show("trace") + "\n"
    a, b = np.arange(1.0, 13.0).reshape(3, 4), np.arange(1.0, 5.0).reshape(2, 2)
    expected = {"a": np.zeros((3, 4)), "b": a[:, ::2].T @ np.ones((3, 2))}
    expected["a"][:, ::2] = b.sum(axis=1)
    if not overwritten:
        expected["a"][0, 0] += 1.0
        expected["b"][0, 0] += 1.0
    for name, found in zip(active, gradient(a, b), strict=True):
        assert_allclose(found, expected[name])
