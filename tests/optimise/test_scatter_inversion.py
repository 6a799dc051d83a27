"""The adjoints of stencils and convolutions: parallel where the index can be inverted, and right in any case."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import adnb
from tests.passes import noting_passes

SOURCE = """
def f(x: Array[float], w: Array[float], at: Array[int]) -> float:
    n, m = len(x), len(w)
    total = 0.0
    for i in range({count}):
        s = 0.0
        for k in range(m):
            if {guard}:
                s += w[k] * x[{index}]
        total += s * s
    return total
"""
FORMS = [
    ("n - m + 1", "True", "i + k", True),
    ("n - m + 1", "True", "n - 1 - i - k", True),
    ("(n - m) // 3 + 1", "True", "3 * i + k", True),
    ("n", "0 <= i + k - m // 2 < n", "i + k - m // 2", True),
    ("n", "True", "min(max(i + k - m // 2, 0), n - 1)", True),
    ("n", "True", "(i - k + n) % n", True),
    ("n - m + 1", "True", "at[i + k]", False),
]


@pytest.mark.parametrize(("count", "guard", "index", "gathered"), FORMS)
@pytest.mark.parametrize("precision", [32, 64])
def test_a_convolution(count, guard, index, gathered, precision):
    source = SOURCE.format(count=count, guard=guard, index=index)
    gradient = adnb.grad(adnb.compile(source, precision=precision).f)
    with noting_passes() as passes:
        gradient.show("loops")
    assert ("scatter_inversion" in passes) == gathered
    random = np.random.default_rng(0)
    for n, m in [(0, 1), (1, 1), (3, 5), (17, 0), (40, 4), (201, 7)]:
        x, w, at = random.normal(size=n), random.normal(size=m), random.integers(0, max(n, 1), size=n)
        matrix = np.zeros((max(0, eval(count)), n))
        for i, k in np.ndindex(len(matrix), m):
            names = {"i": i, "k": k, "n": n, "m": m, "at": at}
            if eval(guard, names):
                matrix[i, eval(index, names)] += w[k]
        assert_allclose(gradient(x, w, at), 2 * matrix.T @ matrix @ x, atol=1e-4 if precision == 32 else 1e-11)


def test_a_stencil_in_two_dimensions_needs_no_private_copies():
    gradient = adnb.vjp(
        adnb.compile("""
def f(u: Array[Array[float]], v: Out[Array[Array[float]]]):
    n, m = u.shape
    for i in range(n):
        for j in range(m):
            v[i, j] = u[max(i - 1, 0), j] * u[i, j] + u[min(i + 1, n - 1), (j + 1) % m]
""").f
    )
    private_sums = re.findall(r'adnb_kernel\)\{\w+, "(\w*)"', gradient.show("c"))
    assert private_sums and not any(private_sums)
    random = np.random.default_rng(0)
    u, seed = random.normal(size=(2, 19, 37))
    above, below = np.maximum(np.arange(19) - 1, 0), np.minimum(np.arange(19) + 1, 18)
    expected = seed * u[above]
    np.add.at(expected, above, seed * u)
    np.add.at(expected, below, np.roll(seed, 1, axis=1))
    assert_allclose(gradient(u, np.zeros_like(u), seed)[1], expected)
