"""Primitives that have a spelling of their own on lanes."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import adnb

SPECIAL = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.5, -2.5, 1e-40]


def pairs(precision):
    return (np.array(each, f"float{precision}").ravel() for each in np.meshgrid(SPECIAL, SPECIAL))


@pytest.mark.parametrize("precision", [32, 64])
def test_extremes_pass_a_nan_on_and_give_a_tie_to_the_first(precision):
    f = adnb.compile(
        """
def f(x: Array[float], y: Array[float], found: Out[Array[Array[float]]]):
    for i in range(len(x)):
        found[0, i] = min(x[i], y[i])
        found[1, i] = max(x[i], y[i])
        found[2, i] = x[i] if y[i] > 0.0 else 0.0
        found[3, i] = 0.0 if y[i] > 0.0 else x[i]
        found[4, i] = x[i] if y[i] > 0.0 else -0.0
""",
        precision=precision,
    ).f
    assert "lanes" in f.show("loops")
    x, y = pairs(precision)
    found = np.zeros((5, len(x)), x.dtype)
    f(x, y, found)
    extremes = [np.where((y < x) | (y != y), y, x), np.where((y > x) | (y != y), y, x)]
    expected = np.array([*extremes, np.where(y > 0, x, 0), np.where(y > 0, 0, x), np.where(y > 0, x, -0.0)])
    assert_array_equal(found, expected)
    assert_array_equal(np.signbit(found[found == 0]), np.signbit(expected[found == 0]))


def test_wide_comparisons_beside_float32():
    f = adnb.compile("""
def f(x: Array[float32], at: Array[int], wide: Array[float], y: Out[Array[float32]]):
    for i in range(len(x)):
        if at[i] > 2**32 or wide[i] != wide[i]:
            y[i] = exp(x[i]) + tanh(x[i])
        elif at[i] >= 0:
            y[i] = exp(x[at[i]])
""").f
    random = np.random.default_rng(0)
    x, y = random.normal(size=100).astype(np.float32), np.zeros(100, np.float32)
    at, wide = random.choice([-(2**32), -1, 0, 7, 99, 2**32 + 1], 100), random.choice([0.0, np.nan], 100, p=[0.8, 0.2])
    assert "HALF(" in f.show("c")
    f(x, at, wide, y)
    otherwise = np.where(at >= 0, np.exp(x[at.clip(0, 99)]), 0)
    assert y == pytest.approx(np.where((at > 2**32) | np.isnan(wide), np.exp(x) + np.tanh(x), otherwise), abs=1e-5)
    at[70], wide[70] = 2**32, 0.0
    with pytest.raises(IndexError, match=f"index {2**32} "):
        f(x, at, wide, y)


@pytest.mark.parametrize("precision", [32, 64])
def test_division_by_a_power_of_two_rounds_down(precision):
    terms = ["x[i] // 8", "x[i] % 4", "x[i] // -4", "x[i] % -2", "-x[i] % 1073741824", "x[i] // 1073741824"]
    lines = "".join(f"\n        y[{row}, i] = {term}" for row, term in enumerate(terms))
    source = f"def f(x: Array[int], y: Out[Array[Array[int]]]):\n    for i in range(len(x)):{lines}"
    x = np.arange(-41, 42, dtype=f"int{precision}")
    y = np.zeros((len(terms), len(x)), x.dtype)
    adnb.compile(source, precision=precision).f(x, y)
    assert_array_equal(y, [eval(term, {"x": x, "i": slice(None)}) for term in terms])


def test_widened_floats_beside_float32():
    f = adnb.compile("""
def f(x: Array[float32], w: Array[float], y: Array[float32]) -> float:
    total = 0.0
    for i in range(len(x)):
        y[i] = exp(y[i]) * tanh(y[i])
        total += max(float(x[i]), 0.5) * min(w[i], float(x[i]))
    return total
""").f
    x, w = np.linspace(-1, 1, 50, dtype=np.float32), np.linspace(1, -1, 50)
    assert f(x, w, 0 * x) == pytest.approx(np.maximum(x, 0.5) @ np.minimum(w, x))
    assert adnb.grad(f, wrt=1)(x, w, 0 * x) == pytest.approx(np.maximum(x, 0.5) * (w <= x))


def test_large_ints_are_rounded_once_to_floats():
    f = adnb.compile("def f(x: Array[int], y: Out[Array[float]]):\n    for i in range(len(x)):\n        y[i] = x[i]").f
    edges = [sign * 2**bits + offset for sign in (1, -1) for bits in (0, 31, 32, 53, 62) for offset in (-1, 0, 1, 3)]
    x = np.array([-(2**63), 2**63 - 1, *edges, *np.random.default_rng(0).integers(-(2**63), 2**63, 1000)])
    y = np.zeros(len(x))
    f(x, y)
    assert_array_equal(y, x.astype(float))
    assert not np.signbit(y[x == 0]).any()
