"""A computed negative index counts from the end, and one that is not negative costs nothing."""

import numpy as np
import pytest

import adnb
from tests.optimise.agreement import assert_agrees, wave
from tests.passes import noting_passes

X, M, NEAR = wave(70), wave(5, 7), np.arange(70) * 3 % 70
LOOP = "def f(x: Array[float], out: Array[float], near: Array[int], k: int):\n    n = len(x)\n    {}\n"


def test_reads_and_writes_on_any_axis():
    body = """
s = m[k, k + 1] * m[:, k][k]
m[k][k - 1] = s
for i in range(len(x)):
    s += x[i - 1] * x[-i] * x[-1 - i] * x[near[i]]
s + m[-2, -3]
"""
    calls = [(NEAR, 1), (NEAR - 70, -2), (NEAR - 71, 1), (NEAR, -6)]
    assert_agrees(body, *({"m": M, "x": X, "near": near, "k": k} for near, k in calls))


def test_a_gather_is_made_again_if_it_meets_a_negative_index():
    f = adnb.compile("""
def f(x: Array[float], near: Array[int]) -> float:
    s = 0.0
    for i in range(len(x)):
        s += x[near[i]] * x[i]
    return s
""").f
    assert f(X, NEAR) == pytest.approx(X[NEAR] @ X) and "wrap_index" not in f.show("c")
    assert f(X, NEAR - 35) == pytest.approx(X[NEAR - 35] @ X)
    with pytest.raises(IndexError, match="index -71 is out of range for `x`, which has length 70"):
        f(X, NEAR - 71)


def test_a_function_that_writes_is_not_made_again():
    f = adnb.compile(LOOP.format("for i in range(n):\n        out[i + k] += x[near[i]] + x[i]")).f
    for k in (0, -3):
        out = np.ones(70)
        f(X, out, NEAR - 35, k)
        assert out == pytest.approx(1 + np.roll(X[NEAR - 35] + X, k))
        assert "lanes" in f.show("loops") and ("skipped" in f.show("loops")) == (k < 0)


@pytest.mark.parametrize(
    "loop",
    [
        "for i in range(1, n): out[i] = x[i - 1] + x[n - i] + x[len(x) - 1]",
        "for i in range(n - 1, -1, -1): out[i] = x[i - 1] if i else x[i // 2]",
        "for i in range(k):\n        for j in range(k): out[i * k + j] = x[j * k + i]",
        "for i in range(n):\n        if i - k < 0: continue\n        out[i] = x[i - k]",
        "j = 0\n    for v in x:\n        if v > 0: out[j] = v; j += 1",
        "while k > 0 and x[k - 1] > x[k]: out[k] = x[k - 1]; k -= 1",
    ],
)
def test_an_index_that_cannot_be_negative_has_no_wrap(loop):
    assert "wrap_index" not in adnb.compile(LOOP.format(loop)).f.show("normal")


@pytest.mark.parametrize("index", ["i - 1", "-i"])
def test_a_ring_has_an_interior(index):
    source = f"""
def f(x: Array[float]) -> float:
    s = 0.0
    for i in range(len(x)):
        s += x[i] * x[{index}]
    return s
"""
    with noting_passes() as passes:
        slope = adnb.grad(adnb.compile(source).f)
        slope(X)
    assert "boundary_partitioning" in passes and "lanes" in slope.show("loops")
    assert "skipped" not in slope.show("loops") and "Stretched" not in slope.show("c")
