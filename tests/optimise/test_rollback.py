"""Loops that write what decides whether they raise run in parallel, and the first iteration's error still wins."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import adnb
from tests.plain import Plain, as_python

pytestmark = pytest.mark.usefixtures("threads")

PARTICLES = """
def f(x: Array[float], grid: Array[float], n: int) -> float:
    s = 0.0
    for p in range(n):
        base = int(x[p])
        w = x[p] - base
        x[p] += (1 - w) * grid[base] + w * grid[base + 1]
        s += sin(x[p])
    return s
"""
HISTORY = """
def f(x: Array[Array[float]], grid: Array[float], t: int):
    for p in range(x.shape[1]):
        x[t, p] += exp(grid[int(x[t, p])])
"""


def on_lanes(f):
    return "lanes and on threads" in f.show("loops").splitlines()[0]


@pytest.mark.parametrize(("length", "n"), [(0, 0), (5, 5), (1003, 1003), (1003, 900), (50_000, 70)])
def test_values(length, n):
    plain, random = Plain(PARTICLES), np.random.default_rng(0)
    assert on_lanes(plain.f)
    plain.assert_value(9 * random.random(length), random.random(10), n)


def test_gradient():
    random = np.random.default_rng(0)
    f = adnb.compile(
        PARTICLES + "def g(x: Array[float], grid: Array[float]) -> float:\n    return f(x.copy(), grid, 99)"
    )
    assert adnb.gradcheck(f.g, random.integers(0, 9, 99) + 0.5, random.random(10))


@pytest.mark.parametrize("first", [0, 37, 500, 990, 1001])
def test_the_first_error_wins_although_each_step_leaves_the_grid(first):
    x, grid = np.full(1003, 2.5), np.full(10, 100.0)
    x[first], x[first + 1 :: 7] = 77.0, 88.0
    expected = np.where(np.arange(1003) < first, 102.5, x)
    with pytest.raises(IndexError, match="index 77 "):
        adnb.compile(PARTICLES).f(x, grid, 1003)
    assert_allclose(x[:992], expected[:992])


def test_only_the_row_that_is_written_is_copied():
    f, x, grid = adnb.compile(HISTORY).f, np.full((500, 100), 1.5), np.full(4, 3.0)
    assert on_lanes(f)
    expected = x.copy()
    f(x, grid, 7), as_python(HISTORY)(expected, grid, 7)
    assert_allclose(x, expected)
    x[8, 90] = 9.0
    with pytest.raises(IndexError, match="index 9 "):
        f(x, grid, 8)
    with pytest.raises(IndexError, match="index 500 "):
        f(x, grid, 500)


def test_a_loop_within_threads_does_not_roll_back_what_they_share():
    source = """
def f(x: Array[Array[float]], grid: Array[float]):
    for i in range(len(x)):
        for p in range(x.shape[1]):
            x[i, p] += exp(grid[int(x[i, p])])
"""
    f, x = adnb.compile(source).f, np.full((100, 3), 1.5)
    x[60, 1], x[70:] = 5.0, 6.0
    with pytest.raises(IndexError, match="index 5 "):
        f(x, np.full(4, 3.0))
