"""The chunks' private sums, which threads merge a slice each, and large arrays, which they clear."""

import numpy as np
import pytest

import adnb
from tests.plain import Plain

pytestmark = pytest.mark.usefixtures("threads")


@pytest.mark.parametrize("rows", [1, 5, 255, 257, 1000])
@pytest.mark.parametrize("view", [np.s_[:, :], np.s_[:, :3], np.s_[::-1, :], np.s_[:, ::-2]])
def test_every_row_of_a_sum_is_merged_once(rows, view):
    f = adnb.compile("""
def f(cells: Array[Array[float]], at: Array[int]):
    for i in range(len(at)):
        cells[at[i], i % 2] += 1.0
""").f
    at = np.random.default_rng(0).integers(0, rows, 3000)
    found, expected = np.ones((rows, 4)), np.ones((rows, 4))
    f(found[view], at)
    np.add.at(expected[view], (at, np.arange(3000) % 2), 1)
    assert (found == expected).all()


def test_sums_that_are_the_same_memory():
    plain = Plain("""
def f(p: Array[float], x: Array[float], at: Array[int]) -> float:
    w = p[1:].reshape(300, 2)
    total = 0.0
    for i in range(len(x)):
        total += sin(w[at[i], i % 2] * x[i] + p[at[i]])
    return total
""")
    assert "lanes and on threads" in plain.gradient.show("loops")
    random = np.random.default_rng(0)
    plain.assert_gradient(random.normal(size=601), random.normal(size=2003), random.integers(0, 300, 2003))


def test_memory_that_is_used_again_is_cleared_to_its_last_byte():
    f = adnb.compile("""
def f(n: int, at: Array[int]) -> float:
    cells = zeros(n)
    cells[at[0]] = 1.0
    total = cells.sum()
    cells[:] = 7.0
    return total * cells[at[0]]
""").f
    for n in (2**17 - 1, 2**17, 2**17 + 511, 2**17 + 513):
        assert [f(n, np.zeros(1, int)) for _ in range(3)] == [7.0] * 3
